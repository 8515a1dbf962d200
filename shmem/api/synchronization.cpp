// Point-to-point synchronization routines.
#include <vector>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "shmem/api/routine.h"
#include "shmem/watch/variable_names.h"

using namespace quietus;
using spml::Switch;

namespace {

template <class T>
bool compare(T value, int cmp, T wanted) {
    // A bit for each comparison that holds, at the comparison's number.
    constexpr unsigned when_less = 1U << SHMEM_CMP_NE | 1U << SHMEM_CMP_LT | 1U << SHMEM_CMP_LE;
    constexpr unsigned when_equal = 1U << SHMEM_CMP_EQ | 1U << SHMEM_CMP_GE | 1U << SHMEM_CMP_LE;
    constexpr unsigned when_greater = 1U << SHMEM_CMP_NE | 1U << SHMEM_CMP_GT | 1U << SHMEM_CMP_GE;
    return ((value == wanted ? when_equal : value < wanted ? when_less : when_greater) >> cmp & 1) != 0;
}

const char* spell(int cmp) {
    constexpr std::array signs = {"", "==", "!=", ">", ">=", "<", "<="};
    static_assert(SHMEM_CMP_EQ == 1 && SHMEM_CMP_NE == 2 && SHMEM_CMP_GT == 3 && SHMEM_CMP_GE == 4 &&
                  SHMEM_CMP_LT == 5);
    return signs[cmp];
}

// Searches start at varying places, so that repeated calls come to report every satisfied element.
size_t next_start(size_t count) {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t calls = 0;
    return count > 1 ? mix(0, calls++) % count : 0;
}

// A call's variables and what they are compared with: one value for all, or with `wanted_step` 1 a value for each.
template <class T>
class Watched {
public:
    [[gnu::always_inline]] Watched(Site site, const T* variables, size_t count, const int* excluded, int cmp,
                                   const T* wanted, size_t wanted_step)
        : call_(site, Call::operation, -1, 0, variables),
          variables_(variables),
          count_(count),
          excluded_(excluded),
          cmp_(cmp),
          wanted_(wanted),
          wanted_step_(wanted_step) {
        if (cmp < SHMEM_CMP_EQ || cmp > SHMEM_CMP_LE)
            fail("%d is not a valid comparison; pass one of the SHMEM_CMP_ constants", cmp);
        if (count != 0) atomic_address(variables, size_of_array(count, sizeof(T)), sizeof(T));
        if (count != 0 && wanted == nullptr) fail_on_null_buffer(count * sizeof(T));
        spml::flush_sources();
    }

    // Returns the value that satisfied the comparison.
    [[gnu::always_inline]] T wait_for(size_t i) const {
        T value;
        const T wanted = wanted_[i * wanted_step_];
        const int cmp = cmp_;
        const T* variable = variables_ + i;
        const auto done = [&] { return compare(value = __atomic_load_n(variable, __ATOMIC_ACQUIRE), cmp, wanted); };
        if (!done()) spml::spin_then_wait(Switch::allowed, done, [&](spml::Stall& stall) { explain(stall, i, false); });
        return value;
    }
    void wait_all() {
        const Copies copies = prepare_to_switch();
        for (size_t i = next_included(0); i < count_; i = next_included(i + 1)) wait_for(i);
    }
    size_t wait_any() {
        const Copies copies = prepare_to_switch();
        const size_t start = next_start(count_);
        size_t found = SIZE_MAX;
        wait_for_one(copies, [&] { return (found = find_any(start)) != SIZE_MAX; });
        return found;
    }
    size_t wait_some(size_t* indices) {
        const Copies copies = prepare_to_switch();
        // Other iterations may be using the same array meanwhile.
        std::vector<size_t> own(this_thread.task != nullptr && indices != nullptr ? count_ : 0);
        size_t found = 0;
        wait_for_one(copies, [&] { return (found = find_some(own.empty() ? indices : own.data())) != 0; });
        if (!own.empty()) std::copy_n(own.begin(), found, indices);
        return found;
    }

    int test_all() const {
        for (size_t i = next_included(0); i < count_; i = next_included(i + 1)) {
            if (!is_satisfied(i)) return spml::yield(Switch::allowed), 0;
        }
        return 1;
    }
    size_t test_any() const {
        const size_t found = find_any(next_start(count_));
        if (found == SIZE_MAX) spml::yield(Switch::allowed);
        return found;
    }
    size_t test_some(size_t* indices) const {
        const size_t found = find_some(indices);
        if (found == 0) spml::yield(Switch::allowed);
        return found;
    }

private:
    struct Copies {
        const int* programs_excluded = nullptr;
        std::vector<int> excluded;
        std::vector<T> wanted;
    };
    // Other iterations may change the arrays that the call was given, so it goes on with copies.
    Copies prepare_to_switch() {
        Copies copies;
        if (this_thread.task == nullptr) return copies;
        copies.programs_excluded = excluded_;
        if (excluded_ != nullptr)
            copies.excluded.assign(excluded_, excluded_ + count_), excluded_ = copies.excluded.data();
        if (wanted_step_ != 0) copies.wanted.assign(wanted_, wanted_ + count_), wanted_ = copies.wanted.data();
        spml::switch_if_forced();
        return copies;
    }

    bool is_included(size_t i) const { return excluded_ == nullptr || excluded_[i] == 0; }
    size_t next_included(size_t i) const {
        while (i < count_ && !is_included(i)) i++;
        return i;
    }
    T load(size_t i) const { return __atomic_load_n(variables_ + i, __ATOMIC_ACQUIRE); }
    bool is_satisfied(size_t i) const { return is_included(i) && compare(load(i), cmp_, wanted_[i * wanted_step_]); }

    size_t find_any(size_t start) const {
        for (size_t turn = 0, i = start; turn < count_; turn++, i = i + 1 < count_ ? i + 1 : 0) {
            if (is_satisfied(i)) return i;
        }
        return SIZE_MAX;
    }
    size_t find_some(size_t* indices) const {
        if (count_ != 0 && indices == nullptr) fail_on_null_buffer(count_ * sizeof *indices);
        size_t found = 0;
        for (size_t i = 0; i < count_; i++) {
            if (is_satisfied(i)) indices[found++] = i;
        }
        return found;
    }
    // Iterations that share one array may each exclude the element that they have taken. If that is all that has
    // happened to it, the wait follows suit. Any other change means that it has been filled for another call.
    void follow_exclusions(const Copies& copies) {
        if (copies.excluded.empty()) return;
        const auto is_kept = [](int before, int now) { return before == 0 || now != 0; };
        const bool only_grew =
            std::equal(copies.excluded.begin(), copies.excluded.end(), copies.programs_excluded, is_kept);
        excluded_ = only_grew ? copies.programs_excluded : copies.excluded.data();
    }
    void wait_for_one(const Copies& copies, FunctionRef<bool()> found) {
        size_t first = next_included(0);
        const auto done = [&] {
            follow_exclusions(copies);
            return found() || (first = next_included(0)) == count_;
        };
        if (first < count_) spml::wait(Switch::allowed, done, [&](spml::Stall& stall) { explain(stall, first, true); });
    }

    [[gnu::cold]] void explain(spml::Stall& stall, size_t i, bool or_another) const {
        const std::string name = variable_name(runtime().fabric.memory(), variables_);
        const std::string element =
            count_ == 1 ? "the variable" : formatted("element %zu of the %zu in the array", i, count_);
        stall.what = formatted("for %s %s%s to be %s %s (it is %s)", element.c_str(), name.c_str(),
                               or_another && count_ > 1 ? ", or another," : "", spell(cmp_),
                               std::to_string(wanted_[i * wanted_step_]).c_str(), std::to_string(load(i)).c_str());
        stall.needs_program = true;
    }

    Call call_;
    const T* variables_;
    size_t count_;
    const int* excluded_;
    int cmp_;
    const T* wanted_;
    size_t wanted_step_;
};

template <class T>
T wait_until(const T* variable, int cmp, T wanted, Site site) {
    const Watched<T> watched(site, variable, 1, nullptr, cmp, &wanted, 0);
    spml::switch_if_forced();
    return watched.wait_for(0);
}

template <class T>
int test(const T* variable, int cmp, T wanted, Site site) {
    return Watched<T>(site, variable, 1, nullptr, cmp, &wanted, 0).test_all();
}

}  // namespace

// The variable arguments are the parameter, if any, that follows `nelems`.
#define ARRAY_FORM(RESULT, NAME, TYPE, METHOD, ...)                                                                   \
    ROUTINE(RESULT, NAME, TYPE* ivars, size_t nelems __VA_OPT__(, ) __VA_ARGS__, const int* status, int cmp,          \
            TYPE cmp_value) {                                                                                         \
        return Watched<TYPE>(HERE, ivars, nelems, status, cmp, &cmp_value, 0).METHOD;                                 \
    }                                                                                                                 \
    ROUTINE(RESULT, NAME##_vector, TYPE* ivars, size_t nelems __VA_OPT__(, ) __VA_ARGS__, const int* status, int cmp, \
            const TYPE* cmp_values) {                                                                                 \
        return Watched<TYPE>(HERE, ivars, nelems, status, cmp, cmp_values, 1).METHOD;                                 \
    }

#define TYPED(TYPENAME, TYPE)                                                                         \
    ROUTINE(void, shmem_##TYPENAME##_wait_until, TYPE* ivar, int cmp, TYPE cmp_value) {               \
        wait_until(ivar, cmp, cmp_value, HERE);                                                       \
    }                                                                                                 \
    ROUTINE(int, shmem_##TYPENAME##_test, TYPE* ivar, int cmp, TYPE cmp_value) {                      \
        return test(ivar, cmp, cmp_value, HERE);                                                      \
    }                                                                                                 \
    ARRAY_FORM(void, shmem_##TYPENAME##_wait_until_all, TYPE, wait_all())                             \
    ARRAY_FORM(size_t, shmem_##TYPENAME##_wait_until_any, TYPE, wait_any())                           \
    ARRAY_FORM(size_t, shmem_##TYPENAME##_wait_until_some, TYPE, wait_some(indices), size_t* indices) \
    ARRAY_FORM(int, shmem_##TYPENAME##_test_all, TYPE, test_all())                                    \
    ARRAY_FORM(size_t, shmem_##TYPENAME##_test_any, TYPE, test_any())                                 \
    ARRAY_FORM(size_t, shmem_##TYPENAME##_test_some, TYPE, test_some(indices), size_t* indices)

#define OLD_WAIT(TYPENAME, TYPE)                                         \
    ROUTINE(void, shmem_##TYPENAME##_wait, TYPE* ivar, TYPE cmp_value) { \
        wait_until(ivar, SHMEM_CMP_NE, cmp_value, HERE);                 \
    }

QUIETUS_SYNC_TYPES(TYPED)
QUIETUS_OLD_WAIT_TYPES(OLD_WAIT)

ROUTINE(void, shmem_wait_until, long* ivar, int cmp, long cmp_value) { wait_until(ivar, cmp, cmp_value, HERE); }
ROUTINE(void, shmem_wait, long* ivar, long cmp_value) { wait_until(ivar, SHMEM_CMP_NE, cmp_value, HERE); }
ROUTINE(uint64_t, shmem_signal_wait_until, uint64_t* sig_addr, int cmp, uint64_t cmp_value) {
    return wait_until(sig_addr, cmp, cmp_value, HERE);
}
