// Keeps track of this PE's long waits: to say where it is when asked, and to notice a deadlock.
#pragma once

#include <unistd.h>

#include <map>

#include "shmem/locks/held_locks.h"
#include "shmem/observe/timeout_profile.h"
#include "shmem/watch/deadlock_survey.h"
#include "shmem/watch/departures.h"

namespace quietus {

class Watchdog final : public spml::StallObserver {
public:
    Watchdog(spml::Fabric& fabric, Control& control, Departures& departures, HeldLocks& locks,
             const Settings& settings);
    // After the loop has stopped.
    void close();

    void stalled(const spml::Stall& stall) override;
    void resumed() override;

    // For a teardown that does not know the exit status: no wait may outlast `limit` from now.
    void bound_waits(uint64_t limit);

private:
    struct Wait {
        int thread = 0;
        Site site;
        spml::Stall stall;
        std::string place;
        unsigned reports = 0;
        bool looked_again = false;  // it has tested its condition since the PE last published its waits
    };

    void publish();
    Waker find_waker();
    Whereabouts whereabouts(const Wait& wait) const;
    void report(const DeadlockSurvey::Result& result) const;
    std::string where(bool with_places);
    void answer_oshrun();
    void time_is_up();

    spml::Fabric& fabric_;
    Departures& departures_;
    HeldLocks& locks_;
    const Settings& settings_;
    DeadlockSurvey survey_;
    WakerSearch wakers_;
    const int init_thread_ = gettid();
    std::mutex mutex_;
    std::map<const ThreadState*, Wait> waits_;
    std::atomic<uint64_t> deadline_{UINT64_MAX};
    std::unique_ptr<Event> oshrun_;
    std::unique_ptr<Event> timeout_;
    TimeoutProfile profile_;
};

}  // namespace quietus
