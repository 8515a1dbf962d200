#include "spml/bootstrap/launcher.h"

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"

namespace quietus::spml {

void Launcher::put(const char* key, std::string_view value) {
    if (!manager_.put(formatted("%s-%u", key, generation_), value)) give_up("store a value");
}

std::string Launcher::get(int rank, const char* key) {
    std::optional<std::string> value = manager_.get(rank, formatted("%s-%u", key, generation_));
    if (!value) give_up("fetch a value");
    return *value;
}

void Launcher::fence(FunctionRef<void()> meanwhile, Collect collect) {
    manager_.start_fence(collect);
    FenceState state = FenceState::pending;
    while ((state = manager_.poll_fence(1)) == FenceState::pending) meanwhile();
    if (state != FenceState::complete) give_up("meet the other PEs");
}

void Launcher::fence(Collect collect) {
    fence([] {}, collect);
}

void Launcher::give_up(const char* step) const {
    sleep_for(second);  // if another PE has failed, the launcher is about to end the job with that PE's status
    fail("could not %s through the launcher (%s): it has gone, or MPI_Finalize has closed the connection to it", step,
         manager_.name());
}

}  // namespace quietus::spml
