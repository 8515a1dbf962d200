// Owners of a file descriptor and of a memory mapping.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

namespace quietus {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor() {
        if (fd_ >= 0) close(fd_);
    }

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

// The kernel's numbers for madvise, which older C libraries lack.
inline constexpr int advise_populate_read = 22;
inline constexpr int advise_populate_write = 23;
inline constexpr int advise_collapse = 25;

class Mapping {
public:
    Mapping() = default;
    Mapping(Mapping&& other) noexcept { *this = std::move(other); }
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Mapping();

    // These give an empty mapping, and errno, on failure. A shared one is left out of core dumps, which would fill
    // its holes with real memory. So would mlockall and valgrind, unless it is only reserved, and opened bit by bit.
    static Mapping shared(int fd, size_t size, size_t alignment = 0, int protection = PROT_READ | PROT_WRITE);
    static Mapping reserved(int fd, size_t size, size_t alignment = 0) {
        return shared(fd, size, alignment, PROT_NONE);
    }
    static Mapping zeroed(size_t size);

    // Makes the pages from offset `first` up to `end` readable and writable, or neither.
    bool set_accessible(size_t first, size_t end, bool is_accessible = true) const;
    // Gives the memory back but keeps the first `accessible` bytes valid, for threads that may still touch them.
    void discard(size_t accessible);

    char* data() const { return data_; }
    size_t size() const { return size_; }
    explicit operator bool() const { return data_ != nullptr; }

private:
    Mapping(void* data, size_t size);

    char* data_ = nullptr;
    size_t size_ = 0;
};

// A sparse file in memory, which needs no room in /dev/shm and vanishes with its last user.
Descriptor create_memory_file(const char* name, size_t size);
// Fails with EFBIG beyond the hard `ulimit -f`.
bool resize_memory_file(int file, size_t size);

size_t page_size();

}  // namespace quietus
