// What a wait is for, as the deadlock report relates the waits of different PEs. It travels in `spml::Stall::subject`.
#pragma once

#include <cstdint>

namespace quietus {

struct WaitSubject {
    enum class Kind : uint8_t { none, lock, meeting };

    Kind kind = Kind::none;
    uint64_t id = 0;
    // The PEs that share in it, if they are known.
    struct {
        int start = 0, stride = 0, size = 0;
    } members{};
};

}  // namespace quietus
