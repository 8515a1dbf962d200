#include "spml/batch/reader.h"

#include <utility>

#include "common/system/cpu.h"
#include "spml/memory/copy.h"

namespace quietus::spml {
namespace {

// One walk serves to check and to apply, so the two cannot disagree about the format.
template <bool applies, class Target>
class Walk {
public:
    Walk(std::string_view records, Target& target, char* reply)
        : next_(records.data()),
          end_(next_ + records.size()),
          target_(target),
          space_(&target.own_space()),
          reply_(reply) {}

    [[gnu::always_inline]] std::optional<size_t> run() {
        while (next_ != end_) {
            if (!has(word) || !record(Head{take_word()})) return std::nullopt;
        }
        return replied_ <= largest_batch ? std::optional(replied_) : std::nullopt;
    }

private:
    bool has(size_t bytes) const { return applies || static_cast<size_t>(end_ - next_) >= bytes; }
    const char* take(size_t bytes) { return std::exchange(next_, next_ + round_up(bytes, word)); }
    uint64_t take_word() { return load_bytes<uint64_t>(take(word)); }

    char* resolve(Address address, size_t bytes) const {
        if constexpr (applies) return space_->segments[address.segment()].base + address.offset();
        // Prefetching during the check lets the cache misses of a whole batch overlap, even those of atomics.
        char* memory = space_->resolve(address, bytes);
        __builtin_prefetch(memory, 0, 2);
        return memory;
    }
    char* reply_room(size_t bytes) {
        replied_ += bytes;
        return applies ? reply_ + replied_ - bytes : nullptr;
    }

    [[gnu::always_inline]] bool record(Head head) {
        // With the usual length as a constant, the processor can start on the next record before it has read this one.
        if (head.is(RecordKind::put, word)) return put(head.address(), word);
        if (head.is(RecordKind::get, word)) return get(head.address(), word);
        if (head.kind() == RecordKind::put) return put(head.address(), head.length());
        if (head.kind() == RecordKind::atomic) return atomic(head);
        switch (head.kind()) {
            case RecordKind::get: return get(head.address(), head.length());
            case RecordKind::put_strided: return strided(head, true);
            case RecordKind::get_strided: return strided(head, false);
            case RecordKind::select: return (space_ = target_.space_of(head.address().bits)) != nullptr;
            case RecordKind::message: return message(head);
            default: return false;
        }
    }

    [[gnu::always_inline]] bool put(Address address, size_t bytes) {
        char* dest = resolve(address, bytes);
        if (!applies && (dest == nullptr || !has(round_up(bytes, word)))) return false;
        const char* data = take(bytes);
        if constexpr (applies) {
            release_fence();  // the sender counts on the order of a batch in place of a fence
            copy(dest, data, bytes);
        }
        return true;
    }

    [[gnu::always_inline]] bool get(Address address, size_t bytes) {
        const char* source = resolve(address, bytes);
        char* room = reply_room(bytes);
        if constexpr (applies) copy(room, source, bytes);
        return applies || source != nullptr;
    }

    [[gnu::always_inline]] bool strided(Head head, bool puts) {
        if (!has(2 * word)) return false;
        const size_t block = head.length();
        const size_t stride = take_word();
        const size_t count = take_word();
        if (block == 0 || count > largest_batch) return false;
        char* memory = resolve(head.address(), extent(block, count, stride));
        if (!applies && (memory == nullptr || (puts && !has(round_up(block * count, word))))) return false;
        if (puts) {
            const char* data = take(block * count);
            if constexpr (applies) {
                release_fence();
                copy_strided(memory, data, {block, count, stride, block});
            }
        } else {
            char* room = reply_room(block * count);
            if constexpr (applies) copy_strided(room, memory, {block, count, block, stride});
        }
        return true;
    }

    [[gnu::always_inline]] bool atomic(Head head) {
        const size_t code = head.length();
        Atomic atomic{static_cast<AtomicOp>(code & atomic_op_mask),
                      static_cast<uint8_t>(code & atomic_is_wide ? 8 : 4)};
        const bool compares = atomic.op == AtomicOp::compare_swap;
        char* memory = resolve(head.address(), atomic.width);
        if (!applies &&
            (memory == nullptr || (address_of(memory) & (atomic.width - 1)) != 0 || code >= 2 * atomic_fetches ||
             atomic.op > AtomicOp::real_add || !has(compares ? 2 * word : word))) {
            return false;
        }
        atomic.operand = take_word();
        if (compares) atomic.expected = take_word();
        char* room = (code & atomic_fetches) != 0 ? reply_room(atomic.width) : nullptr;
        if constexpr (applies) execute(memory, atomic, room);
        return true;
    }

    [[gnu::always_inline]] bool message(Head head) {
        if (!has(word + round_up(head.length(), word))) return false;
        const uint64_t tag = take_word();
        const char* data = take(head.length());
        if constexpr (applies) target_.deliver(tag, {data, head.length()});
        return true;
    }

    const char* next_;
    const char* end_;
    Target& target_;
    const AddressSpace* space_;
    char* reply_;
    size_t replied_ = 0;
};

}  // namespace

std::optional<size_t> check_batch(std::string_view records, const BatchTarget& target) {
    return Walk<false, const BatchTarget>(records, target, nullptr).run();
}

void apply_batch(std::string_view records, BatchTarget& target, char* reply) {
    Walk<true, BatchTarget>(records, target, reply).run();
}

}  // namespace quietus::spml
