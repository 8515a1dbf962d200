#include "spml/memory/globals.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <span>
#include <vector>

#include "common/system/descriptor.h"
#include "common/system/resources.h"
#include "common/system/signal_block.h"
#include "common/system/soft_limit.h"
#include "common/threads/thread_pause.h"
#include "common/threads/threads.h"

// Where the linker begins the executable's sections.
[[gnu::weak]] extern char first_data asm("__data_start");
[[gnu::weak]] extern char first_bss asm("__bss_start");

namespace quietus::spml {
namespace {

struct Program {
    uintptr_t bias = 0;
    std::span<const ElfW(Phdr)> headers;
};

struct Origin {
    bool movable = false;
    uintptr_t file_end = 0;  // pages below it come from the executable; the rest start as zeros
};

constinit Globals globals;
constinit std::array<Origin, max_segments> origins;
constinit Program program;
uintptr_t data_marker = 0;
uintptr_t bss_marker = 0;
void (*child_hook)() = nullptr;
// Not a global: in a static link the child would share it with the parent.
constinit thread_local std::array<int, 2> fork_pipe = {-1, -1};

const ElfW(Phdr) * find_header(unsigned type) {
    for (const auto& header : program.headers) {
        if (header.p_type == type) return &header;
    }
    return nullptr;
}

void add_segment(uintptr_t start, uintptr_t end, Origin origin) {
    for (unsigned segment = heap_segment + 1; segment < max_segments && start < end; segment++) {
        if (globals.space.segments[segment].size != 0) continue;
        globals.space.segments[segment] = {reinterpret_cast<char*>(start), end - start};
        origins[segment] = origin;
        globals.program = mix(mix(globals.program, start - program.bias), end - start);
        return;
    }
}

bool holds_libc_data(uintptr_t start, uintptr_t end) {
    const auto inside = [&](const void* object) { return address_of(object) >= start && address_of(object) < end; };
    return inside(stdout) || inside(&environ);
}

// libc's own data must stay private: fork changes it in the child before any handler runs.
void add_static_segments(uintptr_t start, uintptr_t end, uintptr_t file_end) {
    for (const auto& [first, marker] : {std::pair{&first_data, data_marker}, std::pair{&first_bss, bss_marker}}) {
        const uintptr_t from = round_up(address_of(first), page_size());
        const uintptr_t to = round_down(marker, page_size());
        if (from < start || to > end || from >= to || holds_libc_data(from, to)) continue;
        add_segment(start, from, {});
        add_segment(from, to, {true, file_end});
        start = to;
    }
    add_segment(start, end, {});
}

void find_program() {
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void*) {
            program = {info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
            return 1;  // the executable comes first
        },
        nullptr);
}

template <class Filter>
bool is_in_program(const void* pointer, size_t bytes, Filter filter) {
    return std::any_of(program.headers.begin(), program.headers.end(), [&](const auto& header) {
        const Span span{reinterpret_cast<char*>(program.bias + header.p_vaddr), header.p_memsz};
        return filter(header) && span.contains(pointer, bytes);
    });
}

// The padding between constants is AddressSanitizer's to guard.
[[gnu::no_sanitize("address")]] uint64_t digest(uint64_t key, uintptr_t start, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) key = key * 0x100000001b3 + reinterpret_cast<const unsigned char*>(start)[i];
    return mix(key, bytes);
}

// The notes hold the build ID, if the linker made one. Otherwise the symbols and the first constants tell programs
// apart. Code does not, as a debugger writes breakpoints into it.
uint64_t identify_program() {
    uint64_t identity = 0;
    for (const auto& header : program.headers) {
        const bool is_constant = header.p_type == PT_LOAD && header.p_flags == PF_R;
        if (header.p_type == PT_LOAD) identity = mix(mix(identity, header.p_vaddr), header.p_memsz);
        if (header.p_type != PT_NOTE && !is_constant) continue;
        // Stripping changes the file's own header.
        const size_t skipped = header.p_offset == 0 ? sizeof(ElfW(Ehdr)) + program.headers.size_bytes() : 0;
        const size_t end = std::min<size_t>(header.p_filesz, 16 * kibibyte);
        identity = digest(identity, program.bias + header.p_vaddr + skipped, end - std::min(skipped, end));
    }
    return identity;
}

void find_segments() {
    find_program();
    globals.program = identify_program();
    const auto* relro = find_header(PT_GNU_RELRO);
    for (const auto& header : program.headers) {
        if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
        const uintptr_t base = program.bias + header.p_vaddr;
        uintptr_t start = round_down(base, page_size());
        const uintptr_t end = round_up(base + header.p_memsz, page_size());
        if (relro != nullptr && relro->p_vaddr - header.p_vaddr < header.p_memsz) {
            start = round_down(program.bias + relro->p_vaddr + relro->p_memsz, page_size());
        }
        if (find_header(PT_INTERP) != nullptr) {
            add_segment(start, end, {true, base + header.p_filesz});
        } else {
            add_static_segments(start, end, base + header.p_filesz);
        }
    }
}

// These copies go through raw system calls, as sanitizers would take them for wild accesses.
bool transfer(long call, int file, char* memory, size_t bytes, size_t offset) {
    while (bytes > 0) {
        const long moved = syscall(call, file, memory, bytes, offset);
        if (moved <= 0) return false;
        memory += moved, offset += moved, bytes -= moved;
    }
    return true;
}

// Old programs have gigabytes of .bss that they never touched: only pages that are present or swapped are copied.
bool copy_used_pages(int file, Span span, uintptr_t file_end, int page_map) {
    constexpr uint64_t present_or_swapped = uint64_t{3} << 62;
    const size_t page = page_size();
    std::array<uint64_t, 1024> entries{};
    for (size_t offset = 0; offset < span.size; offset += entries.size() * page) {
        const size_t count = std::min(entries.size(), (span.size - offset) / page);
        const uintptr_t first = address_of(span.base + offset);
        if (!transfer(SYS_pread64, page_map, reinterpret_cast<char*>(entries.data()), count * 8, first / page * 8)) {
            entries.fill(present_or_swapped);
        }
        const auto used = [&](size_t i) { return first + i * page < file_end || (entries[i] & present_or_swapped); };
        for (size_t i = 0; i < count; i++) {
            const size_t run = offset + i * page;
            while (i < count && used(i)) i++;
            if (!transfer(SYS_pwrite64, file, span.base + run, offset + i * page - run, run)) return false;
        }
    }
    return true;
}

// A write between the copy and the move would be lost, so no other thread or handler may run, and nothing here touches
// a variable of the program.
bool move_to_memory_file(unsigned segment, int file, int page_map) {
    const Span span = globals.space.segments[segment];
    return copy_used_pages(file, span, origins[segment].file_end, page_map) &&
           syscall(SYS_mmap, span.base, span.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != -1;
}

Obstacle move_segments() {
    // A device would go on using the old pages, as for an MPI window, and nothing says which ones it has.
    if (pinned_bytes() != 0) return Obstacle::pinned;
    Obstacle obstacle = Obstacle::none;
    std::array<Descriptor, max_segments> files;
    size_t largest = 0;
    for (unsigned segment = 0; segment < max_segments; segment++) {
        if (!origins[segment].movable) continue;
        largest = std::max(largest, globals.space.segments[segment].size);
        files[segment] = create_memory_file("shmem-globals", globals.space.segments[segment].size);
        if (!files[segment]) obstacle = errno == EFBIG ? Obstacle::file_limit : Obstacle::memory;
    }
    const Descriptor page_map(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
    const auto move_all = [&] {
        for (unsigned segment = 0; segment < max_segments; segment++) {
            if (!files[segment]) continue;
            if (move_to_memory_file(segment, files[segment].get(), page_map.get())) {
                globals.files[segment] = files[segment].release();
            } else {
                obstacle = Obstacle::memory;
            }
        }
    };
    const FileSizeAllowance allowance(largest);
    const SignalBlock block;
    if (thread_ids().size() == 1) {
        move_all();
    } else if (!run_with_other_threads_paused(move_all)) {
        return Obstacle::threads;
    }
    // This loses nothing of shared memory, but tells an MPI's cache of registrations that the old pages are gone.
    for (unsigned segment = 0; segment < max_segments; segment++) {
        const Span span = globals.space.segments[segment];
        if (globals.files[segment] >= 0) madvise(span.base, span.size, MADV_DONTNEED);
    }
    return obstacle;
}

void make_private(Span span, int file) {
    const long copy = syscall(SYS_mmap, nullptr, span.size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == -1) _exit(EXIT_FAILURE);
    auto* memory = reinterpret_cast<char*>(copy);
    for (off_t start = lseek(file, 0, SEEK_DATA); start >= 0;) {
        const off_t end = lseek(file, start, SEEK_HOLE);
        if (!transfer(SYS_pread64, file, memory + start, end - start, start)) _exit(EXIT_FAILURE);
        start = lseek(file, end, SEEK_DATA);
    }
    if (syscall(SYS_mremap, memory, span.size, span.size, MREMAP_MAYMOVE | MREMAP_FIXED, span.base) == -1) {
        _exit(EXIT_FAILURE);
    }
}

bool any_moved() {
    return std::any_of(globals.files.begin(), globals.files.end(), [](int file) { return file >= 0; });
}

void before_fork() {
    if (!any_moved() || pipe2(fork_pipe.data(), O_CLOEXEC) != 0) fork_pipe = {-1, -1};
}

// The parent must not change its variables until the child has its copy.
void after_fork_in_parent() {
    if (fork_pipe[0] < 0) return;
    const int saved_errno = errno;
    close(fork_pipe[1]);
    char done = 0;
    while (read(fork_pipe[0], &done, 1) < 0 && errno == EINTR) continue;
    close(fork_pipe[0]);
    errno = saved_errno;
}

void after_fork_in_child() {
    if (any_moved()) {
        for (unsigned segment = 0; segment < max_segments; segment++) {
            if (globals.files[segment] >= 0) make_private(globals.space.segments[segment], globals.files[segment]);
        }
        for (int& file : globals.files) {
            if (file >= 0) close(std::exchange(file, -1));
        }
    }
    if (fork_pipe[0] >= 0) {
        // A byte, not just the close: another thread's child may hold the pipe open too.
        [[maybe_unused]] const ssize_t written = write(fork_pipe[1], "", 1);
        close(fork_pipe[0]);
        close(fork_pipe[1]);
    }
    child_hook();
}

}  // namespace

bool set_static_markers(void* data_end, void* bss_end) {
    find_program();
    // Build systems also put the start-up object into shared libraries, whose markers mean nothing.
    if (data_marker != 0 || !is_in_program(data_end, 1, [](const auto& header) { return header.p_type == PT_LOAD; })) {
        return false;
    }
    data_marker = address_of(data_end);
    bss_marker = address_of(bss_end);
    return true;
}

void register_fork_handlers(void (*in_child)()) {
    child_hook = in_child;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

const Globals& prepare_globals(bool share) {
    if (globals.program == 0) find_segments();
    if (!any_moved()) globals.obstacle = share ? move_segments() : Obstacle::setting;
    return globals;
}

uintptr_t link_address(const void* pointer) { return address_of(pointer) - program.bias; }

bool is_program_constant(const void* pointer, size_t bytes) {
    return is_in_program(pointer, bytes, [](const auto& header) {
        return header.p_type == PT_GNU_RELRO || (header.p_type == PT_LOAD && (header.p_flags & PF_W) == 0);
    });
}

}  // namespace quietus::spml
