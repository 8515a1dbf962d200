/* OpenSHMEM 1.6, as Quietus implements it. The prototypes are in quietus/routines.h and quietus/families.h. */
#ifndef QUIETUS_SHMEM_H
#define QUIETUS_SHMEM_H

/* C89 and C++98 lack long long and variadic macros, which compilers allow in a system header and what it includes. */
#if defined(__cplusplus) ? __cplusplus < 201103L : !defined(__STDC_VERSION__)
#define QUIETUS_OLD_DIALECT
#pragma GCC system_header
#endif

#include "quietus/constants.h"
#include "quietus/shmem4py.h"

#define QUIETUS_NAME(name) name
#include "quietus/routines.h"
#undef QUIETUS_NAME

/* Define QUIETUS_NO_INLINE to make every call a call. */
#if QUIETUS_CAN_INLINE && !defined(QUIETUS_NO_INLINE)
#include "quietus/inline.h"
#endif

/* Define QUIETUS_NO_GENERICS to keep names such as shmem_put and shmem_add for the program's own use. */
#ifndef QUIETUS_NO_GENERICS
#if defined(__cplusplus) && __cplusplus >= 201103L
#include "quietus/overloads.h"
#else
/* This name was a function before it became generic. */
#ifdef __cplusplus
extern "C" {
#endif
QUIETUS_API long shmem_swap(long* dest, long value, int pe);
#ifdef __cplusplus
}
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include "quietus/generics.h"
#endif
#endif
#endif

#endif
