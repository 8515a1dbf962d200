// Keeps another library's arithmetic from raising the program's floating-point flags, or from setting off its traps.
#pragma once

#include <cfenv>

namespace quietus {

class FloatingPointGuard {
public:
    FloatingPointGuard() { feholdexcept(&programs_); }
    ~FloatingPointGuard() { fesetenv(&programs_); }
    FloatingPointGuard(const FloatingPointGuard&) = delete;
    FloatingPointGuard& operator=(const FloatingPointGuard&) = delete;

private:
    fenv_t programs_{};
};

}  // namespace quietus
