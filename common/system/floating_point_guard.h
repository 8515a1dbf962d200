// Keeps another library's arithmetic from raising the program's floating-point flags, or from setting off its traps.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace quietus {

#ifdef __x86_64__
// It surrounds every call of UCX, so it leaves out the x87 unit, which UCX does not use and which is slow to save.
class FloatingPointGuard {
public:
    FloatingPointGuard() {
        if ((programs_ & _MM_MASK_MASK) != _MM_MASK_MASK) _mm_setcsr(programs_ | _MM_MASK_MASK);
    }
    ~FloatingPointGuard() {
        if (_mm_getcsr() != programs_) _mm_setcsr(programs_);
    }
    FloatingPointGuard(const FloatingPointGuard&) = delete;
    FloatingPointGuard& operator=(const FloatingPointGuard&) = delete;

private:
    unsigned programs_ = _mm_getcsr();
};
#else
class FloatingPointGuard {
public:
    FloatingPointGuard() { feholdexcept(&programs_); }
    ~FloatingPointGuard() { fesetenv(&programs_); }
    FloatingPointGuard(const FloatingPointGuard&) = delete;
    FloatingPointGuard& operator=(const FloatingPointGuard&) = delete;

private:
    fenv_t programs_{};
};
#endif

}  // namespace quietus
