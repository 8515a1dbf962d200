// The PEs that share this machine, and the table that they share.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "common/ending/ending.h"
#include "common/settings/settings.h"
#include "spml/bootstrap/neighbours.h"
#include "spml/memory/arena.h"
#include "spml/memory/globals.h"

namespace quietus::spml {

// Wishes and facts that hold for the whole job as soon as they hold for one PE.
enum Trait : uint32_t {
    wants_threads = 1U << 0,
    wants_ucx_atomics = 1U << 1,
    wants_batches = 1U << 2,
    wants_profile = 1U << 3,
    wants_check = 1U << 4,
    wants_native_operations = 1U << 5,
    pins_memory = 1U << 6,
    lacks_device_transfers = 1U << 7,
    lacks_device_atomics = 1U << 8,
    has_device_atomics = 1U << 9,
    wants_gaps = 1U << 10,  // between the blocks of the heap
    wants_timeline = 1U << 11,
    reorders_writes = 1U << 12,  // it has several cards, or one with relaxed ordering
};

// What `ulimit -f` must allow, for the table and for the queues of UCX.
inline constexpr size_t least_file_limit = 8 * mebibyte;

// What a PE tells its neighbours about itself.
struct Member {
    int pe;
    int pid;
    int thread;                           // its /proc entry has the descriptors even when the main thread is gone
    std::array<int, max_segments> files;  // its descriptors of the segments that it shares, or -1
    uint64_t program;
    Obstacle obstacle;
    size_t heap_wanted;  // SIZE_MAX leaves it to the library
    size_t memory;
    size_t address_space;
    size_t largest_file;
    cpu_set_t cpus;
};

// The start of the shared table.
struct Board {
    int size;
    size_t heap_size;
    size_t table_size;
    bool oversubscribed;
    std::atomic<uint32_t> traits;
    std::atomic<uint32_t> unreachable_segments;  // a bit for each that some member could not map
    std::atomic<bool> files_need_sockets;        // some member may not open another's through /proc
    std::atomic<bool> slow_path_is_explained;
    std::atomic<uint32_t> arrivals;
    std::atomic<int> speaker;
    std::atomic<int> fence_warnings;
    std::atomic<JobState> job_state;
};

class Machine {
public:
    Machine(Launcher& launcher, const Settings& settings, const Globals& globals, int heap_file);

    int size() const { return board_->size; }
    int own_index() const { return own_index_; }
    // In the order of their PE numbers. The first speaks for the machine.
    std::span<const Member> members() const { return members_; }
    Board& board() const { return *board_; }
    Arena& arena() const { return *arena_; }
    // Never null: the job ends if there is no room.
    char* attach_bytes(uint64_t key, size_t bytes) const;
    template <class T>
    T* attach(uint64_t key, size_t count) const {
        return reinterpret_cast<T*>(attach_bytes(key, count * sizeof(T)));
    }
    // Open only until the segments are mapped.
    NeighbourSockets& sockets() { return files_.sockets; }
    int bell() const { return files_.bell.get(); }

    // For init, before there is a wait loop.
    void barrier();
    void discard();

private:
    MachineFiles files_;
    Mapping table_;
    Board* board_;
    std::unique_ptr<Arena> arena_;
    std::span<const Member> members_;
    int own_index_ = 0;
    uint32_t barriers_ = 0;
};

// Blocks of the arena that exist once. The groups' keys are hashes, which do not come near these.
enum ArenaKey : uint64_t {
    directory_key = 1,
    departures_key,
    status_key,
    places_key,
    ending_key,
    fence_key,
    lifelines_key,
    inboxes_key,
    call_windows_key,
    profiles_key,
};

}  // namespace quietus::spml
