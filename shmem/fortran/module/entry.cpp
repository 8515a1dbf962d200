#include "shmem/fortran/module/entry.h"

namespace quietus::fortran {

// The generated entry points of the specific procedures shmem_signal_set and shmem_signal_add.
extern "C" [[gnu::visibility("default")]] Operator quietus_shmem_signal_set_u64i4i4_, quietus_shmem_signal_add_u64i4i4_;

int number_of(Operator* sig_op) {
    if (sig_op == quietus_shmem_signal_set_u64i4i4_) return SHMEM_SIGNAL_SET;
    if (sig_op == quietus_shmem_signal_add_u64i4i4_) return SHMEM_SIGNAL_ADD;
    fail("sig_op is not a signal operator; pass SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD");
}

void report(int status, Integer4* stat) {
    if (stat != nullptr) {
        *stat = status;
    } else if (status != 0) {
        fail("the call failed, since an argument is not valid or there is no room; pass stat to go on after that");
    }
}

void report(int status, Integer8* stat) { *stat = status; }

void fail_on_range(Site site, int64_t value, const char* name) {
    const Binding binding(site);
    narrow(value, name);
    __builtin_unreachable();
}

void put_value(Site site, shmem_ctx_t ctx, void* dest, const void* value, size_t size, int pe) {
    const Binding binding(site);
    pshmem_ctx_putmem(ctx, dest, value, size, pe);
}

void get_value(Site site, shmem_ctx_t ctx, void* value, const void* source, size_t size, int pe) {
    const Binding binding(site);
    pshmem_ctx_getmem(ctx, value, source, size, pe);
}

void transfer(Site site, routines::Transfer* routine, shmem_ctx_t ctx, const Array& dest, const Array& source,
              int64_t nelems, int pe) {
    const Binding binding(site);
    routine(ctx, dest, source, elements(nelems), pe);
}

#define COMPARISON(SYMBOL, TYPE, OPERATOR) \
    extern "C" [[gnu::visibility("default")]] Logical4 SYMBOL(const TYPE& a, const TYPE& b) { return a OPERATOR b; }

COMPARISON(quietus_same_team_, shmem_team_t, ==)
COMPARISON(quietus_other_team_, shmem_team_t, !=)
COMPARISON(quietus_same_ctx_, shmem_ctx_t, ==)
COMPARISON(quietus_other_ctx_, shmem_ctx_t, !=)

}  // namespace quietus::fortran
