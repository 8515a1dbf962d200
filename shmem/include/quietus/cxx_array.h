// shmemx::array: a symmetric block whose length may differ between PEs.
#ifndef QUIETUS_CXX_ARRAY_H
#define QUIETUS_CXX_ARRAY_H

#include <type_traits>
#include <utility>
#include <vector>

#include "cxx_session.h"

namespace shmemx {

// Making, destroying and assigning to one are collective over all PEs, unless it holds no block.
template <class T>
class array {
    static_assert(std::is_trivially_copyable_v<T>, "OpenSHMEM moves only trivially copyable types");

public:
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = T&;
    using const_reference = const T&;
    using pointer = T*;
    using const_pointer = const T*;
    using iterator = T*;
    using const_iterator = const T*;

    array() noexcept = default;

    // Every byte is zero on every PE before this returns on any. If there is no room, all PEs throw std::bad_alloc.
    [[gnu::always_inline]] explicit array(size_t n) : size_(n), sizes_(static_cast<size_t>(shmem_n_pes())) {
        data_ = static_cast<T*>(shmemx_calloc_uneven(n, sizeof(T), alignof(T), sizes_.data()));
        for (size_t pe = 0; data_ == nullptr && pe < sizes_.size(); pe++) {
            if (sizes_[pe] != 0) detail::out_of_memory("shmemx::array");
        }
    }

    array(array&& other) noexcept { swap(other); }
    array& operator=(array&& other) noexcept {
        array(std::move(other)).swap(*this);
        return *this;
    }
    [[gnu::always_inline]] ~array() {
        if (data_ != nullptr && origin_.is_current()) shmem_free(data_);
    }

    void swap(array& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(sizes_, other.sizes_);
        std::swap(origin_, other.origin_);
    }
    friend void swap(array& a, array& b) noexcept { a.swap(b); }

    size_t size() const noexcept { return size_; }
    // data() + i is symmetric for every i below this. A PE that does not exist gives std::out_of_range.
    size_t size(int pe) const { return sizes_.empty() ? 0 : sizes_.at(static_cast<size_t>(pe)); }
    bool empty() const noexcept { return size_ == 0; }

    T* data() noexcept { return data_; }
    const T* data() const noexcept { return data_; }
    T& operator[](size_t i) noexcept { return data_[i]; }
    const T& operator[](size_t i) const noexcept { return data_[i]; }
    T* begin() noexcept { return data_; }
    const T* begin() const noexcept { return data_; }
    T* end() noexcept { return data_ + size_; }
    const T* end() const noexcept { return data_ + size_; }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
    std::vector<size_t> sizes_;
    detail::origin origin_;
};

}  // namespace shmemx

#endif
