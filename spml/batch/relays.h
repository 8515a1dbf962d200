// Which PE receives the batches for another. In a large job, each PE sends all that it has for a host to one PE there,
// its relay, which maps its neighbours and applies their records itself.
#pragma once

#include "spml/memory/directory.h"

namespace quietus::spml {

class Relays {
public:
    void use(const Directory& directory) { directory_ = &directory; }
    bool are_used() const { return directory_ != nullptr; }
    [[gnu::always_inline]] int receiver_for(int pe) const { return are_used() ? relay_for(pe) : pe; }

private:
    [[gnu::noinline]] int relay_for(int pe) const {
        const int machine = directory_->machine_of(pe);
        if (machine == directory_->own_machine() || !directory_->machine(machine).shares_everything) return pe;
        const std::span<const int> pes = directory_->pes_of_machine(machine);
        return pes[directory_->index_on_machine(directory_->own_pe()) % pes.size()];
    }

    const Directory* directory_ = nullptr;
};

}  // namespace quietus::spml
