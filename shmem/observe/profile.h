// SHMEM_PROFILE: each PE counts its calls, and PE 0 turns everyone's counts into a page and a JSON file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shmem/observe/call_record.h"

namespace quietus::profile {

// At each init, before any record. Counts carry on from an earlier init.
void start(int pe, int npes);

// `waited_ns` is the part of `ns` spent waiting. Takes no lock, and shares no cache line between threads.
void record(const CallRecord& call, uint64_t ns, uint64_t waited_ns);

// This PE's data since its first init, as bytes for write_report.
std::string snapshot();

// These two return a sentence if they fail. A relative path counts from the directory of the first start.
std::string check_writable(const std::string& path);
std::string write_report(const std::string& path, const std::vector<std::string>& snapshots);

}  // namespace quietus::profile
