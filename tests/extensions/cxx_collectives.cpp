// shmemx::reduce and shmemx::exchange, on the world and on teams whose order differs from the hosts'.
#include <shmemx.hpp>

#include <array>
#include <functional>
#include <list>
#include <sstream>
#include <string>
#if __cplusplus >= 202002L
#include <span>
#endif

#include "check.h"

namespace {

// x -> scale * x + shift. Composing these is associative, and does not commute.
template <size_t alignment, size_t padding = 1>
struct alignas(alignment) Map {
    Map(int rank, size_t i) : scale(2 * static_cast<unsigned>(rank) + 3), shift(static_cast<unsigned>(i) * 7 + 1) {}
    bool operator==(const Map& other) const { return scale == other.scale && shift == other.shift; }

    static Map then(const Map& a, const Map& b) {
        CHECK(reinterpret_cast<uintptr_t>(&a) % alignment == 0 && reinterpret_cast<uintptr_t>(&b) % alignment == 0);
        Map both = a;
        both.scale *= b.scale, both.shift = a.shift * b.scale + b.shift;
        return both;
    }
    static Map of_all(int members, size_t i) {
        Map all(0, i);
        for (int rank = 1; rank < members; rank++) all = then(all, Map(rank, i));
        return all;
    }

    unsigned scale, shift;
    char unused[padding] = {};
};

template <class T>
void reduce_in_order(shmem_team_t team, size_t count) {
    const int rank = shmem_team_my_pe(team), members = shmem_team_n_pes(team);
    std::vector<T> own, expected;
    for (size_t i = 0; i < count; i++) own.emplace_back(rank, i), expected.push_back(T::of_all(members, i));
    CHECK(shmemx::reduce(team, own, T::then) == expected);
    std::vector<T> dest(count, T(0, 0));
    shmemx::reduce(team, dest.data(), own.data(), count, T::then);
    CHECK(dest == expected && (count == 0 || own.back() == T(rank, count - 1)));
}

void reduce_each_form(shmem_team_t team) {
    const int rank = shmem_team_my_pe(team), members = shmem_team_n_pes(team);
    CHECK(shmemx::reduce(team, Map<4>(rank, 5), Map<4>::then) == Map<4>::of_all(members, 5));
    CHECK(shmemx::reduce(team, short{1}, std::plus<>()) == members);
    CHECK(shmemx::reduce(team, rank == 0, std::logical_or<>()));

    using Pair = std::array<int, 2>;
    CHECK(shmemx::reduce(team, Pair{1, 2}, std::plus<>()) == Pair{members, 2 * members});
    const auto larger = [](auto a, auto b) { return a - b < 0 ? b : a; };
    CHECK(shmemx::reduce(team, Pair{rank, -rank}, larger) == Pair{members - 1, 0});
    const auto ends = [](const Pair& a, const Pair& b) { return Pair{a[0], b[1]}; };
    CHECK(shmemx::reduce(team, Pair{rank, rank}, ends) == Pair{0, members - 1});
    const int plain[2] = {1, 2};
    const std::vector<int> sums{members, 2 * members};
    CHECK(shmemx::reduce(team, plain, std::plus<>()) == sums);
    CHECK(shmemx::reduce(team, std::list<int>{1, 2}, std::plus<>()) == sums);
    CHECK(shmemx::reduce(team, std::vector<bool>{rank == 0, false}, std::logical_or<>()) == std::vector{true, false});
    const auto add = [](auto a, auto b) { return a + b; };
    CHECK(shmemx::reduce(team, std::initializer_list<int>{1, 2}, add) == sums);
#if __cplusplus >= 202002L
    CHECK(shmemx::reduce(team, std::span(plain), add) == sums);
#ifndef __clang__  // whose version 14 cannot compile the views of GCC's library
    CHECK(shmemx::reduce(team, std::views::iota(1, 3), add) == sums);
    std::istringstream text("1 2");
    CHECK(shmemx::reduce(team, std::views::istream<int>(text), add) == sums);
#endif
#endif
}

// Only the last element makes it throw, which in a long array only one member sees.
void reduce_with_an_exception(shmem_team_t team, size_t count) {
    std::vector<long> own(count, 1);
    own.back() = -1;
    int own_errors = 0, any_errors = 0;
    try {
        shmemx::reduce(team, own, [](long a, long b) { return b < 0 ? throw std::domain_error("negative") : a + b; });
    } catch (const std::domain_error&) {
        own_errors = any_errors = 1;
    } catch (const std::runtime_error&) {
        any_errors = 1;
    }
    CHECK(any_errors == (shmem_team_n_pes(team) > 1));
    CHECK((shmemx::reduce(team, own_errors, std::plus<>()) != 0) == (any_errors != 0));
}

template <class T>
void exchange_uneven_parts(shmem_team_t team, size_t unit) {
    const int rank = shmem_team_my_pe(team), members = shmem_team_n_pes(team);
    const auto count = [&](int from, int to) { return unit * static_cast<size_t>((from + 2 * to + 1) % 3); };
    std::vector<std::vector<T>> parts;
    std::vector<T> expected;
    std::vector<size_t> counts, received;
    for (int other = 0; other < members; other++) {
        parts.emplace_back();
        for (size_t i = 0; i < count(rank, other); i++) parts.back().emplace_back(rank * members + other, i);
        for (size_t i = 0; i < count(other, rank); i++) expected.emplace_back(other * members + rank, i);
        counts.push_back(count(other, rank));
    }
    CHECK(shmemx::exchange(team, parts, &received) == expected && received == counts);
}

// Its iterator holds one word at a time.
struct Words {
    std::istringstream text;
    std::istream_iterator<std::string> begin() { return text; }
    static std::istream_iterator<std::string> end() { return {}; }
};

void exchange_each_form(shmem_team_t team) {
    const int rank = shmem_team_my_pe(team);
    const size_t members = static_cast<size_t>(shmem_team_n_pes(team));
    std::vector<int> ranks;
    while (ranks.size() < members) ranks.push_back(static_cast<int>(ranks.size()));
    CHECK(shmemx::exchange(team, std::list<std::list<int>>(members, {rank})) == ranks);
    CHECK(shmemx::exchange(team, std::vector<std::string>(members, "ab")).size() == 2 * members);
    CHECK(shmemx::exchange(team, std::vector<std::vector<bool>>(members, {true})) == std::vector<bool>(members, true));
    std::string letters;
    for (const int other : ranks) letters += {static_cast<char>('a' + other), ' '};
    const std::vector<char> own_letters(members, static_cast<char>('a' + rank));
    CHECK(shmemx::exchange(team, Words{std::istringstream(letters)}) == own_letters);
#if __cplusplus >= 202002L
    CHECK(shmemx::exchange(team, std::vector(members, std::span(&rank, 1))) == ranks);
#ifndef __clang__
    std::istringstream text(letters);
    CHECK(shmemx::exchange(team, std::views::istream<std::string>(text)) == own_letters);
    const auto part_for = [&](int) { return std::vector{rank}; };
    CHECK(shmemx::exchange(team, ranks | std::views::transform(part_for)) == ranks);
    const auto only = [&](int) { return ranks | std::views::filter([&](int each) { return each == rank; }); };
    CHECK(shmemx::exchange(team, ranks | std::views::transform(only)) == ranks);
#endif
#endif
}

bool has_memory = true;

// Making one stands in for an allocation that fails.
struct Scarce {
    Scarce() { has_memory ? void() : throw std::bad_alloc(); }
    char byte = 0;
};

void exchange_without_memory(shmem_team_t team) {
    const std::vector<std::vector<Scarce>> parts(static_cast<size_t>(shmem_team_n_pes(team)), {Scarce()});
    has_memory = shmem_team_my_pe(team) != 0;
    try {
        shmemx::exchange(team, parts);
    } catch (const std::bad_alloc&) {
        has_memory = true;
        return;
    }
    CHECK(false);
}

void try_team(int start, int stride, int size) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &team) == 0);
    if (team == SHMEM_TEAM_INVALID) return;
    for (const size_t count : {0U, 1U, 1000U, 6001U, 200003U}) reduce_in_order<Map<4>>(team, count);
    for (const size_t count : {1U, 100U}) reduce_in_order<Map<1024>>(team, count);
    reduce_in_order<Map<4, 70000>>(team, 2);
    reduce_each_form(team);
    for (const size_t count : {1U, 400000U}) reduce_with_an_exception(team, count);
    for (const size_t unit : {0U, 1U, 50000U}) exchange_uneven_parts<Map<4>>(team, unit);
    exchange_uneven_parts<Map<1024>>(team, 3);
    exchange_each_form(team);
    exchange_without_memory(team);
    shmem_team_destroy(team);
}

}  // namespace

int main() {
    const shmemx::session job;
    check_pe_count();
    const int npes = shmem_n_pes();
    try_team(0, 1, npes);
    try_team(npes - 1, -2, (npes + 1) / 2);

    shmemx::array<long> sums(30000);
    for (long& sum : sums) sum = 1;
    shmemx::reduce(SHMEM_TEAM_WORLD, sums.data(), sums.data(), sums.size(), std::plus<>());
    CHECK(shmemx::reduce(SHMEM_TEAM_WORLD, sums, std::plus<>()) == std::vector<long>(sums.size(), npes * npes));
}
