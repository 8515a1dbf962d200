#include "shmem/observe/code_address.h"

#include <link.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace quietus {

AddressSpace::AddressSpace() {
    FILE* maps = fopen("/proc/thread-self/maps", "re");
    if (maps == nullptr) return;
    char* line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        char* rest = nullptr;
        const uintptr_t start = strtoumax(line, &rest, 16);
        const std::string_view text = line;
        const size_t name = std::min(text.find_first_of("/["), text.size() - 1);
        mappings_.push_back(
            {start, strtoumax(rest + 1, nullptr, 16), std::string(text.substr(name, text.size() - name - 1))});
    }
    free(line);
    fclose(maps);
}

std::optional<std::string> AddressSpace::mapping_at(uintptr_t address) const {
    const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                            [&](const Mapping& mapping) { return mapping.end <= address; });
    return found != mappings_.end() && found->start <= address ? std::optional(found->name) : std::nullopt;
}

// The loader's own names will not do: the program has none, and a library's may be relative to a former directory.
CodeAddress AddressSpace::locate(uintptr_t address) const {
    struct Search {
        uintptr_t address;
        uintptr_t first_segment = 0;  // unlike .bss, it is always mapped from the file
    } search{address};
    const auto subtract_bias = [](dl_phdr_info* object, size_t /*size*/, void* data) {
        Search& wanted = *static_cast<Search*>(data);
        uintptr_t first = UINTPTR_MAX;
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type != PT_LOAD) continue;
            first = std::min(first, object->dlpi_addr + segment.p_vaddr);
            if (wanted.address - object->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
            wanted = {wanted.address - object->dlpi_addr, first};
            return 1;
        }
        return 0;
    };
    dl_iterate_phdr(subtract_bias, &search);
    std::string file = mapping_at(search.first_segment).value_or("");
    return file.empty() ? CodeAddress{"", address} : CodeAddress{std::move(file), search.address};
}

std::vector<CodeAddress> AddressSpace::locate(const CallChain& chain) const {
    std::vector<CodeAddress> calls;
    for (const uintptr_t address : chain) {
        if (address != 0) calls.push_back(locate(address - 1));  // the return address may belong to the next line
    }
    return calls;
}

}  // namespace quietus
