// Where every PE of the job is and how to reach it. One PE of each machine fetches it, into the shared table.
#pragma once

#include <string_view>

#include "spml/memory/segments.h"

namespace quietus::spml {

// A "host" is a set of PEs that map each other's heaps: a whole machine, or one PE when they cannot or may not.
class Directory {
public:
    struct MachineEntry {
        int size;
        bool shares_heaps;
        bool shares_everything;
        size_t members;    // arena offset of their PE numbers, ascending
        size_t addresses;  // arena offset of its IP addresses
        size_t address_count;
    };

    // What others need to reach a PE.
    struct Contact {
        std::string_view worker_address;
        std::string_view lifeline;
        std::string_view key_table;
    };

    // Every PE of the job calls it.
    Directory(Launcher& launcher, Machine& machine, const Memory& memory, Contact own);

    uint64_t job() const { return job_; }
    int own_pe() const { return own_pe_; }
    int size() const { return size_; }
    int machines() const { return summary_->machines; }
    int own_machine() const { return pes_[own_pe_].machine; }
    size_t heap_size() const { return summary_->heap_size; }
    uint32_t traits() const { return summary_->traits; }
    bool job_has(Trait trait) const { return (summary_->traits & trait) != 0; }
    bool has_several_programs() const { return summary_->has_several_programs; }
    bool runs_own_program(int pe) const { return pes_[pe].program == pes_[own_pe_].program; }

    int machine_of(int pe) const { return pes_[pe].machine; }
    int index_on_machine(int pe) const { return pes_[pe].index; }
    const MachineEntry& machine(int index) const { return machines_[index]; }
    std::span<const int> pes_of_machine(int index) const;
    // Named by its lowest PE.
    int host_of(int pe) const;
    std::span<const int> pes_of_own_host() const;
    Contact contact(int pe) const;

private:
    struct Summary {
        int machines;
        uint32_t traits;
        size_t heap_size;
        bool has_several_programs;
    };
    struct PeEntry {
        int machine;
        int index;
        uint64_t program;
        size_t contact;  // arena offset; 0 until it is known
        size_t contact_size;
    };

    size_t store(std::string_view bytes);
    void store_contact(int pe, std::string_view packed);
    std::string describe_machine(const Machine& machine, const Memory& memory) const;
    void add_machine(std::string_view description);
    void admit_machines(Launcher& launcher) const;

    Arena& arena_;
    uint64_t job_;
    int own_pe_;
    int size_;
    Summary* summary_;
    PeEntry* pes_;
    MachineEntry* machines_;
};

}  // namespace quietus::spml
