// The connection to a PMI-1 server. MPICH may use the same descriptor, and closes it in MPI_Finalize, after which the
// number can come to mean any file. So every use first checks that it is still the socket it was.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "common/launch/deadline.h"
#include "common/launch/pmi_line.h"

namespace quietus {

class PmiSocket {
public:
    explicit PmiSocket(int fd);

    // Whether `fd` could have been inherited from a launcher: a Unix stream socket that another process made.
    static bool is_inherited(int fd);
    // Connects to Hydra's HOST:PORT, which is always on this host. Returns a descriptor, or -1 and a cause.
    static int dial(std::string_view address, std::string& cause);

    // Async-signal-safe. One write for the line: Slurm takes each request with one read.
    bool send(std::string_view line, Deadline deadline);
    // Nothing when the deadline passes or the connection is of no more use.
    std::optional<pmi::Line> receive(Deadline deadline);

    // Async-signal-safe. True when the descriptor was closed in this process.
    bool gone() const;
    // True when the server hung up or sent nonsense.
    bool broken() const { return broken_; }

private:
    bool wait_for(short event, Deadline deadline) const;

    int fd_;
    dev_t device_ = 0;
    ino_t inode_ = 0;
    std::atomic<bool> broken_ = false;
    pmi::LineReader reader_;
};

}  // namespace quietus
