#include "shmem/watch/variable_names.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include "common/base/packing.h"
#include "common/output/message.h"

namespace quietus {
namespace {

template <class T>
T read_at(std::string_view file, size_t offset) {
    return Unpacker(file.substr(std::min(offset, file.size()))).value<T>();
}

std::string as_written(std::string_view symbol) {
    std::string name(symbol.substr(0, symbol.find_first_of(std::string_view(".\0", 2))));  // a local static is "name.0"
    char* demangled = name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr;
    if (demangled != nullptr) name = demangled;
    free(demangled);
    return name;
}

std::string find_symbol(std::string_view file, uintptr_t address) {
    const auto header = read_at<ElfW(Ehdr)>(file, 0);
    const auto section = [&](size_t index) {
        return read_at<ElfW(Shdr)>(file, header.e_shoff + index * sizeof(ElfW(Shdr)));
    };
    for (size_t index = 0; index < header.e_shnum; index++) {
        const auto table = section(index);
        if (table.sh_type != SHT_SYMTAB) continue;
        for (size_t offset = 0; offset < std::min<size_t>(table.sh_size, file.size()); offset += sizeof(ElfW(Sym))) {
            const auto symbol = read_at<ElfW(Sym)>(file, table.sh_offset + offset);
            if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || address - symbol.st_value >= symbol.st_size) continue;
            const std::string name = as_written(
                file.substr(std::min<size_t>(section(table.sh_link).sh_offset + symbol.st_name, file.size())));
            return address == symbol.st_value ? name : formatted("%s+%zu", name.c_str(), address - symbol.st_value);
        }
    }
    return {};
}

std::string symbol_at(const void* pointer) {
    const Descriptor file(open("/proc/thread-self/exe", O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) return {};
    void* contents = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (contents == MAP_FAILED) return {};
    std::string name =
        find_symbol({static_cast<char*>(contents), static_cast<size_t>(status.st_size)}, spml::link_address(pointer));
    munmap(contents, status.st_size);
    return name;
}

}  // namespace

std::string variable_name(const spml::Memory& memory, const void* pointer) {
    const std::optional<spml::Address> address = memory.own().find(pointer, 1);
    if (address && address->segment() == spml::heap_segment)
        return formatted("at heap offset 0x%zx", address->offset());
    const std::string symbol = symbol_at(pointer);
    return symbol.empty() ? formatted("at program address 0x%zx", spml::link_address(pointer)) : symbol;
}

}  // namespace quietus
