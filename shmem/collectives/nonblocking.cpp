#include "shmem/collectives/nonblocking.h"

#include <mutex>

#include "common/ending/failure.h"
#include "shmem/collectives/algorithms.h"

namespace quietus {
namespace {

// Between hosts, this many collectives of a team can be on the wire at once. On one host there is no delay to hide.
constexpr size_t lanes_between_hosts = 8;
constexpr unsigned handle_index_bits = 32;

// It goes on counting through a finalize, so that a handle from before that stays invalid.
constinit uint32_t handle_generation = 0;

}  // namespace

void fail_on_null_request() { fail("the pointer to the request is NULL; pass the address of its handle"); }

Lanes::Lane& Lanes::next(Group& team, spml::Background& background) {
    if (turn_ == (team.spans_hosts() ? lanes_between_hosts : 1)) turn_ = 0;
    if (turn_ == lanes_.size()) [[unlikely]] {
        lanes_.push_back(std::make_unique<Lane>(team, mix(mix(~team.id(), ~uint64_t{0}), turn_), background));
        if (!lanes_.back()->group) fail("no room in the table that the PEs of this host share; raise `ulimit -v`");
    }
    return *lanes_[turn_++];
}

void Lanes::drain(spml::Background& background) {
    for (const auto& lane : lanes_) background.drain(lane->queue);
}

void NonblockingCollectives::Pending::run() {
    Group& group = lane->group;
    const auto& [signature, dest, source, reduction] = arguments;
    switch (signature.kind) {
        case Collective::reduce: return collectives::reduce(group, signature, dest, source, reduction);
        case Collective::broadcast: return collectives::broadcast(group, signature, dest, source);
        case Collective::fcollect: return collectives::fcollect(group, signature, dest, source);
        case Collective::alltoall: return collectives::alltoall(group, signature, dest, source);
        default: return group.meet(signature);
    }
}

shmemx_req_h NonblockingCollectives::start(Group& team, Lanes& lanes, const CollectiveArguments& arguments) {
    Lanes::Lane& lane = lanes.next(team, background_);
    std::unique_lock guard(lock_);
    if (free_.empty()) [[unlikely]] {
        free_.push_back(all_.emplace_back(std::make_unique<Pending>()).get());
        free_.back()->index = all_.size() - 1;
    }
    Pending& pending = *free_.back();
    free_.pop_back();
    const uintptr_t handle = uintptr_t{++handle_generation} << handle_index_bits | (pending.index + 1);
    pending.handle = handle;
    pending.lane = &lane;
    guard.unlock();
    pending.arguments = arguments;
    background_.start(lane.queue, pending);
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
    const std::lock_guard guard(lock_);
    if (std::exchange(pending.handle, 0) != 0) free_.push_back(&pending);
}

bool NonblockingCollectives::test(shmemx_req_h handle) {
    Pending& pending = find(handle);
    if (!pending.test()) spml::poll_once();
    if (!pending.test()) return false;
    return release(pending), true;
}

void NonblockingCollectives::await(shmemx_req_h handle) {
    Pending& pending = find(handle);
    if (!pending.test()) background_.await(pending.lane->queue, pending);
    release(pending);
}

void NonblockingCollectives::complete_all() {
    std::unique_lock guard(lock_);
    for (size_t index = 0; index < all_.size(); index++) {
        Pending& pending = *all_[index];
        guard.unlock();
        if (!pending.test()) background_.await(pending.lane->queue, pending);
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
