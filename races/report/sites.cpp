#include "races/report/sites.h"

#include <link.h>

#include <cstring>
#include <mutex>

#include "common/base/bits.h"
#include "common/checker/checker_services.h"

namespace quietus::races {
namespace {

struct CodeAddress {
    uint64_t object;
    uint64_t address;
};

uint64_t identity_of(const dl_phdr_info& object) { return std::hash<std::string_view>()(object.dlpi_name); }

CodeAddress relative_to_its_object(uintptr_t address) {
    CodeAddress code{0, address};
    const auto subtract_base = [](dl_phdr_info* object, size_t /*size*/, void* data) {
        CodeAddress& wanted = *static_cast<CodeAddress*>(data);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type == PT_LOAD && wanted.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
                wanted = {identity_of(*object), wanted.address - object->dlpi_addr};
                return 1;
            }
        }
        return 0;
    };
    dl_iterate_phdr(subtract_base, &code);
    return code;
}

// Null if this PE has not loaded the object.
const void* in_this_process(CodeAddress code) {
    const auto add_base = [](dl_phdr_info* object, size_t /*size*/, void* data) {
        CodeAddress& wanted = *static_cast<CodeAddress*>(data);
        if (identity_of(*object) != wanted.object) return 0;
        wanted.address += object->dlpi_addr;
        return 1;
    };
    return dl_iterate_phdr(add_base, &code) != 0 ? reinterpret_cast<const void*>(code.address) : nullptr;
}

}  // namespace

SiteId SiteTable::intern(const char* what, uintptr_t caller) {
    const CodeAddress code = relative_to_its_object(caller);
    Entry wanted{code.object, code.address, 0, {}};
    std::strncpy(wanted.what.data(), what, wanted.what.size() - 1);

    const std::lock_guard guard(lock_);
    SiteId& chain = chains_[mix(code.object, code.address) % chains_.size()];
    for (SiteId site = chain; site != 0; site = entries_[site].next) {
        const Entry& entry = entries_[site];
        if (entry.object == wanted.object && entry.offset == wanted.offset && entry.what == wanted.what) return site;
    }
    if (last_ + 1 == entries_.size()) return 0;
    wanted.next = chain;
    entries_[++last_] = wanted;
    return chain = last_;
}

std::string SiteTable::call(SiteId site) const {
    const std::string what = site == 0 ? "access" : entries_[site].what.data();
    return entries_[site].offset == 0 ? what : what + " at " + source_line(site);
}

std::string SiteTable::source_line(SiteId site) const {
    const void* address = in_this_process({entries_[site].object, entries_[site].offset});
    return address == nullptr ? "an unknown place" : quietus_checker_services.source_line(address);
}

}  // namespace quietus::races
