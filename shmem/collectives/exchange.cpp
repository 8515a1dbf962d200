// The exchange of uneven parts. One alltoall tells each receiver the sizes, and a second tells each sender where its
// part goes, or that there is no room. Senders then write into their neighbours' buffers, and send to the others.
#include <numeric>

#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"

namespace quietus::collectives {
namespace {

// What a receiver tells one sender.
struct Grant {
    Place dest;
    size_t offset;  // SIZE_MAX if the parts do not fit
};

template <class T>
std::vector<T> transpose(Group& group, Signature signature, const std::vector<T>& sent) {
    std::vector<T> received(sent.size());
    signature.bytes = sizeof(T);
    alltoall(group, signature, received.data(), sent.data());
    return received;
}

// Where each part starts, and at the end their total.
std::vector<size_t> part_offsets(const std::vector<size_t>& sizes) {
    std::vector<size_t> offsets(sizes.size() + 1);
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    return offsets;
}

}  // namespace

bool exchange(Group& group, const Signature& signature, void* dest, size_t capacity, const void* source,
              std::vector<size_t>& sizes) {
    const std::vector<size_t> from = part_offsets(sizes);
    sizes = transpose(group, signature, sizes);
    const std::vector<size_t> to = part_offsets(sizes);
    const bool fits = to.back() <= capacity;

    const auto* parts = static_cast<const char*>(source);
    std::vector<char> saved;
    if (fits && address_of(source) < address_of(dest) + to.back() &&
        address_of(dest) < address_of(source) + from.back()) {
        saved.assign(parts, parts + from.back());
        parts = saved.data();
    }

    const Exposed result(group, dest, fits ? to.back() : 0, Exposed::Contents::ignored);
    std::vector<Grant> grants(sizes.size());
    for (size_t rank = 0; rank < grants.size(); rank++) grants[rank] = {result.place(), fits ? to[rank] : SIZE_MAX};
    grants = transpose(group, {Collective::later_step}, grants);
    if (std::any_of(grants.begin(), grants.end(), [](const Grant& grant) { return grant.offset == SIZE_MAX; }))
        return false;

    if (group.spans_hosts()) {
        transfer_pairwise(
            group, [&](int rank) { return std::span(parts + from[rank], from[rank + 1] - from[rank]); },
            [&](int rank) { return std::span(result.data() + to[rank], sizes[rank]); });
    }
    for (int turn = 0; turn < group.local_size(); turn++) {
        const int index = (group.own_index() + turn) % group.local_size();
        const int rank = group.locals()[index].rank;
        if (const size_t bytes = from[rank + 1] - from[rank]; bytes != 0) {
            spml::copy_part(grants[rank].dest.reach(group, index) + grants[rank].offset, parts + from[rank], bytes,
                            from.back() * group.local_size());
        }
    }
    group.meet_locally();
    result.copy_back(dest);
    return true;
}

}  // namespace quietus::collectives
