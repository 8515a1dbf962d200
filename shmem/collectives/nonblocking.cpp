#include "shmem/collectives/nonblocking.h"

#include <mutex>

#include "common/ending/failure.h"
#include "shmem/collectives/algorithms.h"

namespace quietus {
namespace {

// Between hosts, this many collectives of a team can be on the wire at once. On one host there is no delay to hide.
constexpr size_t queues_between_hosts = 8;
constexpr unsigned handle_index_bits = 32;

// It goes on counting through a finalize, so that a handle from before that stays invalid.
constinit uint32_t handle_generation = 0;

}  // namespace

void fail_on_null_request() { fail("the pointer to the request is NULL; pass the address of its handle"); }

CollectiveQueue::CollectiveQueue(Group& team, uint64_t number)
    : group(team, mix(mix(~team.id(), ~uint64_t{0}), number)) {
    if (!group) fail("no room in the table that the PEs of this host share; raise `ulimit -v`");
}

CollectiveQueue& CollectiveQueues::next(Group& team) {
    if (turn_ == (team.spans_hosts() ? queues_between_hosts : 1)) turn_ = 0;
    if (turn_ == queues_.size()) [[unlikely]] {
        queues_.push_back(std::make_unique<CollectiveQueue>(team, turn_));
    }
    return *queues_[turn_++];
}

void CollectiveQueues::await_all(spml::Background& background) {
    for (const auto& queue : queues_) background.await_all(queue->operations);
}

// Among a few PEs of one host, a small collective is one meeting: each posts its data, and later reads the others'.
const spml::Condition* NonblockingCollectives::Pending::begin() {
    const Signature& signature = arguments.signature;
    const size_t bytes = signature.kind == Collective::alltoall
                             ? signature.bytes * group->size()
                             : std::max<size_t>(signature.bytes, arguments.reduction.bytes);
    is_one_meeting = group->is_flat() && bytes <= Group::inline_capacity;
    if (!is_one_meeting) return nullptr;
    if (signature.kind != Collective::broadcast || signature.root == group->rank())
        spml::copy(group->outbox(), arguments.source, bytes);
    group->arrive(signature);
    return &all_have_arrived;
}

void NonblockingCollectives::Pending::finish_meeting() const {
    const auto& [signature, dest, source, reduction] = arguments;
    const size_t bytes = signature.bytes;
    group->await_all(signature);
    if (reduction.fold != nullptr) {
        if (group->size() == 1) return spml::copy(dest, source, reduction.bytes);
        return group->fold_posted(reduction, dest, source);
    }
    if (signature.kind == Collective::broadcast) {
        const bool is_root = signature.root == group->rank();
        return spml::copy(dest, is_root ? source : group->posted(signature.root),
                          dest == source && is_root ? 0 : bytes);
    }
    const size_t own_part = signature.kind == Collective::alltoall ? group->rank() * bytes : 0;
    for (int rank = 0; rank < group->size() && bytes != 0; rank++)
        spml::copy(static_cast<char*>(dest) + rank * bytes, group->posted(rank) + own_part, bytes);
}

void NonblockingCollectives::Pending::run() {
    if (is_one_meeting) return finish_meeting();
    const auto& [signature, dest, source, reduction] = arguments;
    switch (signature.kind) {
        case Collective::drain:
        case Collective::unregister:
        case Collective::reduce: return collectives::reduce(*group, signature, dest, source, reduction);
        case Collective::broadcast: return collectives::broadcast(*group, signature, dest, source);
        case Collective::fcollect: return collectives::fcollect(*group, signature, dest, source);
        case Collective::alltoall: return collectives::alltoall(*group, signature, dest, source);
        default: return group->meet(signature);
    }
}

spml::Background::Operation& NonblockingCollectives::start_for_drain(Group& world,
                                                                     const CollectiveArguments& arguments) {
    if (drain_queue_ == nullptr) drain_queue_ = std::make_unique<CollectiveQueue>(world, queues_between_hosts);
    drain_sum_.group = &drain_queue_->group;
    drain_sum_.arguments = arguments;
    background_.start(drain_queue_->operations, drain_sum_);
    return drain_sum_;
}

shmemx_req_h NonblockingCollectives::start(Group& team, CollectiveQueues& queues,
                                           const CollectiveArguments& arguments) {
    CollectiveQueue& queue = queues.next(team);
    std::unique_lock guard(lock_);
    if (free_.empty()) [[unlikely]] {
        free_.push_back(all_.emplace_back(std::make_unique<Pending>()).get());
        free_.back()->index = all_.size() - 1;
    }
    Pending& pending = *free_.back();
    free_.pop_back();
    const uintptr_t handle = uintptr_t{++handle_generation} << handle_index_bits | (pending.index + 1);
    pending.handle = handle;
    guard.unlock();
    pending.arguments = arguments;
    pending.group = &queue.group;
    if (arguments.reduction.fold != nullptr) pending.floating_point.begin();
    background_.start(queue.operations, pending);
    return reinterpret_cast<shmemx_req_h>(handle);
}

NonblockingCollectives::Pending& NonblockingCollectives::find(shmemx_req_h handle) {
    const size_t index = static_cast<uint32_t>(address_of(handle) - 1);
    if (const std::lock_guard guard(lock_); index < all_.size() && all_[index]->handle == address_of(handle)) {
        return *all_[index];
    }
    fail("the request %p has been completed already, or was never started; a copy of a handle is good for one use",
         static_cast<void*>(handle));
}

void NonblockingCollectives::release(Pending& pending) {
    pending.floating_point.end();
    const std::lock_guard guard(lock_);
    if (std::exchange(pending.handle, 0) != 0) free_.push_back(&pending);
}

bool NonblockingCollectives::test(shmemx_req_h handle) {
    Pending& pending = find(handle);
    if (!pending.test() && this_thread.task == nullptr) {
        const StartersArithmetic::InOwnCall tester(pending.floating_point);
        spml::yield(spml::Switch::never);
    }
    if (!pending.test()) {
        if (this_thread.task != nullptr) spml::yield(spml::Switch::allowed);
        return false;
    }
    return release(pending), true;
}

void NonblockingCollectives::await(shmemx_req_h handle) {
    Pending& pending = find(handle);
    spml::switch_if_forced();
    if (!pending.test()) background_.await(pending);
    release(pending);
}

void NonblockingCollectives::complete_all() {
    std::unique_lock guard(lock_);
    for (size_t index = 0; index < all_.size(); index++) {
        Pending& pending = *all_[index];
        guard.unlock();
        if (!pending.test()) background_.await(pending);
        guard.lock();
    }
}

void NonblockingCollectives::require_none_pending() {
    std::unique_lock guard(lock_);
    const auto found = std::find_if(all_.begin(), all_.end(), [](const auto& entry) { return entry->handle != 0; });
    if (found == all_.end()) return;
    this_thread.alias = (*found)->site();
    guard.unlock();
    fail("the program ends without having completed this collective; call shmemx_req_wait before it returns");
}

}  // namespace quietus
