// The layout of the sparse file that the PEs of a checked job share: a board, and then a zone for each PE.
#pragma once

#include "races/memory/histories.h"
#include "races/report/sites.h"

namespace quietus::races {

// Flags, locks and collectives have their clocks in tables of fixed size. Two that share a place seem to order each
// other's users, which can only hide a race.
inline constexpr unsigned flag_lanes = 1021;
inline unsigned lane_of(uint64_t offset) { return offset / cell_bytes % flag_lanes; }

// The data of a put that sets a signal travels in one of these further lanes, by the value. See Operation::put_signal.
inline constexpr unsigned value_lanes = 7;
inline unsigned value_lane_of(uint64_t value) { return value % value_lanes; }

struct SignalValues {
    std::atomic<bool> is_used;
    std::atomic<bool> is_also_updated;  // by something else, so that a value may come from any of those puts
    std::array<SharedClock, value_lanes> clocks;
};

inline constexpr unsigned sender_places = 128;
inline constexpr unsigned meeting_places = 4093;

// Things that the checker says once for the job.
enum class Notice { unseen_order, forgetting };

struct Board {
    uint64_t nonce;
    std::atomic<int> races;
    std::atomic<unsigned> notices;
    std::atomic<bool> has_unseen_order;
    SharedClock known_to_any;  // from then on, all that any thread knows
    SharedClock input_output;  // of pipes, sockets and files
    std::array<SharedClock, flag_lanes> locks;
    std::array<SharedClock, meeting_places> meetings;
    std::array<std::atomic<uint64_t>, 1 << 16> reported;
    SiteTable sites;
    Pool pool;
};

struct Zone {
    SpinLock lock;  // of the histories and the cells
    std::atomic<uint64_t> end_of_use;
    std::array<SharedClock, flag_lanes> flags;
    std::array<SignalValues, flag_lanes> signal_values;
    std::array<SharedClock, sender_places> bulk_writers;
    std::array<SharedClock, sender_places> callers;
    std::array<size_t, meeting_places> contributions;  // bytes, to a collect
    Histories histories;
    Pool pool;
};

class SharedFile {
public:
    // Collective. Each PE has `symmetric_bytes` to shadow. Ends the job if the PEs are not on one host.
    explicit SharedFile(size_t symmetric_bytes);
    SharedFile(const SharedFile&) = delete;
    SharedFile& operator=(const SharedFile&) = delete;

    // Gives the memory back, but keeps its addresses valid.
    void discard() const;

    Board& board() const { return *reinterpret_cast<Board*>(base_); }
    Zone& zone(int pe) const { return *reinterpret_cast<Zone*>(base_ + board_bytes + pe * stride_); }
    Cell* cells(int pe) const { return reinterpret_cast<Cell*>(base_ + board_bytes + pe * stride_ + zone_bytes); }
    size_t symmetric_bytes() const { return stride_ - zone_bytes; }

private:
    static constexpr size_t board_bytes = round_up(sizeof(Board) + Pool::capacity, mebibyte);
    static constexpr size_t zone_bytes = round_up(sizeof(Zone) + Pool::capacity, mebibyte);

    char* base_ = nullptr;
    size_t stride_ = 0;
    size_t size_ = 0;
};

}  // namespace quietus::races
