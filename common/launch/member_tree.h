// Ties the members of a group together in a tree of sockets, with nothing but the program's allgather to go by.
#pragma once

#include <cstdint>
#include <vector>

#include "common/system/descriptor.h"

namespace quietus {

// What the program passes to shmemx_init_group.
struct Membership {
    int pe;
    int size;
    int (*allgather)(const void* own, void* all, size_t bytes, void* arg);
    void* arg;
};

// Each member's parent, given a number for each member's host. Member 0 is the root, whose parent is -1. Only the first
// member of a host has a parent on another.
std::vector<int> parents_in_tree(const std::vector<uint64_t>& hosts);

struct MemberTree {
    struct Edge {
        int pe;
        Descriptor socket;  // blocking
    };

    std::vector<Edge> edges;  // the parent's comes first
    uint32_t tag = 0;         // a random number that all members share
};

// Every member calls it. If any cannot take part, it says why, and all of them exit. A connection to another host
// breaks when that host has been silent for `timeout` seconds.
MemberTree form_tree(const Membership& membership, double timeout);

}  // namespace quietus
