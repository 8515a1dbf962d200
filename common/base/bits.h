// Small arithmetic on sizes, addresses and keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace quietus {

inline constexpr size_t kibibyte = 1024;
inline constexpr size_t mebibyte = 1024 * kibibyte;
inline constexpr size_t gibibyte = 1024 * mebibyte;

// `unit` is a power of two.
constexpr size_t round_down(size_t value, size_t unit) { return value & ~(unit - 1); }
constexpr size_t round_up(size_t value, size_t unit) { return round_down(value + unit - 1, unit); }

inline uintptr_t address_of(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Folds `value` into a 64-bit key, with SplitMix64's finalizer.
constexpr uint64_t mix(uint64_t key, uint64_t value) {
    uint64_t x = (key ^ (key >> 29)) * 0xd6e8feb86659fd93 + (value + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

// Reads and writes at any alignment.
template <class T>
T load_bytes(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    return value;
}
template <class T>
void store_bytes(void* to, const T& value) {
    std::memcpy(to, &value, sizeof value);
}

}  // namespace quietus
