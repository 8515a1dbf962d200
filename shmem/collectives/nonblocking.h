// Non-blocking collectives: the blocking algorithms, run in the background, and the handles that name them.
#pragma once

#include <memory>
#include <vector>

#include "quietus/constants.h"
#include "quietus/extension_families.h"
#include "shmem/collectives/group.h"
#include "spml/background.h"

namespace quietus {

// Non-blocking collectives meet in groups of their own, so that the blocking ones need not wait for them.
struct CollectiveQueue {
    CollectiveQueue(Group& team, uint64_t number);

    Group group;
    spml::Background::Queue operations;
};

// A team's collectives take its queues in turn, which is alike on every member.
class CollectiveQueues {
public:
    CollectiveQueue& next(Group& team);
    void await_all(spml::Background& background);

private:
    std::vector<std::unique_ptr<CollectiveQueue>> queues_;  // made on first use
    size_t turn_ = 0;
};

struct CollectiveArguments {
    Signature signature;
    void* dest = nullptr;
    const void* source = nullptr;
    Reduction reduction = {};
};

[[noreturn, gnu::cold]] void fail_on_null_request();

class NonblockingCollectives {
public:
    explicit NonblockingCollectives(spml::Background& background) : background_(background) {}

    shmemx_req_h start(Group& team, CollectiveQueues& queues, const CollectiveArguments& arguments);
    // A drain's sums have a queue to themselves, and no handle. There is one at a time.
    spml::Background::Operation& start_for_drain(Group& world, const CollectiveArguments& arguments);
    // Once the collective is complete, these free its handle. They end the job if that is not valid.
    bool test(shmemx_req_h handle);
    void await(shmemx_req_h handle);

    // For shmem_finalize.
    void complete_all();
    // For a finalize at exit, when the buffers of a pending collective may be gone.
    void require_none_pending();

private:
    struct Pending final : spml::Background::Operation {
        const spml::Condition* begin() override;
        void run() override;
        void finish_meeting() const;
        // The condition of a collective that is one meeting.
        bool operator()() const { return group->all_have_arrived(); }
        void operator()(spml::Stall& stall) const { group->explain_arrivals(stall); }

        uintptr_t handle = 0;  // an index and a generation; zero while it is free
        uint32_t index = 0;
        Group* group = nullptr;
        CollectiveArguments arguments{};
        bool is_one_meeting = false;
        const spml::Condition all_have_arrived{*this, *this};
    };

    Pending& find(shmemx_req_h handle);
    void release(Pending& pending);

    spml::Background& background_;
    std::unique_ptr<CollectiveQueue> drain_queue_;
    Pending drain_sum_;
    BiasedLock lock_;
    std::vector<std::unique_ptr<Pending>> all_;
    std::vector<Pending*> free_;
};

}  // namespace quietus
