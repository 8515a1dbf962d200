// What all the workers of a PE have in common.
#pragma once

#include <atomic>

#include "common/event_loop.h"
#include "spml/direct.h"
#include "spml/directory.h"
#include "spml/tick_timer.h"
#include "spml/ucx_context.h"

namespace quietus::spml {

struct Network {
    UcxContext* ucx = nullptr;
    const Directory* directory = nullptr;
    const Board* board = nullptr;
    bool relays = false;
    // Set once every PE is known to be ending, when a broken connection is no news.
    std::atomic<bool> errors_expected{false};

    // The progress thread keeps a timer running only while some worker has unfinished work.
    std::atomic<bool> ticking{false};
    const Trigger* start_ticking = nullptr;
    TickTimer timer;

    // Called under the lock of the worker that has work.
    void note_unfinished_work() {
        if (direct_path.is_only_path.load(std::memory_order_relaxed)) direct_path.is_only_path = false;
        if (!ticking.load(std::memory_order_relaxed) && !ticking.exchange(true)) start_ticking->pull();
    }

    // The PE that receives the batches for `pe`. A relay maps its neighbours, and applies their records itself.
    int gateway(int pe) const { return relays ? relay_for(pe) : pe; }

    // Ends the job, unless it is ending anyway.
    void report_failure(int pe, ucs_status_t status) const;

private:
    int relay_for(int pe) const;
};

}  // namespace quietus::spml
