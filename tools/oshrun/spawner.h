// Starts the PEs of a job on this host.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

#include "tools/oshrun/options.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

struct PlannedProgram {
    Program given;
    std::string file;
    int pes;
};

struct JobPlan {
    std::vector<PlannedProgram> programs;
    int pes = 1;
    std::vector<CpuSet> cpus;  // for each PE, or none
    OutputTags tags = OutputTags::none;

    // An index into `programs`.
    size_t program_of(int pe) const;
};

// Raises the limit on open files, and returns it as it was. Throws Error if it is still too low.
rlimit make_room_for_pes(int pes, int files_per_pe);

// oshrun's ends of what connects it to a PE.
struct Spawned {
    pid_t pid;
    Descriptor pmi;
    Descriptor control;
    Descriptor out;
    Descriptor err;
};

// PEs stay in oshrun's process group, so that PE 0 can read the terminal and Ctrl-Z stops the whole job.
// To be used before any thread is started.
class Spawner {
public:
    // Throws Error when the limit on open files is too low for the job.
    Spawner(const JobPlan& plan, const sigset_t& signal_mask);

    Spawned spawn(int pe);

private:
    [[noreturn]] void become_pe(int pe, const Spawned& ends) const;

    const JobPlan& plan_;
    const sigset_t signal_mask_;
    const pid_t supervisor_ = getpid();
    rlimit file_limit_{};
    Descriptor no_input_;
    // Every PE gets its sockets under these two numbers, which are low and not among those that it inherits.
    Descriptor pmi_number_;
    Descriptor control_number_;
};

}  // namespace quietus::oshrun
