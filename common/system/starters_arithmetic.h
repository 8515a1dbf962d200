// Lets any thread compute for the one that started an operation: in the starter's rounding mode, and with the
// exceptions kept for it.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstring>
#include <utility>

#include "common/threads/current_call.h"

namespace quietus {

class StartersArithmetic {
public:
    void begin() { is_open_ = true, modes_ = current_modes(); }
    // Raises, in the calling thread, what the others have raised.
    void end() {
        is_open_ = false;
        if (raised_ != 0) feraiseexcept(std::exchange(raised_, 0));
    }

    // While one lives, this thread computes in its own environment if that has the starter's modes, which is quicker.
    class InOwnCall {
    public:
        explicit InOwnCall(StartersArithmetic& owner) : owner_(owner) {
            if (!owner.is_open_ || this_thread.task != nullptr) return;
            const femode_t modes = current_modes();
            if (std::memcmp(&modes, &owner.modes_, sizeof modes) == 0)
                owner.caller_.store(&this_thread, std::memory_order_relaxed);
        }
        ~InOwnCall() { owner_.caller_.store(nullptr, std::memory_order_relaxed); }
        InOwnCall(const InOwnCall&) = delete;
        InOwnCall& operator=(const InOwnCall&) = delete;

    private:
        StartersArithmetic& owner_;
    };

    // While one lives, arithmetic is done for the starter. There is one at a time.
    class Use {
    public:
        explicit Use(StartersArithmetic& owner) {
            if (!owner.is_open_ || owner.caller_.load(std::memory_order_relaxed) == &this_thread) return;
            owner_ = &owner;
            feholdexcept(&own_);
            fesetmode(&owner.modes_);
            fenv_t with_traps;
            feholdexcept(&with_traps);
        }
        ~Use() {
            if (owner_ == nullptr) return;
            owner_->raised_ |= fetestexcept(FE_ALL_EXCEPT);
            fesetenv(&own_);
        }
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;

    private:
        StartersArithmetic* owner_ = nullptr;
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
    std::atomic<const ThreadState*> caller_{nullptr};
};

}  // namespace quietus
