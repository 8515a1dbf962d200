#include "spml/ucx/pinning.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <cstring>

#include "common/ending/failure.h"
#include "common/output/message.h"

namespace quietus::spml {
namespace {

size_t lock_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

}  // namespace

size_t raise_lock_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
    return lock_limit();
}

bool has_lock_limit() { return lock_limit() != SIZE_MAX; }

bool fork_copies_pinned_pages() {
    static const bool copies = [] {
        utsname system{};
        return uname(&system) == 0 && strverscmp(system.release, "5.12") >= 0;
    }();
    return copies;
}

bool fits_lock_limit(size_t bytes) { return !has_lock_limit() || pinned_bytes() + bytes <= lock_limit(); }

void fail_on_lock_limit(size_t bytes, const char* purpose) {
    const size_t need = round_up(pinned_bytes() + bytes, mebibyte);
    fail(
        "the RDMA device cannot pin %s: `ulimit -l` allows %s, and this PE needs at least %s; raise it, best to "
        "unlimited, or set UCX_TLS=tcp,sm,self to do without the device",
        purpose, readable_size(lock_limit()).c_str(), readable_size(need).c_str());
}

}  // namespace quietus::spml
