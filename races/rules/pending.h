// The non-blocking collectives that a PE has started and not yet completed.
#pragma once

#include "races/rules/meeting.h"

namespace quietus::races {

class PendingCollectives {
public:
    static PendingCollectives& of_this_pe();

    // Before the library's call. The number that it returns is for `name`.
    unsigned begin(Thread& thread, SiteId site, const Turn& turn, const Extent& source, const Extent& dest);
    void name(unsigned number, shmemx_req_h handle, shmem_team_t team);
    void complete(Thread& thread, shmemx_req_h handle);
    void complete_on(Thread& thread, shmem_team_t team);
    void forget_all();

private:
    struct Named {
        unsigned number;
        shmem_team_t team;
    };

    void finish(Thread& thread, unsigned number);

    SpinLock lock_;
    Vector<std::optional<Meeting>> meetings_;
    Vector<unsigned> free_numbers_;
    Map<shmemx_req_h, Named> named_;
};

}  // namespace quietus::races
