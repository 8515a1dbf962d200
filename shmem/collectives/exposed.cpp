#include "shmem/collectives/exposed.h"

#include "common/ending/failure.h"
#include "common/output/message.h"

namespace quietus {

char* Place::reach(const Group& group, int owner_index) const {
    if (owner_index == group.own_index()) return own;
    if (is_staged) return group.fabric().machine().arena().at(where);
    return group.fabric().direct(group.locals()[owner_index].pe, {where}, 0);
}

Exposed::Exposed(const Group& group, const void* buffer, size_t bytes, Contents contents)
    : arena_(group.fabric().machine().arena()), bytes_(bytes), place_{static_cast<char*>(const_cast<void*>(buffer))} {
    if (bytes == 0 || (buffer != nullptr && group.local_size() == 1)) return;
    const spml::Memory& memory = group.fabric().memory();
    if (const auto address = memory.own().find(buffer, bytes); address && memory.shares(address->segment())) {
        place_.where = address->bits;
        return;
    }
    char* stage = arena_.allocate(bytes);
    if (stage == nullptr)
        fail("no room to stage %s for the other PEs of this host; put the buffer in the symmetric heap",
             readable_size(bytes).c_str());
    if (contents == Contents::needed) std::memcpy(stage, buffer, bytes);
    place_ = {stage, arena_.offset_of(stage), true};
}

Exposed::~Exposed() {
    if (place_.is_staged) arena_.release(place_.own);
}

void Exposed::copy_back(void* buffer) const {
    if (place_.is_staged) std::memcpy(buffer, place_.own, bytes_);
}

}  // namespace quietus
