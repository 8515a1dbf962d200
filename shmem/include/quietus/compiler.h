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
