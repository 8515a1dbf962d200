// Finds the TCP sockets on which a new worker listens, which UCX does not tell, and has them guarded.
#pragma once

#include <vector>

namespace quietus::spml {

struct WorkerHandle;

// Made just before the worker.
class NewListeners {
public:
    NewListeners();
    void guard(WorkerHandle* worker) const;

private:
    std::vector<int> earlier_;  // the sockets on which the process listened already
};

}  // namespace quietus::spml
