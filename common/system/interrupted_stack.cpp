#include "common/system/interrupted_stack.h"

#include <unwind.h>

namespace quietus {

bool find_interrupted_frame(FunctionRef<bool(const StackFrame&)> is_wanted) {
    constexpr int most_frames = 64;
    struct Search {
        FunctionRef<bool(const StackFrame&)> is_wanted;
        int frames = 0;
        bool is_past_handler = false;
        bool found = false;
    } search{is_wanted};
    const auto visit = [](_Unwind_Context* context, void* data) {
        Search& own = *static_cast<Search*>(data);
        int was_interrupted = 0;
        const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
        own.is_past_handler |= was_interrupted != 0;
        own.found = own.is_past_handler && address != 0 &&
                    own.is_wanted({_Unwind_GetRegionStart(context), address + was_interrupted});
        return own.found || ++own.frames == most_frames ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.found;
}

}  // namespace quietus
