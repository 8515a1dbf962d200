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

    // Both give an empty mapping, and errno, on failure. A shared one is left out of core dumps, which would fill
    // its holes with real memory.
    static Mapping shared(int fd, size_t size, size_t alignment = 0);
    static Mapping zeroed(size_t size);

    // Gives the memory back but keeps the addresses valid, for threads that may still touch them.
    void discard();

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

size_t page_size();

}  // namespace quietus
