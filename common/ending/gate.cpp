#include "common/ending/gate.h"

#include "common/ending/failure.h"
#include "common/system/clock.h"

namespace quietus {
namespace {

constexpr uint64_t longest_parking = 4 * second;

std::atomic<unsigned> completed_at_count{0};

}  // namespace

void close_gate() { gate_count |= 1; }

void open_gate() {
    if (gate_is_closed()) gate_count++;
}

void note_teardown_complete() { completed_at_count = gate_count.load(); }

void park() {
    const unsigned closed_at = (gate_count.load() - 1) | 1;
    while (completed_at_count < closed_at) sleep_for(100 * millisecond);
    sleep_for(longest_parking);
    fail(
        "a thread was in this call when the PE finalized, so it cannot return, and the process has not ended; "
        "stop such threads before finalize or exit");
}

}  // namespace quietus
