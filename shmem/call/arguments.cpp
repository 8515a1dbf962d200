#include "shmem/call/arguments.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "shmem/call/asymmetric.h"
#include "shmem/call/staging.h"
#include "spml/memory.h"

namespace quietus {
namespace {

// Asks the kernel to fault the pages in, as the transfer would. Before Linux 5.14 it knows no such advice.
bool is_accessible(const void* pointer, size_t bytes, bool writes) {
    const int advice = writes ? advise_populate_write : advise_populate_read;
    const uintptr_t start = round_down(address_of(pointer), page_size());
    if (madvise(reinterpret_cast<void*>(start), address_of(pointer) + bytes - start, advice) == 0) return true;
    // The memory of a device refuses the advice too, but lets one byte through a pipe.
    std::array<int, 2> ends{};
    if (madvise(nullptr, 0, advice) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) return true;
    const Descriptor from(ends[0]);
    const Descriptor to(ends[1]);
    char copy = 0;
    for (uintptr_t at = address_of(pointer); at < address_of(pointer) + bytes;
         at = round_down(at, page_size()) + page_size()) {
        if (syscall(SYS_write, to.get(), at, 1) != 1) return false;
        if (syscall(SYS_read, from.get(), writes ? at : address_of(&copy), 1) != 1) return false;
    }
    return true;
}

void require_accessible(const void* pointer, size_t bytes, BufferUse use) {
    // Most small buffers are in the caller's frame, which is worth no system call.
    const uintptr_t frame = address_of(__builtin_frame_address(0));
    if (address_of(pointer) >= frame && address_of(pointer) + bytes <= round_up(frame, page_size())) return;
    const bool writes = use == BufferUse::destination;
    if (runtime().fabric.memory().own().find(pointer, bytes) || is_accessible(pointer, bytes, writes)) return;
    const char* role = use == BufferUse::source ? "source" : "buffer";
    fail("the %s, %zu bytes at %p, cannot all be %s; check the pointer and the count", writes ? "destination" : role,
         bytes, pointer, writes ? "written" : "read");
}

}  // namespace

void examine_local_buffer(const void* pointer, size_t bytes, BufferUse use) {
    runtime().heap.check_access(pointer, bytes);
    require_accessible(pointer, bytes, use);
}

void check_local_blocks(const void* pointer, size_t block, size_t count, size_t stride, BufferUse use) {
    const size_t bytes = spml::extent(block, count, stride);
    if (!runtime().settings.check || pointer == nullptr || stride - block < page_size())
        return check_local_buffer(pointer, bytes, use);
    runtime().heap.check_access(pointer, bytes);
    for (size_t i = 0; i < count; i++) require_accessible(static_cast<const char*>(pointer) + i * stride, block, use);
}

void examine_target(const void* pointer, int pe) {
    spml::Fabric& fabric = runtime().fabric;
    const std::optional<spml::Address> address = fabric.memory().own().find(pointer, 1);
    const bool is_global = address ? address->segment() != spml::heap_segment : spml::is_program_constant(pointer, 1);
    if (is_global && !fabric.directory().runs_own_program(pe)) {
        fail(
            "%p is a global or static variable, but PE %d runs another executable, which does not have it; between "
            "different executables only memory from shmem_malloc is symmetric",
            pointer, pe);
    }
    if (!address || fabric.memory().maps(address->segment()) || pe == fabric.own_pe()) return;
    if (fabric.directory().machine_of(pe) != fabric.directory().own_machine()) return;
    std::atomic<bool>& is_explained = fabric.machine().board().slow_path_is_explained;
    if (is_explained || is_explained.exchange(true)) return;
    if (const char* reason = fabric.memory().why_unmapped(address->segment())) {
        warn("%s: %p on PE %d of this host is reached through UCX, which is far slower than the direct path: %s",
             this_thread.call.name, pointer, pe, reason);
    }
}

void fail_on_address(const void* pointer, size_t bytes) {
    if (pointer == nullptr) fail("the address is NULL, which is not symmetric; check what the allocation returned");
    // The heap is mapped only a little beyond its last block.
    if (Heap& heap = runtime().heap; heap.contains(static_cast<const char*>(pointer) + bytes - 1))
        heap.check_access(pointer, bytes);
    if (const auto start = runtime().fabric.memory().own().find(pointer, 1)) {
        fail("%zu bytes at %p run past the end of %s, so they are not all symmetric; check the count", bytes, pointer,
             start->segment() == spml::heap_segment ? "the symmetric heap" : "the global variables");
    }
    if (spml::is_program_constant(pointer, 1))
        fail("%p is a constant, so it is not a symmetric variable; remove its const", pointer);
    fail("%p is %s", pointer, describe_asymmetric(pointer).c_str());
}

void fail_on_alignment(const void* pointer, size_t alignment) {
    fail("%p is misaligned: this call needs an address that is a multiple of %zu; align the variable", pointer,
         alignment);
}

void fail_on_pe(const Context& context, int pe) {
    fail("PE %d is out of range: the %s has %d PE%s; pass a number from 0 to %d", pe,
         context.team == SHMEM_TEAM_WORLD ? "job" : "context's team", context.members.size,
         context.members.size == 1 ? "" : "s", context.members.size - 1);
}

void fail_on_count(size_t count, size_t element_size) {
    fail("%zu elements of %zu bytes are more than memory can hold; check the count, which may have been negative (%td)",
         count, element_size, static_cast<ptrdiff_t>(count));
}

void fail_on_callback() {
    fail("a collective cannot be called inside %s, which the other PEs do not run in step; move it outside",
         this_thread.callback);
}

void fail_on_null_buffer(size_t bytes) {
    fail("a buffer of %zu bytes is NULL; check what its allocation returned", bytes);
}

void check_owner(const Context& context) {
    if ((context.options & SHMEM_CTX_PRIVATE) == 0 || pthread_equal(context.creator, pthread_self()) != 0) return;
    fail(
        "the context is private to the thread that created it, and this is another thread; create it without "
        "SHMEM_CTX_PRIVATE");
}

void examine_collective_buffer(const void* buffer, size_t bytes) {
    if (bytes == 0) return;
    Runtime& job = runtime();
    const bool is_strict = job.settings.check && !Staging::is_under_way();
    const bool must_be_symmetric = is_strict ? !spml::is_program_constant(buffer, bytes)
                                             : buffer == nullptr || job.fabric.memory().own().find(buffer, 1);
    if (must_be_symmetric) symmetric_address(buffer, bytes);
}

size_t stride_in_bytes(const char* name, ptrdiff_t stride, size_t least, size_t element_size) {
    if (stride < 0 || static_cast<size_t>(stride) < least)
        fail("the %s stride is %td; it must be at least %zu", name, stride, least);
    return size_of_array(stride, element_size);
}

int TargetedCall::recorded_pe(shmem_ctx_t context, int pe) {
    const Context* found = phase() == Phase::running ? Contexts::find(context) : nullptr;
    return found != nullptr && pe >= 0 && pe < found->members.size ? found->members.pe(pe) : pe;
}

}  // namespace quietus
