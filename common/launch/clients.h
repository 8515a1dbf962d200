// The clients among which connect_process_manager chooses. Each returns null, and a sentence in `error`, on failure.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/launch/process_manager.h"

namespace quietus {

std::unique_ptr<ProcessManager> connect_pmi(int fd, int rank, int size, std::string& error);
// Hydra's other handshake, from PMI_PORT and PMI_ID.
std::unique_ptr<ProcessManager> connect_pmi_port(std::string_view address, int id, std::string& error);
// At most once in a process, and the result is never destroyed: PMIx's thread may refer to it until the end.
ProcessManager* connect_pmix(std::string& error);

// Hydra and mpirun stop forwarding when they hear of an abort, so this gives them a moment to empty the pipes of
// standard output and error first. Async-signal-safe.
void let_launcher_read_output();

}  // namespace quietus
