#include "shmem/collectives/host_layout.h"

#include <numeric>
#include <unordered_map>

namespace quietus {

HostLayout::HostLayout(const Members& members, const spml::Directory& directory)
    : host_of_rank_(members.size), order_(members.size), starts_(1) {
    std::unordered_map<int, int> numbers;
    for (int rank = 0; rank < members.size; rank++) {
        const auto [entry, is_new] = numbers.emplace(directory.host_of(members.pe(rank)), size());
        if (is_new) {
            leaders_.push_back(members.pe(rank));
            starts_.push_back(0);
        }
        host_of_rank_[rank] = entry->second;
        largest_host_ = std::max(largest_host_, ++starts_[entry->second + 1]);
    }
    own_host_ = numbers[directory.host_of(directory.own_pe())];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<int> next = starts_;
    for (int rank = 0; rank < members.size; rank++) order_[next[host_of_rank_[rank]]++] = rank;
    is_in_rank_order_ = std::is_sorted(order_.begin(), order_.end());
}

}  // namespace quietus
