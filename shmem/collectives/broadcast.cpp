#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"

namespace quietus::collectives {
namespace {

int index_of_rank(const Group& group, int rank) {
    if (!group.spans_hosts()) return rank;
    const auto& locals = group.locals();
    const auto found =
        std::find_if(locals.begin(), locals.end(), [rank](Group::Local local) { return local.rank == rank; });
    return found != locals.end() ? static_cast<int>(found - locals.begin()) : -1;
}

void broadcast_small(Group& group, const Signature& signature, void* dest, const void* source) {
    const size_t own_bytes = group.rank() == signature.root ? signature.bytes : 0;
    if (group.spans_hosts()) {
        std::array<char, Group::inline_capacity> discarded;
        return merge(group, signature, dest != nullptr ? dest : discarded.data(), signature.bytes, source, 0,
                     own_bytes);
    }
    spml::copy(group.outbox(), source, own_bytes);
    group.meet(signature);
    if (dest != nullptr) spml::copy(dest, own_bytes != 0 ? source : group.posted(signature.root), signature.bytes);
}

}  // namespace

// The others' parts are zeros, so that folding by "or" puts it all together.
void merge(Group& group, const Signature& signature, void* result, size_t total, const void* part, size_t offset,
           size_t bytes) {
    std::memset(group.outbox(), 0, total);
    spml::copy(group.outbox() + offset, part, bytes);
    group.meet_and_fold(signature, {fold_for<char, ReduceOp::bit_or>(), total, total}, result, group.outbox());
}

bool any(Group& group, const Signature& signature, bool flag) {
    merge(group, signature, &flag, sizeof flag, &flag, 0, sizeof flag);
    return flag;
}

void broadcast(Group& group, const Signature& signature, void* dest, const void* source) {
    const size_t bytes = signature.bytes;
    const bool is_root = group.rank() == signature.root;
    if (is_root && (signature.form == Form::on_active_set || dest == source)) dest = nullptr;
    if (bytes <= Group::inline_capacity) return broadcast_small(group, signature, dest, source);

    // Each host copies from one buffer: the root's source, or its leader's destination.
    const int root_index = index_of_rank(group, signature.root);
    const int holder = std::max(root_index, 0);
    const Exposed held(group, is_root ? source : dest, holder == group.own_index() ? bytes : 0,
                       is_root ? Exposed::Contents::needed : Exposed::Contents::ignored);
    store_bytes(group.outbox(), held.place());
    const Delivery delivery = group.begin(signature, bytes);
    char* data = load_bytes<Place>(group.posted(holder)).reach(group, holder);
    if (group.spans_hosts() && group.is_leader()) broadcast_between_hosts(group, signature, delivery, data);
    if (root_index < 0) group.meet_locally();
    if (dest != nullptr && dest != data) spml::copy_part(dest, data, bytes, bytes * group.local_size());
    group.meet_locally();
}

}  // namespace quietus::collectives
