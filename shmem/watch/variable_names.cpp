#include "shmem/watch/variable_names.h"

#include "common/output/message.h"
#include "shmem/observe/debug_info.h"

namespace quietus {

std::string variable_name(const spml::Memory& memory, const void* pointer) {
    const std::optional<spml::Address> address = memory.own().find(pointer, 1);
    if (address && address->segment() == spml::heap_segment)
        return formatted("at heap offset 0x%zx", address->offset());
    const std::string symbol = variable_at({"/proc/thread-self/exe", spml::link_address(pointer)});
    return symbol.empty() ? formatted("at program address 0x%zx", spml::link_address(pointer)) : symbol;
}

}  // namespace quietus
