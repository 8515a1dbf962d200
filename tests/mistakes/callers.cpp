// Mistakes that are made through a wrapper, a lambda and the standard library. The marks name the lines of a message.
#include <shmemx.h>

#include <algorithm>
#include <array>
#include <string>

#include "check.h"

template <class T>
struct Array {
    explicit Array(size_t n) : data(static_cast<T*>(shmem_calloc(n, sizeof(T)))) {}  // allocate
    [[gnu::noinline]] void put(size_t i) const {
        shmem_p(data + i, T{1}, 0);  // put
        asm volatile("");
    }
    void await() const { shmem_wait_until(data, SHMEM_CMP_EQ, T{42}); }  // await
    T* data;
};

[[gnu::noinline]] static void recurse(const Array<long>& array, int depth) {  // NOLINT(misc-no-recursion)
    depth == 0 ? array.put(8) : recurse(array, depth - 1);                    // recurse
    asm volatile("");
}

static void in_iteration(size_t i, void* array) {
    static_cast<Array<long>*>(array)->put(shmem_long_g(static_cast<Array<long>*>(array)->data, 0) + 7 + i);  // body
    asm volatile("");
}

int main(int /*argc*/, char** argv) {
    shmem_init();
    check_pe_count();
    const std::string mistake = argv[1];
    const Array<long> array(8);  // construct
    const std::array<size_t, 2> indices{1, mistake.size() + 1};
    const auto put = [&](size_t i) {
        array.put(i);  // lambda
        asm volatile("");
    };
    long* volatile nowhere = nullptr;
    if (mistake == "overrun") std::for_each(indices.begin(), indices.end(), put);     // overrun
    if (mistake == "crash") std::fill_n(static_cast<long*>(nowhere), indices[1], 7);  // crash
    if (mistake == "deadlock") array.await();                                         // deadlock
    if (mistake == "recursion") recurse(array, 100);                                  // recursion
    if (mistake == "iteration") {
        // A stack of the library's is small, and the frames below the body are the library's.
        shmemx_forall(2, in_iteration, const_cast<Array<long>*>(&array));
    }
    shmem_finalize();
    return 0;
}
