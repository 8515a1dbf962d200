#include "common/system/call_chain.h"

#include <unwind.h>

#include <algorithm>
#include <atomic>

#include "common/base/bits.h"

namespace quietus {
namespace {

constexpr size_t longest_chain = std::tuple_size_v<CallChain>;

[[gnu::no_sanitize("address", "thread")]] uintptr_t stack_word(uintptr_t address) {
    return *reinterpret_cast<const uintptr_t*>(address);
}

// x86 has a return address at the top of the frame that will use it, and Arm near the bottom. 0 if it is at neither.
uintptr_t find_on_stack(uintptr_t value, uintptr_t bottom, uintptr_t top) {
    constexpr size_t word = sizeof value;
    if (top <= bottom) return 0;
    if (stack_word(top - word) == value) return top - word;
    for (uintptr_t at = bottom; at < std::min(top, bottom + 64 * word); at += word) {
        if (stack_word(at) == value) return at;
    }
    return 0;
}

struct StackWalk {
    explicit StackWalk(uintptr_t caller) : chain{caller} {
        const auto visit = [](_Unwind_Context* context, void* walk) {
            return static_cast<StackWalk*>(walk)->add(context) ? _URC_NO_REASON : _URC_END_OF_STACK;
        };
        if (caller != 0) _Unwind_Backtrace(visit, this);
    }

    bool add(_Unwind_Context* context) {
        constexpr size_t deepest_walk = 256;
        int was_interrupted = 0;
        const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
        const uintptr_t bottom = top;
        top = _Unwind_GetCFA(context);
        if (address == 0 || was_interrupted != 0 || ++depth > deepest_walk) return false;
        if (length == 0) {
            length = address == chain[0] ? 1 : 0;
            return true;
        }
        const bool recurs = std::find(chain.begin(), chain.begin() + length, address) != chain.begin() + length;
        if (recurs && recursion_end != 0) {
            // What came since the first repetition was part of the recursion too.
            std::fill(slots.begin() + recursion_end, slots.end(), 0);
            return true;
        }
        chain[length] = address;
        slots[length++] = find_on_stack(address, bottom, top);
        if (recurs) recursion_end = length;
        return length < longest_chain;
    }

    CallChain chain;
    std::array<uintptr_t, longest_chain> slots{};  // where each lies on the stack, or 0 for one not to be compared
    size_t length = 0;
    size_t depth = 0;
    size_t recursion_end = 0;
    uintptr_t top = UINTPTR_MAX;
};

struct RememberedChain {
    CallChain chain;
    const RememberedChain* next;
};

// The lists only ever grow, so that they need no lock: a thread can be made to exit anywhere in here.
constinit std::array<std::atomic<const RememberedChain*>, 256> remembered_chains{};
constexpr uintptr_t remembered_bit = uintptr_t{1} << 63;  // which no address of code has

// It is on the way of every profiled or checked call, for each frame. 0 stands for no key.
uint64_t extend_key(uint64_t key, uint64_t word) { return ((key ^ key >> 32) + word) * 0x9e3779b97f4a7c15 | 1; }

}  // namespace

CallChain chain_from(uintptr_t caller) { return StackWalk(caller).chain; }

const void* remember_place(const void* caller) {
    if (caller == nullptr) return nullptr;
    const CallChain chain = chain_from(address_of(caller));
    uint64_t hash = 0;
    for (const uintptr_t address : chain) hash = mix(hash, address);
    std::atomic<const RememberedChain*>& list = remembered_chains[hash % remembered_chains.size()];
    const RememberedChain* known = list;
    while (known != nullptr && known->chain != chain) known = known->next;
    if (known == nullptr) {
        auto* added = new RememberedChain{chain, list};
        while (!list.compare_exchange_weak(added->next, added)) continue;
        known = added;
    }
    return reinterpret_cast<const void*>(address_of(known) | remembered_bit);
}

CallChain chain_at(const void* place) {
    if ((address_of(place) & remembered_bit) == 0) return {address_of(place)};
    return reinterpret_cast<const RememberedChain*>(address_of(place) & ~remembered_bit)->chain;
}

ChainNumbers::Step& ChainNumbers::step_for(uint64_t key) {
    size_t index = (key >> 48) % steps_.size();
    while (steps_[index].key != key && steps_[index].key != 0) index = (index + 1) % steps_.size();
    return steps_[index];
}

// The key starts from this frame's address, so only words are read that have lain above it on the same stack.
uint32_t ChainNumbers::find(uintptr_t caller, uint64_t kind, FunctionRef<uint32_t(const CallChain&)> number) {
    const uintptr_t frame = address_of(__builtin_frame_address(0));
    const uint64_t first = extend_key(extend_key(extend_key(0, kind), caller), frame);
    for (uint64_t key = first;;) {
        const Step& step = step_for(key);
        if (step.key == 0) return learn(first, frame, caller, number);
        if (step.is_last) return step.value;
        key = extend_key(key, stack_word(frame + step.value));
    }
}

uint32_t ChainNumbers::learn(uint64_t key, uintptr_t frame, uintptr_t caller,
                             FunctionRef<uint32_t(const CallChain&)> number) {
    const StackWalk walk(caller);
    const uint32_t result = number(walk.chain);
    if (used_ > steps_.size() / 2) clear();
    const auto set = [&](uint32_t value, bool is_last) {
        Step& step = step_for(key);
        used_ += step.key == 0 ? 1 : 0;
        step = {key, value, is_last};
    };
    for (size_t index = 1; index < walk.length; index++) {
        const uintptr_t distance = walk.slots[index] - frame;
        if (walk.slots[index] == 0 || distance > UINT32_MAX) continue;
        set(distance, false);
        key = extend_key(key, walk.chain[index]);
    }
    set(result, true);
    return result;
}

void ChainNumbers::clear() {
    steps_.fill({});
    used_ = 0;
}

}  // namespace quietus
