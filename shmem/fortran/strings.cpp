#include "shmem/fortran/strings.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "shmem/fortran/entry.h"

namespace quietus::fortran {

void copy_vendor_name(char* name, size_t length) {
    std::array<char, SHMEM_MAX_NAME_LEN> vendor{};
    pshmem_info_get_name(vendor.data());
    std::fill_n(name, length, ' ');
    std::copy_n(vendor.data(), std::min(length, std::strlen(vendor.data())), name);
}

std::string without_padding(const char* text, size_t length) {
    const std::string_view padded(text, length);
    return std::string(padded.substr(0, padded.find_last_not_of(' ') + 1));
}

}  // namespace quietus::fortran
