#include "races/memory/shadow.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

namespace quietus::races {
namespace {

// More accesses than this that are all unordered, such as reads by as many threads, lose their first.
constexpr size_t longest_history = 256;

// Which bytes of the cell that starts at `cell` lie in [start, end).
uint8_t bytes_within(uint64_t cell, uint64_t start, uint64_t end) {
    const unsigned below = start > cell ? start - cell : 0;
    const unsigned above = end < cell + cell_bytes ? cell + cell_bytes - end : 0;
    return (0xf << below) & (0xf >> above);
}

// Neighbouring cells mostly share a history, so they are compared and set many at a time.
using CellGroup [[gnu::vector_size(16)]] = Cell;
constexpr size_t group_cells = sizeof(CellGroup) / cell_bytes;

// At least one. Nobody else holds the lock, but the PE's own fast path may change a cell meanwhile.
size_t count_alike(const Cell* cells, size_t most, Cell wanted) {
    size_t count = 1;
    const auto differs = [&](size_t group) {
        return load_bytes<CellGroup>(cells + count + group * group_cells) ^ wanted;
    };
    for (; count + 4 * group_cells <= most; count += 4 * group_cells) {
        const CellGroup differences = differs(0) | differs(1) | differs(2) | differs(3);
        const auto halves = load_bytes<std::array<uint64_t, 2>>(&differences);
        if ((halves[0] | halves[1]) != 0) break;
    }
    while (count < most && cells[count] == wanted) count++;
    return count;
}

void fill_cells(Cell* cells, size_t count, Cell value) {
    size_t done = 0;
    for (; done + group_cells <= count; done += group_cells) store_bytes(cells + done, CellGroup{} + value);
    while (done < count) cells[done++] = value;
}

bool repeats(const Access& later, const Access& earlier) {
    return later.origin == earlier.origin && later.traits == earlier.traits && later.atomicity == earlier.atomicity;
}

bool sorts_before(const Access& a, const Access& b) {
    return std::tuple(a.origin.bits(), a.epoch, a.traits, a.bytes) <
           std::tuple(b.origin.bits(), b.epoch, b.traits, b.bytes);
}

}  // namespace

Shadow::Shadow(const SharedFile& file, int pe, Findings& findings)
    : zone_(file.zone(pe)), cells_(file.cells(pe)), pe_(pe), findings_(findings) {
    zone_.lock.lock();
}

Shadow::~Shadow() { zone_.lock.unlock(); }

void Shadow::record(uint64_t offset, size_t bytes, const Access& access, const Viewpoint& viewpoint) {
    const uint64_t end = offset + bytes;
    for (uint64_t at = round_down(offset, cell_bytes); at < end;) {
        Cell* cell = &cells_[at / cell_bytes];
        const Cell from = *cell;
        const uint8_t touched = bytes_within(at, offset, end);
        Step& step = steps_[(from >> 1) % steps_.size()];
        if (step.from != from || step.bytes != touched) {
            Access part = access;
            part.bytes = touched;
            if (zone_.histories.wants_collection()) collect();
            step = {from, follow(from, part, viewpoint, at), touched};
        }
        const size_t count = touched == 0xf ? count_alike(cell, (end - at) / cell_bytes, from) : 1;
        if (step.to != from) fill_cells(cell, count, step.to);
        at += count * cell_bytes;
    }
}

Cell Shadow::follow(Cell from, Access access, const Viewpoint& viewpoint, uint64_t offset) {
    Vector<Access>& history = findings_.history;
    history.clear();
    bool is_recorded = false;
    for (Access earlier : zone_.histories.at(zone_.pool, from)) {
        const bool is_ordered = viewpoint.follows(earlier);
        if (!is_ordered && conflict(earlier, access)) note_race(earlier, access, offset);
        const bool is_repeated = repeats(access, earlier);
        if (is_repeated && earlier.epoch == access.epoch) {
            is_recorded |=
                (access.bytes & ~earlier.bytes) == 0 && (!access.has(Access::writes) || earlier.site == access.site);
            if (earlier.site == access.site) access.bytes |= std::exchange(earlier.bytes, 0);
        }
        if (is_repeated || ((is_ordered || earlier.has(Access::landed)) && stands_for(access, earlier))) {
            earlier.bytes &= ~access.bytes;
        }
        if (earlier.bytes != 0) history.push_back(earlier);
    }
    if (is_recorded) return from;
    if (history.size() >= longest_history) history.erase(history.begin());
    history.insert(std::upper_bound(history.begin(), history.end(), access, sorts_before), access);
    return zone_.histories.intern(zone_.pool, history);
}

void Shadow::note_race(const Access& earlier, const Access& later, uint64_t offset) {
    Vector<Race>& races = findings_.races;
    const auto is_same = [&](const Race& race) { return race.earlier.site == earlier.site; };
    if (std::any_of(races.begin(), races.end(), is_same)) return;
    races.push_back(
        {earlier, later, pe_, offset + std::countr_zero(static_cast<unsigned>(earlier.bytes & later.bytes))});
}

void Shadow::erase(uint64_t offset, size_t bytes, const Access& access, const Viewpoint& viewpoint) {
    const uint64_t end = round_up(offset + bytes, cell_bytes);
    char* const base = reinterpret_cast<char*>(cells_);
    for_each_used_page(offset, end, [&](uint64_t first, uint64_t last) {
        Cell checked = 0;
        for (uint64_t at = first; at < last; at += cell_bytes) {
            const Cell cell = std::exchange(cells_[at / cell_bytes], 0);
            if (cell == std::exchange(checked, cell)) continue;
            for (const Access& earlier : zone_.histories.at(zone_.pool, cell)) {
                if (conflict(earlier, access) && !viewpoint.follows(earlier)) note_race(earlier, access, at);
            }
        }
    });
    const size_t page = getpagesize();
    const uint64_t first_page = round_up(offset, page);
    if (first_page < round_down(end, page)) madvise(base + first_page, round_down(end, page) - first_page, MADV_REMOVE);
}

void Shadow::land_bulk_writes(uint64_t offset, size_t bytes, FunctionRef<void(unsigned)> visit) {
    for (uint64_t at = round_down(offset, cell_bytes); at < offset + bytes; at += cell_bytes) {
        Cell& cell = cells_[at / cell_bytes];
        Vector<Access>& history = findings_.history;
        history.clear();
        for (Access access : zone_.histories.at(zone_.pool, cell)) {
            if (access.has(Access::bulk) && (access.bytes & bytes_within(at, offset, offset + bytes)) != 0) {
                visit(access.origin.pe());
                access.traits |= Access::landed;
            }
            history.push_back(access);
        }
        if (!history.empty()) cell = zone_.histories.intern(zone_.pool, history);
    }
}

// Reading a page that was never written would give it memory.
size_t Shadow::for_each_used_page(uint64_t start, uint64_t end, FunctionRef<void(uint64_t, uint64_t)> visit) {
    const size_t page = getpagesize();
    std::array<unsigned char, 1024> is_resident{};
    size_t used = 0;
    for (uint64_t chunk = round_down(start, page); chunk < end; chunk += is_resident.size() * page) {
        const size_t bytes = std::min(is_resident.size() * page, end - chunk);
        if (mincore(reinterpret_cast<char*>(cells_) + chunk, bytes, is_resident.data()) != 0) is_resident.fill(1);
        for (uint64_t at = chunk; at < chunk + bytes; at += page) {
            if ((is_resident[(at - chunk) / page] & 1) == 0) continue;
            visit(std::max(at, start), std::min(at + page, end));
            used += page;
        }
    }
    return used;
}

void Shadow::collect() {
    const size_t used =
        for_each_used_page(0, round_up(zone_.end_of_use, cell_bytes), [&](uint64_t first, uint64_t last) {
            Cell marked = 0;
            for (Cell& cell : std::span(cells_ + first / cell_bytes, (last - first) / cell_bytes)) {
                if (cell == marked || cell == 0) continue;
                // Left alone, it would name another history once its slot's generation came round again.
                if (!zone_.histories.mark(cell)) cell = 0;
                marked = cell;
            }
        });
    findings_.has_forgotten |= zone_.histories.sweep(zone_.pool, used);
    steps_ = {};
}

}  // namespace quietus::races
