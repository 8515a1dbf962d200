#include "spml/network.h"

#include "common/clock.h"
#include "common/failure.h"

namespace quietus::spml {

int Network::relay_for(int pe) const {
    const int machine = directory->machine_of(pe);
    if (machine == directory->own_machine() || !directory->machine(machine).shares_everything) return pe;
    const std::span<const int> pes = directory->pes_of_machine(machine);
    return pes[directory->index_on_machine(directory->own_pe()) % pes.size()];
}

void Network::report_failure(int pe, ucs_status_t status) const {
    // If that PE has failed, the launcher knows its status and is about to end the job with it.
    if (sleep_until([this] { return errors_expected || board->job_is_ending; }, second)) return;
    fail("lost PE %d: a transfer failed with \"%s\"", pe, ucs_status_string(status));
}

}  // namespace quietus::spml
