// Drives the process-manager client alone, under whatever launcher starts it.
//   exchange       rounds of values of several lengths, read by every rank
//   abort STATUS   the last rank ends the job while the others wait
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "common/launch/process_manager.h"

namespace {

using quietus::FenceState;
using quietus::ProcessManager;

void require(bool condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "failed: %s\n", what);
    _exit(2);
}

FenceState fence(ProcessManager& manager) {
    manager.start_fence(quietus::Collect::yes);
    return manager.poll_fence(20'000);
}

std::string value_of(int rank, int round, size_t length) {
    std::string value(length, '\0');
    for (size_t i = 0; i < length; i++) value[i] = static_cast<char>(i * 7 + static_cast<size_t>(rank * 31 + round));
    return value;
}

void exchange(ProcessManager& manager) {
    const auto lengths = {0UL, 1UL, 448UL, 449UL, 5000UL};
    for (int round = 0; round < 3; round++) {
        const auto key = [&](size_t length) { return "round-" + std::to_string(round) + '-' + std::to_string(length); };
        for (const size_t length : lengths) {
            require(manager.put(key(length), value_of(manager.rank(), round, length)), "put");
        }
        require(fence(manager) == FenceState::complete, "fence");
        for (int rank = 0; rank < manager.size(); rank++) {
            for (const size_t length : lengths) {
                require(manager.get(rank, key(length)) == value_of(rank, round, length), "get");
            }
        }
    }
    require(fence(manager) == FenceState::complete, "last fence");
}

void abort_job(ProcessManager& manager, int status) {
    require(fence(manager) == FenceState::complete, "fence");
    if (manager.rank() != manager.size() - 1) pause();
    puts("last words");
    fflush(stdout);
    manager.abort(status);
    _exit(status);
}

}  // namespace

int main(int argc, char** argv) {
    std::string error;
    ProcessManager* manager = quietus::connect_process_manager(error);
    if (manager == nullptr) {
        fprintf(stderr, "rank %d: %s\n", quietus::rank_from_environment(), error.c_str());
        return 1;
    }
    require(manager->rank() == quietus::rank_from_environment(), "rank from the environment");
    const std::string mode = argc > 1 ? argv[1] : "exchange";
    if (mode == "abort" && argc > 2) {
        abort_job(*manager, std::stoi(argv[2]));
    } else {
        exchange(*manager);
    }
    printf("%s %d of %d\n", manager->name(), manager->rank(), manager->size());
    fflush(stdout);
    manager->finalize();
    manager->finalize();
    return 0;
}
