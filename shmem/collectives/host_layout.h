// How a group's members are spread over hosts. Hosts are numbered by their lowest rank, which leads them.
#pragma once

#include <bit>
#include <vector>

#include "shmem/teams/members.h"
#include "spml/memory.h"

namespace quietus {

class HostLayout {
public:
    HostLayout(const Members& members, const spml::Directory& directory);

    int size() const { return static_cast<int>(leaders_.size()); }
    int own_host() const { return own_host_; }
    int leader(int host) const { return leaders_[host]; }
    int host_of(int rank) const { return host_of_rank_[rank]; }
    int largest_host() const { return largest_host_; }
    // Algorithms that pair hosts take this power of two of them. Each further host is represented by one of those.
    int paired() const { return static_cast<int>(std::bit_floor(leaders_.size())); }

    // All ranks, host after host; and where in that order a host starts. `start(size())` is the end.
    const std::vector<int>& order() const { return order_; }
    int start(int host) const { return starts_[host]; }
    bool is_in_rank_order() const { return is_in_rank_order_; }

private:
    std::vector<int> leaders_;
    std::vector<int> host_of_rank_;
    std::vector<int> order_;
    std::vector<int> starts_;
    int own_host_ = 0;
    int largest_host_ = 0;
    bool is_in_rank_order_ = true;
};

}  // namespace quietus
