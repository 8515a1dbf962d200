// Non-blocking collectives: the blocking algorithms, run in the background, and the handles that name them.
#pragma once

#include <memory>
#include <vector>

#include "quietus/constants.h"
#include "quietus/extension_families.h"
#include "shmem/collectives/group.h"
#include "spml/background.h"

namespace quietus {

// The non-blocking collectives of a team. They meet in groups of their own, so that the blocking ones need not wait for
// them. They take the lanes in turn, which is alike on every member, and each lane runs one at a time.
class Lanes {
public:
    struct Lane {
        Lane(Group& team, uint64_t id, spml::Background& background) : group(team, id), queue(background) {}
        Group group;
        spml::Background::Queue queue;
    };

    Lane& next(Group& team, spml::Background& background);
    void drain(spml::Background& background);

private:
    std::vector<std::unique_ptr<Lane>> lanes_;  // made on first use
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
    explicit NonblockingCollectives(EventLoop& loop) : background_(loop) {}
    spml::Background& background() { return background_; }

    shmemx_req_h start(Group& team, Lanes& lanes, const CollectiveArguments& arguments);
    // Once the collective is complete, these free its handle. They end the job if that is not valid.
    bool test(shmemx_req_h handle);
    void await(shmemx_req_h handle);

    // For shmem_finalize.
    void complete_all();
    // For a finalize at exit, when the buffers of a pending collective may be gone.
    void require_none_pending();

private:
    struct Pending final : spml::Background::Operation {
        void run() override;

        uintptr_t handle = 0;  // an index and a generation; zero while it is free
        uint32_t index = 0;
        Lanes::Lane* lane = nullptr;
        CollectiveArguments arguments{};
    };

    Pending& find(shmemx_req_h handle);
    void release(Pending& pending);

    spml::Background background_;
    BiasedLock lock_;
    std::vector<std::unique_ptr<Pending>> all_;
    std::vector<Pending*> free_;
};

}  // namespace quietus
