#include "races/report/sites.h"

#include <link.h>

#include <cstring>
#include <mutex>

#include "common/base/bits.h"
#include "common/checker/checker_services.h"

namespace quietus::races {
namespace {

struct CodeAddress {
    uint32_t object;
    uint64_t address;
};

uint32_t identity_of(const dl_phdr_info& object) { return std::hash<std::string_view>()(object.dlpi_name); }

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

SiteId SiteTable::intern(const char* what, CallChain chain) {
    if (last_ > entries_.size() / 2) chain = {chain[0]};  // the rest of the table is kept for new instructions
    Entry wanted{};
    uint64_t hash = 0;
    for (size_t index = 0; index < chain.size() && chain[index] != 0; index++) {
        const CodeAddress code = relative_to_its_object(chain[index]);
        wanted.calls[index] = {code.object, static_cast<uint32_t>(code.address)};
        hash = mix(hash + code.object, code.address);
    }
    std::strncpy(wanted.what.data(), what, wanted.what.size() - 1);

    const std::lock_guard guard(lock_);
    SiteId& first = chains_[hash % chains_.size()];
    for (SiteId site = first; site != 0; site = entries_[site].next) {
        if (entries_[site].calls == wanted.calls && entries_[site].what == wanted.what) return site;
    }
    if (last_ + 1 == entries_.size()) return 0;
    wanted.next = first;
    entries_[++last_] = wanted;
    return first = last_;
}

std::string SiteTable::what(SiteId site) const { return site == 0 ? "access" : entries_[site].what.data(); }

std::string SiteTable::call(SiteId site) const {
    return entries_[site].calls[0].offset == 0 ? what(site) : what(site) + " at " + source_lines(site)[0];
}

std::vector<std::string> SiteTable::source_lines(SiteId site) const {
    CallChain chain{};
    for (size_t index = 0; index < chain.size() && entries_[site].calls[index].offset != 0; index++) {
        const CodeOffset call = entries_[site].calls[index];
        chain[index] = address_of(in_this_process({call.object, call.offset}));
    }
    if (chain[0] == 0) return {"an unknown place"};
    return quietus_checker_services.source_lines(chain);
}

}  // namespace quietus::races
