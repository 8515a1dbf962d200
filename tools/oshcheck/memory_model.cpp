// Transfers, their order, atomics and locks.
#include <algorithm>
#include <cstring>
#include <vector>

#include "tools/oshcheck/round.h"

namespace quietus::oshcheck {
namespace {

constexpr size_t largest_ordered = mebibyte / sizeof(uint64_t);

// Symmetric.
uint64_t flag;
long lock;
struct {
    uint64_t tickets, sum, swapped, bits, guarded;
    uint32_t narrow;
} counters;
uint64_t ticket_sum;

// Small puts go in a stream, and so take another way than a lone one does.
void put_source(const Round& round, size_t words, int pe) {
    const size_t piece =
        round.turn / std::bit_width(largest_ordered) % 2 == 0 ? words : std::max<size_t>(words / 64, 1);
    for (size_t at = 0; at < words; at += piece)
        shmem_putmem_nbi(round.dest + at, round.source + at, piece * sizeof(uint64_t), pe);
}

void await_flag(const Round& round) { shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round.number); }

}  // namespace

long put_before_fence(const Round& round) {
    const size_t words = round.count(largest_ordered);
    round.fill_source(words);
    put_source(round, words, round.neighbour(1));
    shmem_fence();
    if (mix(round.number, 1) % 2 == 0) {
        shmem_uint64_atomic_set(&flag, round.number, round.neighbour(1));
    } else {
        shmem_uint64_p(&flag, round.number, round.neighbour(1));
    }
    await_flag(round);
    return round.count_wrong(round.dest, words, round.neighbour(-1));
}

long put_with_signal(const Round& round) {
    const size_t words = round.count(largest_ordered);
    round.fill_source(words);
    const auto put = mix(round.number, 1) % 2 == 0 ? shmem_uint64_put_signal : shmem_uint64_put_signal_nbi;
    put(round.dest, round.source, words, &flag, round.number, SHMEM_SIGNAL_SET, round.neighbour(1));
    shmem_signal_wait_until(&flag, SHMEM_CMP_EQ, round.number);
    return round.count_wrong(round.dest, words, round.neighbour(-1));
}

// Each PE writes to the next and tells the one after, which reads it from there.
long quiet_seen_by_third(const Round& round) {
    const size_t words = round.count(largest_ordered);
    round.fill_source(words);
    put_source(round, words, round.neighbour(1));
    shmem_quiet();
    shmem_uint64_atomic_set(&flag, round.number, round.neighbour(2));
    await_flag(round);
    std::vector<uint64_t> seen(words);
    seen.back() = shmem_uint64_g(round.dest + words - 1, round.neighbour(-1));
    shmem_uint64_get(seen.data(), round.dest, words - 1, round.neighbour(-1));
    return round.count_wrong(seen.data(), words, round.neighbour(-2));
}

// The owner and its neighbours take part, so a CPU's atomics meet those from the network.
long atomics_from_all_sides(const Round& round) {
    const uint64_t each = std::max(256 / round.pes, 1);
    const uint64_t total = each * round.pes;
    const auto owner = static_cast<int>(round.turn % round.pes);
    counters = {};
    ticket_sum = 0;
    shmem_barrier_all();
    for (uint64_t i = 0; i < each; i++) {
        ticket_sum += shmem_uint64_atomic_fetch_add(&counters.tickets, 1, owner);
        shmem_uint64_atomic_add(&counters.sum, 3, owner);
        shmem_uint32_atomic_inc(&counters.narrow, owner);
        shmem_uint64_atomic_fetch_xor(&counters.bits, round.value(round.me, i), owner);
    }
    const bool has_won = shmem_uint64_atomic_compare_swap(&counters.swapped, 0, round.me + 1, owner) == 0;
    shmem_barrier_all();
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &ticket_sum, &ticket_sum, 1);
    const bool is_winner = shmem_uint64_atomic_fetch(&counters.swapped, owner) == static_cast<uint64_t>(round.me) + 1;
    long wrong = has_won != is_winner ? 1 : 0;
    if (round.me != owner) return wrong;
    uint64_t bits = 0;
    for (uint64_t i = 0; i < total; i++) bits ^= round.value(static_cast<int>(i / each), i % each);
    for (const bool is_right : {counters.tickets == total, ticket_sum == total * (total - 1) / 2,
                                counters.sum == 3 * total, counters.narrow == total, counters.bits == bits}) {
        wrong += is_right ? 0 : 1;
    }
    return wrong;
}

long updates_under_lock(const Round& round) {
    const auto owner = static_cast<int>(round.turn % round.pes);
    counters.guarded = 0;
    shmem_barrier_all();
    shmem_set_lock(&lock);
    shmem_uint64_p(&counters.guarded, shmem_uint64_g(&counters.guarded, owner) + 1, owner);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    return round.me == owner && counters.guarded != static_cast<uint64_t>(round.pes) ? 1 : 0;
}

// A power of two bytes, one less and one more, at an odd address. The bytes on either side must stay as they are.
long every_size(const Round& round) {
    constexpr size_t margin = 11;
    const size_t bytes = round.count(buffer_words * sizeof(uint64_t) / 2) + round.number % 3 - 1;
    const size_t words = (bytes + 2 * margin) / sizeof(uint64_t) + 1;
    auto* dest = reinterpret_cast<char*>(round.dest);
    round.fill_source(words);
    std::fill_n(round.dest, words, 0);
    shmem_barrier_all();
    shmem_putmem(dest + margin, round.source, bytes, round.neighbour(1));
    std::vector<uint64_t> fetched(words);
    shmem_getmem(reinterpret_cast<char*>(fetched.data()) + margin, round.source, bytes, round.neighbour(-1));
    std::vector<uint64_t> strided(std::min<size_t>(words / 2, 256));
    shmem_uint64_iget(strided.data(), round.source, 1, 2, strided.size(), round.neighbour(-1));
    shmem_barrier_all();

    std::vector<uint64_t> theirs(words);
    for (size_t index = 0; index < words; index++) theirs[index] = round.value(round.neighbour(-1), index);
    std::vector<uint64_t> expected(words);
    std::memcpy(reinterpret_cast<char*>(expected.data()) + margin, theirs.data(), bytes);
    long wrong = 0;
    for (size_t index = 0; index < words; index++)
        wrong += (round.dest[index] != expected[index] ? 1 : 0) + (fetched[index] != expected[index] ? 1 : 0);
    for (size_t index = 0; index < strided.size(); index++) wrong += strided[index] != theirs[2 * index] ? 1 : 0;
    return wrong;
}

}  // namespace quietus::oshcheck
