// The specification's rules for puts, gets, atomics, fences and quiets, as accesses and as order.
#pragma once

#include "races/thread.h"

namespace quietus::races {

enum class Blocking : bool { no, yes };

// One call that is aimed at a PE. All is recorded before the library acts, so whoever sees its effect finds its order.
class Operation {
public:
    // `pe` counts in the world.
    Operation(Thread& thread, SiteId site, unsigned context, int pe);

    void put(const Extent& dest, const Extent& source, Blocking blocking);
    // `set_value` is empty for a signal that adds.
    void put_signal(const Extent& dest, const Extent& source, const Extent& signal, std::optional<uint64_t> set_value,
                    Atomicity atomicity, Blocking blocking);
    void get(const Extent& dest, const Extent& source, Blocking blocking);
    // An atomic that returns nothing, or returns into `result` later.
    void start_atomic(const Extent& word, Atomicity atomicity, bool writes, const Extent& result);
    // An atomic that returns a value: before and after the library's call.
    void begin_fetch(const Extent& word, Atomicity atomicity, bool writes);
    void end_fetch(const Extent& word);

    // The program's own stores to symmetric memory that others may be waiting on.
    void store_flag(Place place, const Extent& extent, Atomicity atomicity);
    void store_to_neighbour(Place place, const Extent& extent);
    void call_handler();

private:
    std::optional<Place> remote(const Extent& extent) const;
    Access under_way(Key origin, uint8_t traits, Atomicity atomicity = {});
    void use_source(const Extent& source, Key origin, Blocking blocking);
    Vector<Tick> deliveries() const;
    void update_word(Place place, const Extent& word, Atomicity atomicity);
    void note_other_update(unsigned lane);
    // Whoever acquires `clock` knows that this operation has arrived, and all that was fenced before it.
    void announce(SharedClock& clock, std::optional<Key> lane);

    Thread& thread_;
    SiteId site_;
    unsigned context_;
    int pe_;
    Key route_;
    Zone& zone_;
};

// A fence, quiet or local completion. It covers what its thread knows of when it begins.
class Ordering {
public:
    enum Kind { fence, quiet, local_completion };

    // A quiet may be narrowed to some `pes`.
    Ordering(Thread& thread, SiteId site, unsigned context, Kind kind, std::span<const int> pes = {});
    bool awaits_fetches() const { return !fetches_.empty(); }
    // After the library's call, when non-blocking fetches have their values.
    void finish();

private:
    Thread& thread_;
    bool retires_buffers_;
    Vector<Tick> covered_;
    Set<Fetch> fetches_;
};

}  // namespace quietus::races
