#include "common/system/descriptor.h"

#include <cerrno>

#include "common/base/bits.h"
#include "common/system/soft_limit.h"

namespace quietus {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void* map_aligned(int fd, size_t size, size_t alignment, int protection) {
    void* reserved = mmap(nullptr, size + alignment, PROT_NONE, anonymous, -1, 0);
    if (reserved == MAP_FAILED) return MAP_FAILED;
    const size_t lead = round_up(address_of(reserved), alignment) - address_of(reserved);
    char* start = static_cast<char*>(reserved) + lead;
    if (lead != 0) munmap(reserved, lead);
    munmap(start + size, alignment - lead);
    void* data = mmap(start, size, protection, MAP_SHARED | MAP_FIXED, fd, 0);
    if (data == MAP_FAILED) munmap(start, size);
    return data;
}

}  // namespace

Mapping::Mapping(void* data, size_t size) {
    if (data == MAP_FAILED) return;
    data_ = static_cast<char*>(data);
    size_ = size;
}

Mapping::~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
}

Mapping Mapping::shared(int fd, size_t size, size_t alignment, int protection) {
    size = round_up(size, page_size());
    Mapping mapping(alignment != 0 ? map_aligned(fd, size, alignment, protection)
                                   : mmap(nullptr, size, protection, MAP_SHARED, fd, 0),
                    size);
    if (mapping) madvise(mapping.data(), size, MADV_DONTDUMP);
    return mapping;
}

Mapping Mapping::zeroed(size_t size) { return {mmap(nullptr, size, read_write, anonymous, -1, 0), size}; }

bool Mapping::set_accessible(size_t first, size_t end, bool is_accessible) const {
    return mprotect(data_ + first, end - first, is_accessible ? read_write : PROT_NONE) == 0;
}

void Mapping::discard(size_t accessible) {
    if (data_ == nullptr) return;
    (void)mmap(data_, accessible, read_write, anonymous | MAP_FIXED, -1, 0);
    (void)mmap(data_ + accessible, size_ - accessible, PROT_NONE, anonymous | MAP_FIXED, -1, 0);
}

Descriptor create_memory_file(const char* name, size_t size) {
    Descriptor file(memfd_create(name, MFD_CLOEXEC));
    if (file && !resize_memory_file(file.get(), size)) return {};
    return file;
}

bool resize_memory_file(int file, size_t size) {
    const FileSizeAllowance allowance(size);
    errno = EFBIG;
    return allowance && ftruncate(file, static_cast<off_t>(size)) == 0;
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace quietus
