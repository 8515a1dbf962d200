// Lets any thread compute on behalf of another: in the lender's rounding mode, and with the exceptions kept for it.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstring>
#include <utility>

#include "common/threads/current_call.h"

namespace quietus {

class FloatingPointLoan {
public:
    void begin() { is_open_ = true, modes_ = current_modes(); }
    // Raises, in the calling thread, what the others have raised.
    void end() {
        is_open_ = false;
        if (raised_ != 0) feraiseexcept(std::exchange(raised_, 0));
    }

    // While one lives, this thread computes in its own environment if that has the lender's modes, which is quicker.
    class Presence {
    public:
        explicit Presence(FloatingPointLoan& loan) : loan_(loan) {
            if (!loan.is_open_ || this_thread.task != nullptr) return;
            const femode_t modes = current_modes();
            if (std::memcmp(&modes, &loan.modes_, sizeof modes) == 0)
                loan.present_.store(&this_thread, std::memory_order_relaxed);
        }
        ~Presence() { loan_.present_.store(nullptr, std::memory_order_relaxed); }
        Presence(const Presence&) = delete;
        Presence& operator=(const Presence&) = delete;

    private:
        FloatingPointLoan& loan_;
    };

    // Round the arithmetic, on one thread at a time.
    class Use {
    public:
        explicit Use(FloatingPointLoan& loan) {
            if (!loan.is_open_ || loan.present_.load(std::memory_order_relaxed) == &this_thread) return;
            loan_ = &loan;
            feholdexcept(&own_);
            fesetmode(&loan.modes_);
            fenv_t with_traps;
            feholdexcept(&with_traps);
        }
        ~Use() {
            if (loan_ == nullptr) return;
            loan_->raised_ |= fetestexcept(FE_ALL_EXCEPT);
            fesetenv(&own_);
        }
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;

    private:
        FloatingPointLoan* loan_ = nullptr;
        fenv_t own_;
    };

private:
    static femode_t current_modes() {
        femode_t modes{};
        fegetmode(&modes);
        return modes;
    }

    bool is_open_ = false;
    femode_t modes_{};
    int raised_ = 0;
    std::atomic<const ThreadState*> present_{nullptr};
};

}  // namespace quietus
