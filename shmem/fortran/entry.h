// What every Fortran entry point shares: gfortran's calling convention, the profiling twin, and its name in messages.
#pragma once

#define QUIETUS_NO_GENERICS
#include <pshmem.h>
#include <quietus/types.h>

#include <cstddef>

#include "common/ending/failure.h"
#include "shmem/call/binding.h"
#include "shmem/fortran/kinds.h"
#include "shmem/lifecycle/runtime.h"

// Defines pNAME_, with NAME_ as a weak alias. Fortran passes every argument by address, and after them the lengths of
// character arguments, which a routine that ignores them need not declare. The body follows PARAMETERS.
#define FORTRAN_ENTRY(RESULT, NAME, PARAMETERS, ...)                          \
    extern "C" [[gnu::visibility("default")]] RESULT p##NAME##_ PARAMETERS {  \
        const quietus::Binding binding({#NAME, __builtin_return_address(0)}); \
        __VA_ARGS__;                                                          \
    }                                                                         \
    extern "C" [[gnu::visibility("default"), gnu::weak, gnu::alias("p" #NAME "_")]] RESULT NAME##_ PARAMETERS;

namespace quietus::fortran {

// A default INTEGER that the routine only reads.
using Integer = const int&;

// Fortran's counts are signed; as a size_t a negative one would be reported as an enormous transfer.
inline size_t count(int nelems) {
    if (nelems < 0) [[unlikely]] {
        fail("the number of elements is %d; it must not be negative", nelems);
    }
    return static_cast<size_t>(nelems);
}

// Only a symmetric argument is surely not a temporary, which the compiler frees as soon as the call returns.
inline bool is_symmetric(const void* argument) {
    return phase() == Phase::running && runtime().fabric.memory().own().find(argument, 1);
}

}  // namespace quietus::fortran
