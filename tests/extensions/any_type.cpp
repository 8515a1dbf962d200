// Every generic transfer and collective, on types that have no routine of their own. It is C++11.
#include <shmemx.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <vector>

#include "check.h"

namespace {

int me, npes, next, previous;

struct Odd {
    char bytes[3];
};
struct alignas(256) Wide {
    char bytes[256];
};
struct Fixed {
    explicit Fixed(long chosen) : value(chosen) {}
    void operator&() const = delete;
    const long value;
};
enum class Colour : short {};

// Element `index` of PE `pe`'s source is filled with this.
int mark(int pe, size_t index) { return 1 + (31 * pe + static_cast<int>(index)) % 250; }

template <class T>
bool holds(const T& element, int byte) {
    const std::vector<unsigned char> expected(sizeof(T), static_cast<unsigned char>(byte));
    return std::equal(expected.begin(), expected.end(),
                      reinterpret_cast<const unsigned char*>(__builtin_addressof(element)));
}

template <class T>
struct Trial {
    size_t room = 12 * static_cast<size_t>(npes);
    T* dest = static_cast<T*>(shmem_align(alignof(T), room * sizeof(T)));
    T* source = static_cast<T*>(shmem_align(alignof(T), room * sizeof(T)));

    Trial() {
        for (size_t i = 0; i < room; i++) std::memset(static_cast<void*>(source + i), mark(me, i), sizeof(T));
        clear();
    }
    ~Trial() { shmem_free(source), shmem_free(dest); }

    void clear() {
        std::memset(static_cast<void*>(dest), 0, room * sizeof(T));
        shmem_barrier_all();
    }
    void expect(const std::vector<int>& marks) {
        shmem_barrier_all();
        for (size_t i = 0; i < room; i++) CHECK(holds(dest[i], i < marks.size() ? marks[i] : 0));
        clear();
    }
    // -1 stands for an element that is left alone.
    void expect_from(int pe, std::vector<int> indices) {
        for (int& index : indices) index = index < 0 ? 0 : mark(pe, static_cast<size_t>(index));
        expect(indices);
    }
    void expect_from_each(size_t index, size_t gap = 0) {
        std::vector<int> marks;
        for (int pe = 0; pe < npes; pe++) marks.push_back(mark(pe, index)), marks.insert(marks.end(), gap, 0);
        expect(marks);
    }

    template <class... Context>
    void transfers(Context... ctx) {
        static uint64_t signal;
        shmem_p(ctx..., dest + 1, source[2], next), expect_from(previous, {-1, 2});
        CHECK(holds(shmem_g(ctx..., static_cast<const T*>(source + 3), next), mark(next, 3)));
        shmem_put(ctx..., dest, source, 2, next), expect_from(previous, {0, 1});
        shmem_get(ctx..., dest, source, 2, next), expect_from(next, {0, 1});
        shmem_put_nbi(ctx..., dest, source, 2, next), expect_from(previous, {0, 1});
        shmem_get_nbi(ctx..., dest, source, 2, next), expect_from(next, {0, 1});
        shmem_put_signal(ctx..., dest, source, 2, &signal, 1, SHMEM_SIGNAL_ADD, next), expect_from(previous, {0, 1});
        shmem_put_signal_nbi(ctx..., dest, source, 1, &signal, 2, SHMEM_SIGNAL_ADD, next), expect_from(previous, {0});
        CHECK(shmem_signal_fetch(&signal) == 3);
        shmem_iput(ctx..., dest, source, 2, 3, 2, next), expect_from(previous, {0, -1, 3});
        shmem_iget(ctx..., dest, source, 2, 3, 2, next), expect_from(next, {0, -1, 3});
        shmem_ibput(ctx..., dest, source, 3, 4, 2, 2, next), expect_from(previous, {0, 1, -1, 4, 5});
        shmem_ibget(ctx..., dest, source, 3, 4, 2, 2, next), expect_from(next, {0, 1, -1, 4, 5});
        shmem_put(ctx..., dest, source, 0, next), expect({});
    }

    void collectives() {
        shmem_team_t all = SHMEM_TEAM_WORLD;
        const size_t own = static_cast<size_t>(me);
        CHECK(shmem_broadcast(all, dest, source, 2, npes - 1) == 0), expect_from(npes - 1, {0, 1});
        CHECK(shmem_collect(all, dest, source, me == 0 ? 3 : 0) == 0), expect_from(0, {0, 1, 2});
        CHECK(shmem_fcollect(all, dest, source, 1) == 0), expect_from_each(0);
        CHECK(shmem_alltoall(all, dest, source, 1) == 0), expect_from_each(own);
        CHECK(shmem_alltoalls(all, dest, source, 2, 3, 1) == 0), expect_from_each(3 * own, 1);

        shmemx_req_h request;
        shmemx_broadcast_nb(all, dest, source, 2, 0, &request), shmemx_req_wait(&request), expect_from(0, {0, 1});
        shmemx_fcollect_nb(all, dest, source, 1, &request), shmemx_req_wait(&request), expect_from_each(0);
        shmemx_alltoall_nb(all, dest, source, 1, &request), shmemx_req_wait(&request), expect_from_each(own);
        const std::vector<size_t> ones(static_cast<size_t>(npes), 1);
        std::vector<size_t> received(ones.size());
        CHECK(shmemx_exchange(all, dest, ones.size() - 1, received.data(), source, ones.data()) != 0), expect({});
        CHECK(shmemx_exchange(all, dest, ones.size(), received.data(), source, ones.data()) == 0);
        CHECK(received == ones), expect_from_each(own);
    }
};

template <class T>
void try_type() {
    Trial<T> trial;
    trial.transfers();
    trial.transfers(SHMEM_CTX_DEFAULT);
    trial.collectives();
}

}  // namespace

int main() {
    shmem_init();
    check_pe_count();
    me = shmem_my_pe(), npes = shmem_n_pes();
    next = (me + 1) % npes, previous = (me + npes - 1) % npes;
    try_type<Odd>();
    try_type<Wide>();
    try_type<Fixed>();
    try_type<Colour>();
    try_type<std::complex<double>>();

    static bool flag;
    static Odd braced;
    static int rows[2][3];
    const int own_rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
    shmem_p(&flag, true, next);
    shmem_p(&braced, {{1, 2, 3}}, next);
    shmem_put(rows, own_rows, 2, next);
    shmem_barrier_all();
    CHECK(shmem_g(&flag, next) && braced.bytes[2] == 3 && rows[1][2] == 6);
    shmem_finalize();
}
