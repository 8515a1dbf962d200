// What each PE of a job that has come to a halt says about itself, and the lines that are made of it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "shmem/watch/wait_subject.h"
#include "shmem/watch/wakers.h"

namespace quietus {

// Plain data: it lies in the machine's table and travels between hosts.
struct Whereabouts {
    int pe;
    bool departed;
    bool waits_on_variable;
    Waker waker;
    WaitSubject subject;
    uint32_t held_count;
    std::array<uint64_t, 16> held_locks;
    std::array<char, 64> call;
    std::array<char, 320> what;
    std::array<char, 256> place;  // of the call in the source, and of its callers
};

// `all` has every PE, in order. PEs that wait alike share a line.
std::string describe_deadlock(const std::vector<Whereabouts>& all);
std::string describe_standstill(const std::vector<Whereabouts>& all);

}  // namespace quietus
