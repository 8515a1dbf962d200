// An MPI that does not speak its launcher's protocol starts each process as a job of one, and says nothing.
#pragma once

#include <string>

#include "common/launch/process_manager.h"

namespace quietus {

// A warning if the program is linked with such an MPI, or nothing.
std::string warning_of_foreign_mpi(const ProcessManager& manager);

// Asks MPI_Initialized or MPI_Finalized, if the program has an MPI.
bool mpi_says(const char* query);
inline bool mpi_is_running() { return mpi_says("MPI_Initialized") && !mpi_says("MPI_Finalized"); }

}  // namespace quietus
