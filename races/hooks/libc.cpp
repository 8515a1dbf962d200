// The C library's routines that touch the program's memory, or share it between processes. The linker's --wrap
// sends the program's own calls here, and no library's. The build takes its list from the symbols defined here.
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cstdlib>
#include <cstring>

#include "races/hooks/accesses.h"
#include "races/hooks/reuse.h"
#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

class LibcCall {
public:
    LibcCall(const char* name, uintptr_t caller) : name_(name), caller_(caller) {}
    void reads(const void* start, size_t bytes) const { check_range(start, bytes, false, name_, caller_); }
    void writes(const void* start, size_t bytes) const { check_range(start, bytes, true, name_, caller_); }
    void copies(const void* to, const void* from, size_t bytes) const { reads(from, bytes), writes(to, bytes); }
    // Only as far as the first difference, or for strings their end.
    void compares(const void* one, const void* other, size_t most, bool are_strings) const {
        const auto* a = static_cast<const char*>(one);
        const auto* b = static_cast<const char*>(other);
        size_t bytes = 0;
        while (bytes < most && (bytes++, a[bytes - 1] == b[bytes - 1]) && !(are_strings && a[bytes - 1] == 0)) continue;
        reads(one, bytes), reads(other, bytes);
    }

private:
    const char* name_;
    uintptr_t caller_;
};

size_t string_bytes(const char* text, size_t most = SIZE_MAX / 2) { return std::min(strnlen(text, most) + 1, most); }

void share_if(bool is_shared) {
    if (!is_shared || is_inside) return;
    Checker::note_unseen_order("memory that the program shares by itself");
    if (const Entry thread; thread) thread->publish_clock();
}

}  // namespace

#define WRAP(RESULT, NAME, PARAMETERS, ...)                  \
    EXPORTED RESULT __wrap_##NAME PARAMETERS {               \
        [[maybe_unused]] const LibcCall call(#NAME, CALLER); \
        __VA_ARGS__;                                         \
    }
#define COPY(NAME) \
    WRAP(void*, NAME, (void* to, const void* from, size_t n), call.copies(to, from, n); return NAME(to, from, n))
#define STRING_COPY(NAME) \
    WRAP(char*, NAME, (char* to, const char* from), call.copies(to, from, string_bytes(from)); return NAME(to, from))

// clang-format off
COPY(memcpy)
COPY(memmove)
COPY(mempcpy)
STRING_COPY(strcpy)
STRING_COPY(stpcpy)
WRAP(void, bcopy, (const void* from, void* to, size_t n), call.copies(to, from, n); memmove(to, from, n))
WRAP(void*, memset, (void* to, int byte, size_t n), call.writes(to, n); return memset(to, byte, n))
WRAP(void, bzero, (void* to, size_t n), call.writes(to, n); memset(to, 0, n))
WRAP(int, memcmp, (const void* a, const void* b, size_t n), call.compares(a, b, n, false); return memcmp(a, b, n))
WRAP(int, bcmp, (const void* a, const void* b, size_t n), call.compares(a, b, n, false); return memcmp(a, b, n))
WRAP(int, strcmp, (const char* a, const char* b), call.compares(a, b, SIZE_MAX, true); return strcmp(a, b))
WRAP(int, strncmp, (const char* a, const char* b, size_t n), call.compares(a, b, n, true); return strncmp(a, b, n))
WRAP(size_t, strlen, (const char* text), call.reads(text, string_bytes(text)); return strlen(text))
WRAP(size_t, strnlen, (const char* text, size_t n), call.reads(text, string_bytes(text, n)); return strnlen(text, n))
WRAP(char*, strncpy, (char* to, const char* from, size_t n),
     call.reads(from, string_bytes(from, n)); call.writes(to, n); return strncpy(to, from, n))
WRAP(char*, strcat, (char* to, const char* from),
     call.copies(to + strlen(to), from, string_bytes(from)); return strcat(to, from))
WRAP(const void*, memchr, (const char* start, int byte, size_t n),
     const auto* found = static_cast<const char*>(memchr(start, byte, n));
     call.reads(start, found == nullptr ? n : found - start + 1); return found)
WRAP(void, qsort, (void* base, size_t n, size_t size, int (*compare)(const void*, const void*)),
     call.writes(base, n > 1 ? n * size : 0); qsort(base, n, size, compare))
WRAP(void, free, (void* block), call.writes(block, 1); free(block))

WRAP(void*, mmap, (void* at, size_t n, int protection, int flags, int fd, off_t offset),
     share_if((flags & MAP_SHARED) != 0 && (protection & PROT_WRITE) != 0 && fd >= 0);
     return mmap(at, n, protection, flags, fd, offset))
WRAP(int, munmap, (void* at, size_t n), forget_memory(at, n); return munmap(at, n))
WRAP(void*, shmat, (int id, const void* at, int flags), share_if(true); return shmat(id, at, flags))
WRAP(sem_t*, sem_open, (const char* name, int flags, mode_t mode, unsigned value),
     share_if(true); return sem_open(name, flags, mode, value))
WRAP(int, sem_init, (sem_t* semaphore, int is_shared, unsigned value),
     share_if(is_shared != 0); return sem_init(semaphore, is_shared, value))
// clang-format on

#define SET_SHARED(KIND)                                                                         \
    WRAP(int, pthread_##KIND##attr_setpshared, (pthread_##KIND##attr_t * attributes, int scope), \
         share_if(scope == PTHREAD_PROCESS_SHARED);                                              \
         return pthread_##KIND##attr_setpshared(attributes, scope))
SET_SHARED(mutex)
SET_SHARED(rwlock)
SET_SHARED(barrier)

// C++'s delete and delete[].
EXPORTED void __wrap__ZdlPvm(void* block, size_t bytes) {
    check_range(block, bytes, true, "delete", CALLER);
    ::operator delete(block);
}
EXPORTED void __wrap__ZdlPv(void* block) { check_range(block, 1, true, "delete", CALLER), ::operator delete(block); }
EXPORTED void __wrap__ZdaPv(void* block) { check_range(block, 1, true, "delete", CALLER), ::operator delete[](block); }

// Clang calls these from version 15 on.
EXPORTED [[gnu::alias("__wrap_memcpy")]] void* __tsan_memcpy(void* to, const void* from, size_t n);
EXPORTED [[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void* to, const void* from, size_t n);
EXPORTED [[gnu::alias("__wrap_memset")]] void* __tsan_memset(void* to, int byte, size_t n);

}  // namespace quietus::races
