#include "spml/bootstrap/launcher.h"

#include <sys/random.h>
#include <unistd.h>

#include "common/base/bits.h"
#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"

namespace quietus::spml {

std::string Launcher::full_key(const char* key) const {
    return formatted("%s-%lx", key, job_ != 0 ? job_ : uint64_t{generation_});
}

void Launcher::agree_on_job() {
    if (rank() == 0) {
        uint64_t random = mix(now(), getpid());
        [[maybe_unused]] const ssize_t length = getrandom(&random, sizeof random, GRND_NONBLOCK);
        put("job", bytes_of(random));
    }
    // A PMIx server that has some of a PE's values, even from an earlier program, does not ask for later ones.
    fence(Collect::yes);
    job_ = Unpacker(get(0, "job")).value<uint64_t>();
}

void Launcher::put(const char* key, std::string_view value) {
    if (!manager_.put(full_key(key), value)) give_up("store a value");
}

std::string Launcher::get(int rank, const char* key) {
    std::optional<std::string> value = manager_.get(rank, full_key(key));
    if (!value) give_up("fetch a value");
    return *value;
}

void Launcher::fence(FunctionRef<void()> meanwhile, Collect collect) {
    manager_.start_fence(collect);
    FenceState state = FenceState::pending;
    while ((state = manager_.poll_fence(1)) == FenceState::pending) {
        meanwhile();
        watch_.check();
    }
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
