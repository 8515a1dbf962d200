// SHMEM_TIMEOUT and the report of a standstill, while init waits for the other PEs and no progress thread runs yet.
#pragma once

#include <cstdint>

#include "common/settings/settings.h"

namespace quietus::spml {

class InitWatch {
public:
    InitWatch(const Settings& settings, int rank, int size, bool is_group);
    // Called again and again during a wait. It may end the job.
    void check();

private:
    uint64_t start_;
    double timeout_;
    bool owes_report_;
    int rank_;
    int size_;
    const char* call_;
    bool can_ask_oshrun_;
};

}  // namespace quietus::spml
