// Plain values and strings laid end to end, for what PEs tell each other outside the data path.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace quietus {

template <class T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline void pack_string(std::string& out, std::string_view text) {
    out += bytes_of(static_cast<uint32_t>(text.size()));
    out += text;
}

// Reading past the end gives zeros and empty strings, and clears ok().
class Unpacker {
public:
    explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

    template <class T>
    T value() {
        T result{};
        const std::string_view bytes = take(sizeof result);
        if (ok_) std::memcpy(&result, bytes.data(), sizeof result);
        return result;
    }
    std::string_view string() { return take(value<uint32_t>()); }
    std::string_view rest() const { return rest_; }
    bool ok() const { return ok_; }

private:
    std::string_view take(size_t size) {
        ok_ = ok_ && size <= rest_.size();
        if (!ok_) return {};
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    std::string_view rest_;
    bool ok_ = true;
};

}  // namespace quietus
