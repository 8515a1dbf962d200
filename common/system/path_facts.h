// How a PE reaches the others. The library tells oshcheck, and no program needs to know.
#pragma once

#include <array>

namespace quietus {

struct PathFacts {
    using Text = std::array<char, 160>;

    Text transfers;
    Text atomics;
    Text devices;  // of the connections that the PE has made so far, such as "rc_mlx5/mlx5_0:1, tcp/eth0"
    bool has_other_machines;
    bool shares_globals;
    bool is_oversubscribed;
    bool batches_puts;  // although a card could execute them
};

}  // namespace quietus

// Between init and finalize.
extern "C" [[gnu::visibility("default")]] void quietus_describe_path(quietus::PathFacts* facts);
