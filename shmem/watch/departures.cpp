#include "shmem/watch/departures.h"

#include "common/base/packing.h"

namespace quietus {

Departures::Departures(spml::Fabric& fabric, Control& control)
    : fabric_(fabric),
      control_(control),
      entered_(fabric.machine().attach<std::atomic<uint32_t>>(spml::departures_key, fabric.machine().size())) {
    control.serve(Topic::departure, [this](int source, std::string_view) {
        const uint32_t entered = entered_[fabric_.machine().own_index()];
        if (entered > completed_) control_.answer(source, Topic::departure, bytes_of(entered));
    });
}

bool Departures::has_left(int pe) {
    if (fabric_.is_on_own_host(pe)) return entered_[fabric_.directory().index_on_machine(pe)] > completed_;
    while (const std::optional<std::string> answer = control_.take_answer(Topic::departure, pe)) {
        if (Unpacker(*answer).value<uint32_t>() > completed_) return true;
    }
    control_.ask(pe, Topic::departure);
    return false;
}

}  // namespace quietus
