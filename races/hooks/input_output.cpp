// Files, pipes and sockets can pass order between PEs. These stand in front of the C library for the whole process:
// --wrap would also take a program's own array named send.
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "races/hooks/accesses.h"
#include "races/hooks/allocators.h"
#include "races/next.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

class InputOutput {
public:
    InputOutput(const char* name, uintptr_t caller) : name_(name), caller_(caller), was_inside_(is_inside) {
        is_inside = is_inside || may_be_inside_malloc(caller);
    }
    ~InputOutput() { is_inside = was_inside_; }

    void reads(const void* start, size_t bytes) const { check_range(start, bytes, false, name_, caller_); }

    // All files, pipes and sockets have one clock. The program's output is no way to another PE.
    void sends(int descriptor = -1) const {
        if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) return;
        if (const Entry thread; thread) {
            Board& board = thread->checker().board();
            thread->release(board.input_output, board.pool, thread->site(name_, caller_));
        }
    }
    template <class Result>
    Result receives(Result result) const {
        if (const Entry thread; thread) {
            thread->acquire(thread->checker().board().input_output, thread->checker().board().pool);
        }
        return result;
    }
    ssize_t fills(const void* buffer, ssize_t bytes) const {
        check_range(buffer, std::max<ssize_t>(receives(bytes), 0), true, name_, caller_);
        return bytes;
    }

private:
    const char* name_;
    uintptr_t caller_;
    bool was_inside_;
};

}  // namespace

#define INPUT_OUTPUT(RESULT, NAME, PARAMETERS, ...)                                       \
    EXPORTED RESULT checked_##NAME PARAMETERS asm(#NAME);                                 \
    RESULT checked_##NAME PARAMETERS {                                                    \
        static constinit Next behind(#NAME);                                              \
        auto* const next = reinterpret_cast<decltype(&checked_##NAME)>(behind.address()); \
        const InputOutput call(#NAME, CALLER);                                            \
        __VA_ARGS__;                                                                      \
    }

INPUT_OUTPUT(ssize_t, write, (int fd, const void* from, size_t n), call.reads(from, n); call.sends(fd);
             return next(fd, from, n))
INPUT_OUTPUT(ssize_t, pwrite, (int fd, const void* from, size_t n, off_t at), call.reads(from, n); call.sends(fd);
             return next(fd, from, n, at))
INPUT_OUTPUT(ssize_t, send, (int fd, const void* from, size_t n, int flags), call.reads(from, n); call.sends();
             return next(fd, from, n, flags))
INPUT_OUTPUT(ssize_t, sendto, (int fd, const void* from, size_t n, int flags, const sockaddr* to, socklen_t size),
             call.reads(from, n);
             call.sends(); return next(fd, from, n, flags, to, size))
INPUT_OUTPUT(ssize_t, sendmsg, (int fd, const msghdr* message, int flags), call.sends();
             return next(fd, message, flags))
INPUT_OUTPUT(size_t, fwrite, (const void* from, size_t size, size_t n, FILE* file), call.reads(from, size* n);
             call.sends(fileno(file)); return next(from, size, n, file))
INPUT_OUTPUT(int, fflush, (FILE * file), call.sends(file == nullptr ? STDOUT_FILENO : fileno(file)); return next(file))
INPUT_OUTPUT(int, fclose, (FILE * file), call.sends(); return next(file))
INPUT_OUTPUT(int, close, (int fd), call.sends(); return next(fd))
INPUT_OUTPUT(int, rename, (const char* from, const char* to), call.sends(); return call.receives(next(from, to)))
INPUT_OUTPUT(int, unlink, (const char* path), call.sends(); return call.receives(next(path)))
INPUT_OUTPUT(int, remove, (const char* path), call.sends(); return call.receives(next(path)))
INPUT_OUTPUT(int, mkdir, (const char* path, mode_t mode), call.sends(); return call.receives(next(path, mode)))
INPUT_OUTPUT(int, rmdir, (const char* path), call.sends(); return call.receives(next(path)))
INPUT_OUTPUT(int, flock, (int fd, int operation), call.sends(); return call.receives(next(fd, operation)))
INPUT_OUTPUT(int, lockf, (int fd, int command, off_t n), call.sends(); return call.receives(next(fd, command, n)))
INPUT_OUTPUT(int, open, (const char* path, int flags, mode_t mode), call.sends();
             return call.receives(next(path, flags, mode)))
INPUT_OUTPUT(FILE*, fopen, (const char* path, const char* mode), call.sends(); return call.receives(next(path, mode)))
INPUT_OUTPUT(int, open64, (const char* path, int flags, mode_t mode), call.sends();
             return call.receives(next(path, flags, mode)))
INPUT_OUTPUT(FILE*, fopen64, (const char* path, const char* mode), call.sends(); return call.receives(next(path, mode)))
INPUT_OUTPUT(int, access, (const char* path, int mode), return call.receives(next(path, mode)))
INPUT_OUTPUT(int, stat, (const char* path, struct stat* status), return call.receives(next(path, status)))
INPUT_OUTPUT(ssize_t, read, (int fd, void* to, size_t n), return call.fills(to, next(fd, to, n)))
INPUT_OUTPUT(ssize_t, pread, (int fd, void* to, size_t n, off_t at), return call.fills(to, next(fd, to, n, at)))
INPUT_OUTPUT(ssize_t, recv, (int fd, void* to, size_t n, int flags), return call.fills(to, next(fd, to, n, flags)))
INPUT_OUTPUT(ssize_t, recvfrom, (int fd, void* to, size_t n, int flags, sockaddr* from, socklen_t* size),
             return call.fills(to, next(fd, to, n, flags, from, size)))
INPUT_OUTPUT(ssize_t, recvmsg, (int fd, msghdr* message, int flags), return call.receives(next(fd, message, flags)))
INPUT_OUTPUT(char*, fgets, (char* to, int n, FILE* file), return call.receives(next(to, n, file)))
INPUT_OUTPUT(size_t, fread, (void* to, size_t size, size_t n, FILE* file), const size_t items = next(to, size, n, file);
             call.fills(to, items* size); return items)

}  // namespace quietus::races
