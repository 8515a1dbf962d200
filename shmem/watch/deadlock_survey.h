// Finds out that no PE is going on. Each PE that is blocked says so in its machine's table, and PE 0, while it is one
// of them, has every machine examine its PEs, round after round.
//
// It is a deadlock when three rounds in a row find all PEs in the same waits, each has tested its condition again in
// every round, and none knows of anything else that could wake it. Otherwise, if it lasts, it is a standstill.
#pragma once

#include "shmem/watch/control.h"
#include "shmem/watch/deadlock_report.h"

namespace quietus {

class DeadlockSurvey {
public:
    struct Result {
        bool is_deadlock;
        std::vector<Whereabouts> all;
    };

    DeadlockSurvey(spml::Fabric& fabric, Control& control);

    // Each call means that every waiting thread has found its condition false once more.
    void publish_blocked(const Whereabouts& whereabouts);
    void publish_running();
    // Finding a source line starts a process, so the PEs do it only when a report is near.
    bool wants_places() const { return *wants_places_; }

    // For PE 0, a few times a second. Gives a standstill only once.
    std::optional<Result> advance();

private:
    // What an examination found in at least one PE.
    enum Finding : uint8_t {
        has_run = 1U << 0,
        is_silent = 1U << 1,  // it has not tested its condition since the last round, and may be stopped
        may_be_woken = 1U << 2,
        handles_signals = 1U << 3,
        waits_on_variable = 1U << 4,
        lacks_place = 1U << 5,
    };
    struct Status {
        SpinLock lock;
        bool is_blocked;
        uint8_t findings;  // since the last examination
        Whereabouts whereabouts;
    };

    uint8_t examine_machine(bool ask_for_places);
    std::vector<Whereabouts> whereabouts_on_machine();
    void start_round();
    void finish_round();

    spml::Fabric& fabric_;
    Control& control_;
    Status* statuses_;
    std::atomic<bool>* wants_places_;

    enum class Stage { resting, examining, reporting } stage_ = Stage::resting;
    uint64_t next_round_ = 0;
    int answers_due_ = 0;
    uint8_t findings_ = 0;
    int hopeless_rounds_ = 0;
    int blocked_rounds_ = 0;
    bool has_reported_standstill_ = false;
    Result result_{};
};

}  // namespace quietus
