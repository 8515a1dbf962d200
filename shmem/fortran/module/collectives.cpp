// The module's collectives. A section with gaps goes through a contiguous copy.
#include <optional>
#include <vector>

#include "shmem/call/arguments.h"
#include "shmem/call/staging.h"
#include "shmem/fortran/module/entry.h"

// The race checker's entry for a load or a store. It is null in a program without the checker.
[[gnu::weak, gnu::visibility("default")]] void check_for_races(uintptr_t address, size_t bytes, bool writes,
                                                               const void* caller) asm("quietus_races_access");

namespace quietus::fortran::routines {
namespace {

// The checker sees the C routine use only the copy, so it is told what happens to the program's array.
void show_access(const Cursor& elements, size_t bytes, size_t element_size, bool writes) {
    if (check_for_races == nullptr) return;
    const size_t step = std::min<size_t>(element_size, 16);  // the most that one instruction moves
    for_each_piece(elements, elements, bytes, [&](const Piece& piece) {
        piece.for_each_block([&](const char* block, const char* /*the same*/) {
            for (size_t i = 0; i < piece.block; i += step)
                check_for_races(address_of(block + i), std::min(step, piece.block - i), writes,
                                this_thread.alias.caller);
        });
    });
}

// The part of an argument that a collective uses. The copy of `dest` is written back at the end of the scope.
class Buffer {
public:
    static Buffer dest(const Array& array, size_t units, Count count) { return {array, "dest", units, count, true}; }
    static Buffer source(const Array& array, size_t units, Count count) {
        return {array, "source", units, count, false};
    }
    ~Buffer() {
        if (copy_.empty() || !is_written_) return;
        show_access(Cursor(array_), size_, array_.element_size, true);
        copy_elements(Cursor(array_), Cursor(data()), size_);
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    template <class T = char>
    T* data() {
        return reinterpret_cast<T*>(copy_.empty() ? array_.start : copy_.data());
    }

private:
    Buffer(const Array& array, const char* name, size_t units, Count count, bool is_written)
        : array_(array), size_(check_room(array, name, units, count)), is_written_(is_written) {
        if (size_ == 0) return;
        const bool has_gaps = !array.is_contiguous();
        if (has_gaps || array.may_be_a_copy()) staging_.emplace();
        if (!has_gaps) return;
        if (!is_written) show_access(Cursor(array), size_, array.element_size, false);
        copy_.resize(size_);
        copy_elements(Cursor(data()), Cursor(array), size_);
    }

    const Array& array_;
    size_t size_;
    bool is_written_;
    std::vector<char> copy_;
    std::optional<Staging> staging_;
};

// An invalid team has none, and the C routine then says what is wrong with it.
struct Members {
    explicit Members(shmem_team_t handle) {
        const Team* team = phase() == Phase::running ? Teams::find(handle) : nullptr;
        if (team != nullptr) size = team->group.size(), own = team->group.rank();
    }

    size_t size = 0;
    size_t own = 0;
};

size_t units_of(const Array& dest, const Array& source, Count count, const char* name = "nelems") {
    check_same_length(dest, source, count);
    return not_negative(count.number, name);
}

enum class Among { all, up_to_own, before_own };

// C has no reductions in quadruple precision. So each member collects the others' elements and combines them itself.
template <class T>
int reduce_quadruple(shmem_team_t team, char* dest, const char* source, size_t count, T (*combine)(T, T), Among among) {
    constexpr size_t most_collected = (1 << 20) / sizeof(T);
    const Members members(team);
    const size_t used = among == Among::all ? members.size : members.own + (among == Among::up_to_own ? 1 : 0);
    const size_t step = std::min(count, most_collected / (members.size + 1) + 1);
    std::vector<T> collected(step * members.size);
    const Staging staging;
    size_t first = 0;
    do {
        const size_t part = std::min(step, count - first);
        const int status = pshmem_fcollectmem(team, collected.data(), source + first * sizeof(T), part * sizeof(T));
        if (status != 0) return status;
        for (size_t i = 0; i < part; i++) {
            T result = used != 0 ? collected[i] : T{};
            for (size_t member = 1; member < used; member++) result = combine(result, collected[member * part + i]);
            store_bytes(dest + (first + i) * sizeof(T), result);
        }
        first += part;
    } while (first < count);
    show_access(Cursor(dest), count * sizeof(T), sizeof(T), true);
    return 0;
}

}  // namespace

int broadcast(shmem_team_t team, const Array& dest, const Array& source, Count count, int root) {
    const size_t units = units_of(dest, source, count);
    const bool is_root = Members(team).own == static_cast<size_t>(root);
    Buffer from = Buffer::source(source, is_root ? units : 0, count);
    Buffer to = Buffer::dest(dest, units, count);
    return pshmem_broadcastmem(team, to.data(), from.data(), units * count.unit(dest), root);
}

// Only the sum of all counts tells whether `dest` is large enough.
int collect(shmem_team_t team, const Array& dest, const Array& source, Count count) {
    const size_t units = units_of(dest, source, count);
    Buffer from = Buffer::source(source, units, count);
    size_t total = 0;
    if (const Staging staging; pshmem_size_sum_reduce(team, &total, &units, 1) != 0) return 1;
    Buffer to = Buffer::dest(dest, total, count);
    return pshmem_collectmem(team, to.data(), from.data(), units * count.unit(dest));
}

int fcollect(shmem_team_t team, const Array& dest, const Array& source, Count count) {
    const size_t units = units_of(dest, source, count);
    Buffer from = Buffer::source(source, units, count);
    Buffer to = Buffer::dest(dest, times(units, Members(team).size), count);
    return pshmem_fcollectmem(team, to.data(), from.data(), units * count.unit(dest));
}

int alltoall(shmem_team_t team, const Array& dest, const Array& source, Count count) {
    const size_t units = units_of(dest, source, count);
    const size_t total = times(units, Members(team).size);
    Buffer from = Buffer::source(source, total, count);
    Buffer to = Buffer::dest(dest, total, count);
    return pshmem_alltoallmem(team, to.data(), from.data(), units * count.unit(dest));
}

// The strides make sections of the two arrays, for elements of any size.
int alltoalls(shmem_team_t team, const Array& dest, const Array& source, int64_t dst, int64_t sst, Count count) {
    const size_t total = times(units_of(dest, source, count), Members(team).size);
    Buffer from = Buffer::source(source, span_of_blocks(1, total, sst, "sst"), count);
    Buffer to = Buffer::dest(dest, span_of_blocks(1, total, dst, "dst"), count);
    const auto section = [&](Buffer& buffer, int64_t stride) {
        const size_t unit = count.unit(dest);
        Array array{buffer.data(), 0, unit, dest.version, 1, dest.type, dest.attribute, unit, {}};
        array.dimensions[0] = {stride, 1, static_cast<ptrdiff_t>(total)};
        return array;
    };
    return alltoall(team, section(to, dst), section(from, sst), elements(count.number));
}

// The interfaces admit only the types that a reduction's rows name. A LOGICAL counts as an integer.
#define REDUCTION_ON(NAME, CLASS, TYPENAME, TYPE)                  \
    if (type == Array::CLASS && dest.element_size == sizeof(TYPE)) \
        return pshmem_##TYPENAME##_##NAME(team, to.data<TYPE>(), from.data<TYPE>(), units);
#define ON_INTEGERS(NAME)                        \
    REDUCTION_ON(NAME, integer, int8, Integer1)  \
    REDUCTION_ON(NAME, integer, int16, Integer2) \
    REDUCTION_ON(NAME, integer, int32, Integer4) \
    REDUCTION_ON(NAME, integer, int64, Integer8)
#define ON_ORDERED(NAME, COMBINE, AMONG)    \
    ON_INTEGERS(NAME)                       \
    REDUCTION_ON(NAME, real, float, Real4)  \
    REDUCTION_ON(NAME, real, double, Real8) \
    if (type == Array::real)                \
        return reduce_quadruple<Real16>(team, to.data(), from.data(), units, COMBINE, Among::AMONG);
#define ON_NUMBERS(NAME, COMBINE, AMONG)            \
    ON_ORDERED(NAME, COMBINE, AMONG)                \
    REDUCTION_ON(NAME, complex, complexf, Complex4) \
    REDUCTION_ON(NAME, complex, complexd, Complex8) \
    if (type == Array::complex)                     \
        return reduce_quadruple<Complex16>(team, to.data(), from.data(), units, COMBINE, Among::AMONG);

#define TEAM_REDUCTION(NAME, ROWS, ...)                                                            \
    int NAME(shmem_team_t team, const Array& dest, const Array& source, Count count) {             \
        const size_t units = units_of(dest, source, count, "nreduce");                             \
        const Array::Type type = dest.type == Array::logical ? Array::integer : dest.type;         \
        Buffer from = Buffer::source(source, units, count);                                        \
        Buffer to = Buffer::dest(dest, units, count);                                              \
        ROWS(NAME __VA_OPT__(, ) __VA_ARGS__)                                                      \
        fail("the compiler describes dest in a way that the library does not know; use gfortran"); \
    }

TEAM_REDUCTION(and_reduce, ON_INTEGERS)
TEAM_REDUCTION(or_reduce, ON_INTEGERS)
TEAM_REDUCTION(xor_reduce, ON_INTEGERS)
TEAM_REDUCTION(max_reduce, ON_ORDERED, max, all)
TEAM_REDUCTION(min_reduce, ON_ORDERED, min, all)
TEAM_REDUCTION(sum_reduce, ON_NUMBERS, sum, all)
TEAM_REDUCTION(prod_reduce, ON_NUMBERS, prod, all)
TEAM_REDUCTION(sum_inscan, ON_NUMBERS, sum, up_to_own)
TEAM_REDUCTION(sum_exscan, ON_NUMBERS, sum, before_own)

}  // namespace quietus::fortran::routines
