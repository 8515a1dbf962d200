// The module's waits and tests on arrays.
#include <vector>

#include "shmem/fortran/module/entry.h"

namespace quietus::fortran::routines {
namespace {

// A call's arguments as C takes them.
template <class T>
class Watched {
public:
    Watched(const Array& variables, Count number, const Array* excluded)
        : ivars(reinterpret_cast<T*>(variables.start)), nelems(not_negative(number.number, "nelems")) {
        if (check_room(variables, "ivars", nelems, number) != 0 && !variables.is_contiguous())
            fail("ivars is a section with gaps; pass the whole array, and leave elements out with status");
        if (excluded == nullptr) return;
        check_room(*excluded, "status", nelems, number);
        status_.resize(nelems);
        for (size_t i = 0; i < nelems; i++) status_[i] = excluded->integer_at(i) != 0;
    }

    const int* status() const { return status_.empty() ? nullptr : status_.data(); }

    T wanted(int64_t value) const { return sizeof(T) == sizeof(int) ? narrow(value, "cmp_value") : value; }
    const T* wanted(const Array& values) {
        check_room(values, "cmp_values", nelems, elements(0));
        values_.resize(nelems);
        for (size_t i = 0; i < nelems; i++) values_[i] = values.integer_at(i);
        return values_.data();
    }

    size_t* room_for(const Array& indices) {
        check_room(indices, "indices", nelems, elements(0));
        found_.resize(nelems);
        return found_.data();
    }
    int hand_over(size_t found, const Array& indices) const {
        for (size_t i = 0; i < found; i++) indices.set_integer(i, static_cast<int64_t>(found_[i]) + 1);
        return static_cast<int>(found);
    }

    T* const ivars;
    const size_t nelems;

private:
    std::vector<int> status_;
    std::vector<T> values_;
    std::vector<size_t> found_;
};

// C's SIZE_MAX for none becomes 0.
int counted_from_one(size_t index) { return static_cast<int>(index + 1); }

}  // namespace

// RESULT is applied to the call of the C routine. The last arguments are those that follow `nelems` there.
#define WATCH_WITH(TYPENAME, NAME, RESULT, ...)                                                                    \
    {                                                                                                              \
        Watched<TYPENAME##_t> watched(ivars, count, status);                                                       \
        return RESULT(pshmem_##TYPENAME##_##NAME(watched.ivars, watched.nelems, __VA_ARGS__ watched.status(), cmp, \
                                                 watched.wanted(wanted)));                                         \
    }
#define WATCH_EITHER_KIND(...)                                                \
    if (ivars.element_size == sizeof(int32_t)) WATCH_WITH(int32, __VA_ARGS__) \
    WATCH_WITH(int64, __VA_ARGS__)

#define WATCH(NAME, WANTED, RESULT)                                                          \
    int NAME(const Array& ivars, Count count, const Array* status, int cmp, WANTED wanted) { \
        WATCH_EITHER_KIND(NAME, RESULT, )                                                    \
    }
#define WATCH_SOME(NAME, WANTED)                                                                                   \
    int NAME(const Array& ivars, Count count, const Array* indices, const Array* status, int cmp, WANTED wanted) { \
        WATCH_EITHER_KIND(NAME, HANDED_OVER, watched.room_for(*indices), )                                         \
    }
#define NO_RESULT(CALL) CALL, 0
#define SAME_RESULT(CALL) CALL
#define HANDED_OVER(CALL) watched.hand_over(CALL, *indices)

#define WATCHES(SUFFIX, WANTED)                             \
    WATCH(wait_until_all##SUFFIX, WANTED, NO_RESULT)        \
    WATCH(test_all##SUFFIX, WANTED, SAME_RESULT)            \
    WATCH(wait_until_any##SUFFIX, WANTED, counted_from_one) \
    WATCH(test_any##SUFFIX, WANTED, counted_from_one)       \
    WATCH_SOME(wait_until_some##SUFFIX, WANTED)             \
    WATCH_SOME(test_some##SUFFIX, WANTED)

WATCHES(, int64_t)
WATCHES(_vector, const Array&)

}  // namespace quietus::fortran::routines
