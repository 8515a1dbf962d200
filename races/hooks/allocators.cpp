#include "races/hooks/allocators.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <string_view>

namespace quietus::races {
namespace {

struct Code {
    uintptr_t start;
    size_t size;
};

constinit std::array<Code, 16> allocators{};
constinit std::atomic<size_t> allocator_count{0};

int note_allocator(dl_phdr_info* object, size_t /*size*/, void* /*unused*/) {
    std::string_view name = object->dlpi_name;
    name.remove_prefix(name.rfind('/') + 1);
    const auto is_named = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (!is_named("libucm.") && !is_named("libucs.") && !is_named("malloc")) return 0;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || allocator_count == allocators.size())
            continue;
        allocators[allocator_count] = {object->dlpi_addr + segment.p_vaddr, segment.p_memsz};
        allocator_count++;
    }
    return 0;
}

}  // namespace

void find_allocators() {
    if (allocator_count == 0) dl_iterate_phdr(note_allocator, nullptr);
}

bool may_be_inside_malloc(uintptr_t caller) {
    return std::any_of(allocators.begin(), allocators.begin() + allocator_count,
                       [&](const Code& code) { return caller - code.start < code.size; });
}

}  // namespace quietus::races
