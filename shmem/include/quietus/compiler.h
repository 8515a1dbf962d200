/* What the declarations ask of the compiler. */
#ifndef QUIETUS_COMPILER_H
#define QUIETUS_COMPILER_H

/* noplt saves a jump in every call into the shared library. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
#define QUIETUS_API __attribute__((__visibility__("default"), __noplt__))
#endif
#endif
#ifndef QUIETUS_API
#define QUIETUS_API __attribute__((__visibility__("default")))
#endif

/* Sanitizers must not see a neighbour's memory. */
#if !defined(__GNUC__) || !defined(__OPTIMIZE__) || defined(__NO_INLINE__) || defined(__SANITIZE_ADDRESS__) || \
    defined(__SANITIZE_THREAD__) || defined(__CUDACC__) || defined(__NVCOMPILER) || defined(__INTEL_COMPILER)
#define QUIETUS_CAN_BYPASS_LIBRARY 0
#else
#define QUIETUS_CAN_BYPASS_LIBRARY 1
#endif

/* Clang's C++ would not let a profiler define an inlined routine. */
#if defined(__clang__) && defined(__cplusplus)
#define QUIETUS_CAN_INLINE 0
#else
#define QUIETUS_CAN_INLINE QUIETUS_CAN_BYPASS_LIBRARY
#endif

#define QUIETUS_WITHOUT_PARENTHESES(...) __VA_ARGS__

#define QUIETUS_NORETURN __attribute__((__noreturn__))

/* C++ has _Complex only as an extension, which Clang reports under -pedantic. */
#if defined(__cplusplus) && defined(__clang__)
#define QUIETUS_BEGIN_COMPLEX _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc99-extensions\"")
#define QUIETUS_END_COMPLEX _Pragma("clang diagnostic pop")
#else
#define QUIETUS_BEGIN_COMPLEX
#define QUIETUS_END_COMPLEX
#endif

#endif
