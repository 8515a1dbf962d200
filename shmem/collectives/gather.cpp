#include <numeric>

#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"

namespace quietus::collectives {
namespace {

// What a member posts for a gather on one host: its data follows, or a Place if that is too large.
struct Offer {
    size_t bytes;

    static constexpr size_t capacity = Group::inline_capacity - sizeof(size_t);
};

void gather_on_host(Group& group, const Signature& signature, FunctionRef<void*(size_t)> dest_for, const void* source,
                    size_t bytes) {
    const Exposed own(group, source, bytes > Offer::capacity ? bytes : 0, Exposed::Contents::needed);
    store_bytes(group.outbox(), Offer{bytes});
    if (bytes > Offer::capacity) {
        store_bytes(group.outbox() + sizeof(Offer), own.place());
    } else {
        spml::copy(group.outbox() + sizeof(Offer), source, bytes);
    }
    group.meet(signature);

    size_t total = 0;
    for (int index = 0; index < group.size(); index++) total += load_bytes<Offer>(group.posted(index)).bytes;
    auto* dest = static_cast<char*>(dest_for(total));
    bool read_in_place = false;
    for (int index = 0; index < group.size(); index++) {
        const size_t size = load_bytes<Offer>(group.posted(index)).bytes;
        const char* data = group.posted(index) + sizeof(Offer);
        if (size > Offer::capacity) {
            data = load_bytes<Place>(data).reach(group, index);
            read_in_place = true;
        }
        if (data != dest) spml::copy_part(dest, data, size, total * group.size());
        dest += size;
    }
    if (read_in_place) group.meet_locally();
}

// The leaders gather the parts host after host, and each member then copies them into rank order.
void gather_across_hosts(Group& group, const Signature& signature, char* dest, const void* source,
                         const std::vector<size_t>& sizes) {
    const HostLayout& layout = group.hosts();
    std::vector<size_t> offsets(sizes.size() + 1);
    for (size_t i = 0; i < sizes.size(); i++) offsets[i + 1] = offsets[i] + sizes[layout.order()[i]];
    const size_t total = offsets.back();
    const bool in_order = layout.is_in_rank_order();
    const Exposed gathered(group, in_order ? dest : nullptr, group.is_leader() ? total : 0, Exposed::Contents::ignored);
    store_bytes(group.outbox(), gathered.place());
    const Delivery delivery = group.begin(signature, total);

    char* data = load_bytes<Place>(group.posted(0)).reach(group, 0);
    spml::copy(data + offsets[layout.start(layout.own_host()) + group.own_index()], source, sizes[group.rank()]);
    group.meet_locally();
    if (group.is_leader())
        gather_between_hosts(group, signature, delivery, data, [&](int host) { return offsets[layout.start(host)]; });
    group.meet_locally();
    if (!in_order) {
        std::vector<size_t> by_rank(sizes.size());
        std::exclusive_scan(sizes.begin(), sizes.end(), by_rank.begin(), size_t{0});
        for (size_t i = 0; i < sizes.size(); i++) {
            spml::copy(dest + by_rank[layout.order()[i]], data + offsets[i], offsets[i + 1] - offsets[i]);
        }
    } else if (data != dest) {
        spml::copy(dest, data, total);
    }
    group.meet_locally();
}

void gather_equal_parts(Group& group, const Signature& signature, void* dest, const void* source, size_t bytes) {
    const size_t total = bytes * group.size();
    if (total <= Group::inline_capacity)
        return merge(group, signature, dest, total, source, bytes * group.rank(), bytes);
    gather_across_hosts(group, signature, static_cast<char*>(dest), source, std::vector<size_t>(group.size(), bytes));
}

}  // namespace

void fcollect(Group& group, const Signature& signature, void* dest, const void* source) {
    if (group.spans_hosts()) return gather_equal_parts(group, signature, dest, source, signature.bytes);
    gather_on_host(
        group, signature, [dest](size_t) { return dest; }, source, signature.bytes);
}

void collect(Group& group, const Signature& signature, FunctionRef<void*(size_t)> dest_for, const void* source,
             size_t bytes) {
    if (!group.spans_hosts()) return gather_on_host(group, signature, dest_for, source, bytes);
    std::vector<size_t> sizes(group.size());
    gather_equal_parts(group, signature, sizes.data(), &bytes, sizeof bytes);
    const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
    void* dest = dest_for(total);
    if (total > Group::inline_capacity)
        return gather_across_hosts(group, signature, static_cast<char*>(dest), source, sizes);
    merge(group, signature, dest, total, source,
          std::accumulate(sizes.begin(), sizes.begin() + group.rank(), size_t{0}), bytes);
}

}  // namespace quietus::collectives
