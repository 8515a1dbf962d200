#include "spml/memory/directory.h"

#include <algorithm>
#include <cstring>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "spml/bootstrap/admission.h"

namespace quietus::spml {

Directory::Directory(Launcher& launcher, Machine& machine, const Memory& memory, Contact own)
    : arena_(machine.arena()), job_(launcher.job()), own_pe_(launcher.rank()), size_(launcher.size()) {
    char* block =
        machine.attach_bytes(directory_key, sizeof(Summary) + size_ * (sizeof(PeEntry) + sizeof(MachineEntry)));
    summary_ = reinterpret_cast<Summary*>(block);
    pes_ = reinterpret_cast<PeEntry*>(summary_ + 1);
    machines_ = reinterpret_cast<MachineEntry*>(pes_ + size_);

    std::string packed;
    pack_string(packed, own.worker_address);
    pack_string(packed, own.lifeline);
    pack_string(packed, own.key_table);
    store_contact(own_pe_, packed);
    machine.barrier();

    const bool speaks = machine.own_index() == 0;
    const std::string description = speaks ? describe_machine(machine, memory) : "";
    if (machine.size() < size_) {
        if (speaks) launcher.put("machine", description);
        launcher.fence(Collect::yes);
    }
    if (speaks) {
        summary_->heap_size = SIZE_MAX;
        for (int pe = 0; pe < size_; pe++) pes_[pe].machine = -1;
        // The lowest PE that no machine has listed yet speaks for the next one.
        for (int pe = 0; pe < size_; pe++) {
            if (pes_[pe].machine < 0) add_machine(pe == own_pe_ ? description : launcher.get(pe, "machine"));
        }
    }
    machine.barrier();
    if (machine.size() < size_) admit_machines(launcher);
}

void Directory::admit_machines(Launcher& launcher) const {
    std::vector<IpAddress> addresses;
    for (const MachineEntry& entry : std::span(machines_, machines())) {
        const auto* first = reinterpret_cast<const IpAddress*>(arena_.at(entry.addresses));
        addresses.insert(addresses.end(), first, first + entry.address_count);
    }
    admit_hosts(addresses);
    launcher.fence();  // a connection that came too early would be tried again only after a second
}

size_t Directory::store(std::string_view bytes) {
    char* block = arena_.allocate(bytes.size());
    if (block == nullptr) fail_on_full_table();
    std::memcpy(block, bytes.data(), bytes.size());
    return arena_.offset_of(block);
}

void Directory::store_contact(int pe, std::string_view packed) {
    pes_[pe].contact = store(packed);
    pes_[pe].contact_size = packed.size();
}

std::string Directory::describe_machine(const Machine& machine, const Memory& memory) const {
    std::string description;
    description += bytes_of(machine.size());
    description += bytes_of(machine.board().traits.load());
    description += bytes_of(machine.board().heap_size);
    description += bytes_of(memory.shares(heap_segment));
    description += bytes_of(memory.shares_everything());
    std::string addresses;
    if (machine.size() < size_) {
        for (const IpAddress& address : own_addresses()) addresses += bytes_of(address);
    }
    pack_string(description, addresses);
    for (const Member& member : machine.members()) {
        description += bytes_of(member.pe);
        description += bytes_of(member.program);
        pack_string(description, {arena_.at(pes_[member.pe].contact), pes_[member.pe].contact_size});
    }
    return description;
}

void Directory::add_machine(std::string_view description) {
    Unpacker in(description);
    const int index = summary_->machines++;
    MachineEntry& entry = machines_[index];
    entry.size = in.value<int>();
    summary_->traits |= in.value<uint32_t>();
    summary_->heap_size = std::min(summary_->heap_size, in.value<size_t>());
    entry.shares_heaps = in.value<char>() != 0;
    entry.shares_everything = in.value<char>() != 0;
    const std::string_view addresses = in.string();
    entry.address_count = addresses.size() / sizeof(IpAddress);
    if (!addresses.empty()) entry.addresses = store(addresses);
    std::string members;
    for (int i = 0; i < entry.size; i++) {
        const int pe = in.value<int>();
        const auto program = in.value<uint64_t>();
        const std::string_view contact = in.string();
        if (!in.ok() || pe < 0 || pe >= size_) fail("the launcher delivered a damaged description of a host");
        pes_[pe].machine = index;
        pes_[pe].index = i;
        pes_[pe].program = program;
        summary_->has_several_programs |= program != pes_[0].program;
        if (pes_[pe].contact == 0) store_contact(pe, contact);
        members += bytes_of(pe);
    }
    entry.members = store(members);
}

std::span<const int> Directory::pes_of_machine(int index) const {
    const MachineEntry& entry = machines_[index];
    return {reinterpret_cast<const int*>(arena_.at(entry.members)), static_cast<size_t>(entry.size)};
}

int Directory::host_of(int pe) const {
    return machine(machine_of(pe)).shares_heaps ? pes_of_machine(machine_of(pe))[0] : pe;
}

std::span<const int> Directory::pes_of_own_host() const {
    const std::span<const int> all = pes_of_machine(own_machine());
    return machine(own_machine()).shares_heaps ? all : all.subspan(index_on_machine(own_pe_), 1);
}

Directory::Contact Directory::contact(int pe) const {
    Unpacker in({arena_.at(pes_[pe].contact), pes_[pe].contact_size});
    return {in.string(), in.string(), in.string()};
}

}  // namespace quietus::spml
