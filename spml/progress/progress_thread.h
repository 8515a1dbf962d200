// Serves the engine's sources while the program computes. It sleeps on their descriptors, except while the program is
// polling them: every message would then wake it, on the core that the program is using.
#pragma once

#include <map>

#include "common/system/event_loop.h"
#include "spml/memory/machine.h"
#include "spml/progress/engine.h"

namespace quietus::spml {

class ProgressThread {
public:
    // Before the loop starts.
    explicit ProgressThread(EventLoop& loop);

private:
    enum class WokenBy { timer, message };

    void serve(WokenBy cause);
    bool serve_sources(WokenBy cause);
    void answer_further_requests();
    void watch_descriptors(bool on);

    EventLoop& loop_;
    Event timer_;
    std::map<const Source*, Event> descriptors_;
    uint64_t served_at_ = 0;
    uint64_t retry_delay_ = 0;
    // After it has stayed awake in vain, it lets more and more chances to do so pass.
    unsigned chances_to_skip_ = 0;
    unsigned chances_skipped_ = 0;
};

// Lets the calling thread also run on those of the launcher's CPUs that no member is bound to.
void use_spare_cpus(const Machine& machine);

}  // namespace quietus::spml
