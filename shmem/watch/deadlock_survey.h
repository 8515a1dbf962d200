// Proves a deadlock. Each PE that cannot go on says so in its machine's table, and PE 0, while it is one of them,
// has every machine examine its PEs, round after round.
//
// A PE is stuck when all its threads wait for another's program and all that it sent has arrived. If all are stuck in
// the same waits for three rounds, and each has looked again in every round, nothing can wake any of them.
#pragma once

#include "shmem/watch/control.h"
#include "shmem/watch/deadlock_report.h"

namespace quietus {

class DeadlockSurvey {
public:
    DeadlockSurvey(spml::Fabric& fabric, Control& control);

    // Each call means that every waiting thread has found its condition false once more.
    void publish_stuck(const Whereabouts& whereabouts);
    void publish_running();

    // For PE 0, a few times a second. Gives every PE's whereabouts once the deadlock is proved.
    std::optional<std::vector<Whereabouts>> advance();

private:
    struct Status {
        SpinLock lock;
        uint64_t serial;  // changes when the PE has been running
        uint64_t beats;
        bool is_stuck;
        Whereabouts whereabouts;
    };
    struct Seen {
        uint64_t serial = 0;
        uint64_t beats = 0;
    };

    bool examine_machine();
    std::vector<Whereabouts> whereabouts_on_machine();
    void start_round();
    void finish_round();

    spml::Fabric& fabric_;
    Control& control_;
    Status* statuses_;
    std::vector<Seen> seen_;

    enum class Stage { resting, examining, reporting } stage_ = Stage::resting;
    uint64_t next_round_ = 0;
    int answers_due_ = 0;
    bool all_stuck_ = false;
    int stuck_rounds_ = 0;
    std::vector<Whereabouts> reported_;
};

}  // namespace quietus
