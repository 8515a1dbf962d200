#include "shmem/call/asymmetric.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <span>

#include "common/base/bits.h"
#include "common/settings/settings_values.h"
#include "shmem/call/binding.h"
#include "shmem/observe/debug_info.h"
#include "spml/iterations.h"

namespace quietus {
namespace {

bool is_on_stack_of_iteration(uintptr_t address) {
    const spml::Task* task = this_thread.task;
    return task != nullptr && task->stack() && task->stack().holds(reinterpret_cast<const void*>(address));
}

bool is_on_own_stack(uintptr_t address) {
    if (is_on_stack_of_iteration(address)) return true;
    pthread_attr_t attributes;
    void* base = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    return address - address_of(base) < size;
}

bool is_thread_local(uintptr_t address) {
    const auto holds = [](dl_phdr_info* object, size_t /*size*/, void* wanted) {
        const uintptr_t offset = address_of(wanted) - address_of(object->dlpi_tls_data);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type == PT_TLS && object->dlpi_tls_data != nullptr && offset < segment.p_memsz) return 1;
        }
        return 0;
    };
    return dl_iterate_phdr(holds, reinterpret_cast<void*>(address)) != 0;
}

std::string not_symmetric(const std::string& kind, const std::string& advice) {
    return kind + ", which is not symmetric; " + advice;
}

// Fortran passes a copy of an array section that has gaps, and nothing tells that from a variable in the same memory.
std::string fortran_variable_or_copy(const char* kind, const char* variable) {
    return not_symmetric(kind, std::string("it is ") + variable +
                                   ", or the copy that Fortran makes of an array section with gaps, such as a(1,:); "
                                   "pass a contiguous part of an array that is in COMMON, has SAVE or is from "
                                   "shpalloc, or its first element to a strided routine");
}

}  // namespace

std::string describe_asymmetric(const void* pointer) {
    const std::string advice = "use memory from shmem_malloc, or a global or static variable of the executable";
    const uintptr_t address = address_of(pointer);
    // Before the stack, whose mapping holds a thread's variables too.
    if (is_thread_local(address)) return not_symmetric("a thread-local variable", advice);
    if (is_on_own_stack(address)) {
        return Binding::is_current() ? fortran_variable_or_copy("on the stack", "a local variable without SAVE")
                                     : not_symmetric("on the stack", advice);
    }
    const AddressSpace space;
    const CodeAddress data = space.locate(address);
    if (!data.file.empty() && data.file != space.locate(getauxval(AT_ENTRY)).file) {
        const std::string name = variable_at(data);
        return not_symmetric((name.empty() ? "a variable" : "the variable " + printable(name)) +
                                 " of the shared library " + printable(data.file.substr(data.file.rfind('/') + 1)),
                             "link that library statically, or use memory from shmem_malloc");
    }
    const std::optional<std::string> mapping = space.mapping_at(address);
    if (!mapping) return not_symmetric("in unmapped memory", "check the pointer and the index");
    if (!data.file.empty() || (*mapping != "[heap]" && !mapping->empty())) return "not symmetric; " + advice;
    // malloc takes large blocks, and those of other threads, from mappings that have no name.
    const char* kind = mapping->empty() ? "in private memory, as from malloc or new" : "in a block from malloc or new";
    return Binding::is_current() ? fortran_variable_or_copy("in allocated memory", "an ALLOCATABLE or automatic array")
                                 : not_symmetric(kind, advice);
}

}  // namespace quietus
