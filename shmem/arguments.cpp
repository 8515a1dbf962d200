#include "shmem/arguments.h"

#include "common/failure.h"
#include "spml/memory.h"

namespace quietus {
namespace {

bool is_on_own_stack(const void* pointer) {
    pthread_attr_t attributes;
    void* base = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    return address_of(pointer) - address_of(base) < size;
}

}  // namespace

void fail_on_address(const void* pointer, size_t bytes) {
    if (pointer == nullptr) fail("the address is NULL, which is not symmetric; check what the allocation returned");
    if (const auto start = runtime().fabric.memory().own().find(pointer, 1)) {
        fail("%zu bytes at %p run past the end of %s, so they are not all symmetric; check the count", bytes, pointer,
             start->segment() == spml::heap_segment ? "the symmetric heap" : "the global variables");
    }
    if (spml::is_program_constant(pointer, 1))
        fail("%p is a constant, so it is not a symmetric variable; remove its const", pointer);
    fail("%p is %snot symmetric; use memory from shmem_malloc, or a global or static variable of the executable",
         pointer, is_on_own_stack(pointer) ? "on the stack, which is " : "");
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
    const bool must_be_symmetric = job.settings.check ? !spml::is_program_constant(buffer, bytes)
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
