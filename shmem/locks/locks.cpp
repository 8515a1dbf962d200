#include "shmem/locks/locks.h"

#include <bit>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "shmem/call/arguments.h"
#include "shmem/watch/variable_names.h"
#include "shmem/watch/wait_subject.h"

namespace quietus {
namespace {

using spml::AtomicOp;
using spml::Switch;

// What both kinds of lock need.
class LockSite {
public:
    LockSite(const void* lock, size_t size)
        : job_(runtime()),
          lock_(lock),
          address_(atomic_address(lock, size, sizeof(uint32_t))),
          is_wide_(size == sizeof(long)) {
        // Any PE may keep a part of the lock's queue.
        if (job_.examines_targets && address_.segment() != spml::heap_segment) {
            const int others = job_.has_several_programs ? job_.fabric.size() : 0;
            for (int pe = 0; pe < others; pe++) examine_target(lock, pe);
            examine_target(lock, home());
        }
    }

    // Tickets take the fewest cache misses, but every waiter reads the lock's home.
    bool uses_tickets() const {
        return is_wide_ && address_.offset() % sizeof(long) == 0 && !job_.world.spans_hosts() &&
               job_.fabric.memory().shares(address_.segment()) && !job_.fabric.atomics_use_ucx();
    }

protected:
    // Spread out, so that an array of locks does not load one PE.
    int home() const {
        return static_cast<int>(static_cast<uint32_t>(address_.offset() / sizeof(long)) % job_.fabric.size());
    }

    template <class Done>
    void await_turn(const Done& done) const {
        bool marked = false;
        spml::spin_then_wait(Switch::allowed, done, [&](spml::Stall& stall) {
            if (!std::exchange(marked, true)) job_.held_locks.set_acquired(lock_, false);
            stall.what = "for the lock " + variable_name(job_.fabric.memory(), lock_);
            stall.needs_program = true;
            stall.subject = WaitSubject{WaitSubject::Kind::lock, address_.bits};
        });
        if (marked) job_.held_locks.set_acquired(lock_, true);
    }

    Runtime& job_;
    const void* lock_;
    spml::Address address_;
    bool is_wide_;
};

// The high half of the home's word is the next ticket, and the low half the one being served. A free lock is zero
// again, since a global variable may serve a later job, which has another home for it or uses a queue.
class TicketLock : LockSite {
public:
    explicit TicketLock(const LockSite& site)
        : LockSite(site), word_(reinterpret_cast<uint64_t*>(job_.fabric.direct(home(), address_, sizeof(long)))) {}

    void acquire() const {
        const uint64_t found = __atomic_fetch_add(word_, one_ticket, __ATOMIC_ACQUIRE);
        had_to_wait_ = !is_free(found);
        if (!had_to_wait_) return;
        const auto ticket = static_cast<uint32_t>(found / one_ticket);
        await_turn([&] {
            const auto look = [&] { return ticket - static_cast<uint32_t>(__atomic_load_n(word_, __ATOMIC_ACQUIRE)); };
            uint32_t ahead = look();
            // Where PEs share cores, the next in turn keeps its core for a moment: all the others wait for it.
            const bool shares_cores = spml::wait_policy.spins == 0;
            for (int looks = 0; shares_cores && ahead == 1 && looks < looks_when_next; looks++) ahead = look();
            // Those far back in the queue look less often, and leave the line to the next in turn.
            for (uint32_t pauses = 1; pauses < std::min(ahead, longest_pause); pauses++) cpu_relax();
            return ahead == 0;
        });
    }
    bool try_acquire() const {
        uint64_t found = 0;
        while (!__atomic_compare_exchange_n(word_, &found, found + one_ticket, false, __ATOMIC_ACQUIRE,
                                            __ATOMIC_RELAXED)) {
            if (!is_free(found)) return false;
        }
        return true;
    }
    void release() const {
        uint64_t left = one_ticket;
        if (!had_to_wait_ && __atomic_compare_exchange_n(word_, &left, 0, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
        constexpr int low_half = std::endian::native == std::endian::little ? 0 : 1;
        __atomic_fetch_add(reinterpret_cast<uint32_t*>(word_) + low_half, 1, __ATOMIC_RELEASE);
        left = __atomic_load_n(word_, __ATOMIC_RELAXED);
        if (is_free(left)) __atomic_compare_exchange_n(word_, &left, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }

private:
    static bool is_free(uint64_t word) { return word / one_ticket == word % one_ticket; }

    static constexpr uint64_t one_ticket = uint64_t{1} << 32;
    static constexpr uint32_t longest_pause = 256;
    static constexpr int looks_when_next = 4000;  // about as long as the holder needs to get a core back
    // Only a hint. Under contention, an attempt to reset the word would fail and delay the hand-over.
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool had_to_wait_ = false;
    uint64_t* word_;
};

// Mellor-Crummey and Scott's queue. The home's word names the last PE in it, and each PE's own word its successor and
// whether its turn has come. PEs are stored plus one. A narrow lock packs all three into 32 bits.
class QueueLock : LockSite {
public:
    explicit QueueLock(const LockSite& site)
        : LockSite(site),
          self_(job_.fabric.own_pe() + 1),
          tail_mask_(is_wide_ ? ~0U : (1U << narrow_bits) - 1),
          successor_shift_(is_wide_ ? 0 : narrow_bits),
          node_offset_(is_wide_ ? sizeof(uint32_t) : 0) {
        if (static_cast<uint32_t>(job_.fabric.size()) > tail_mask_)
            fail("a lock of 4 bytes serves at most %u PEs; declare it with 8", tail_mask_);
    }

    void acquire() const {
        const uint32_t predecessor =
            is_wide_ ? fetch(home(), address_, AtomicOp::swap, self_) : replace_tail(std::nullopt, self_);
        if (predecessor == 0) return;
        notify(predecessor, self_ << successor_shift_);
        await_turn([this] { return (node() & granted) != 0; });
    }
    bool try_acquire() const { return replace_tail(0, self_) == 0; }
    void release() const {
        if (successor() != 0 || replace_tail(self_, 0) != self_) {
            spml::wait(
                Switch::allowed, [this] { return successor() != 0; },
                [](spml::Stall& stall) { stall.what = "for the next PE in the lock's queue"; });
        }
        const uint32_t next = successor();
        fetch(job_.fabric.own_pe(), address_ + node_offset_, AtomicOp::add, -node());
        if (next != 0) notify(next, granted);
    }

private:
    static constexpr unsigned narrow_bits = 15;
    static constexpr uint32_t granted = 1U << 31;

    uint32_t node() const {
        const auto* word = reinterpret_cast<const uint32_t*>(static_cast<const char*>(lock_) + node_offset_);
        return __atomic_load_n(word, __ATOMIC_ACQUIRE) & (~0U << successor_shift_);
    }
    uint32_t successor() const { return (node() & ~granted) >> successor_shift_; }

    uint32_t fetch(int pe, spml::Address word, AtomicOp op, uint32_t operand, uint32_t expected = 0) const {
        std::array<uint32_t, 2> old{};  // room for the widest result
        job_.default_context.atomic(pe, word, {op, sizeof operand, operand, expected}, old.data(), spml::Blocking::yes);
        return old[0];
    }
    void notify(uint32_t stored_pe, uint32_t bits) const {
        job_.default_context.atomic(static_cast<int>(stored_pe - 1), address_ + node_offset_,
                                    {AtomicOp::add, sizeof bits, bits}, nullptr, spml::Blocking::no);
        job_.default_context.send_now();
    }
    // Returns the tail that it found, and leaves it if that is not the `expected` one.
    uint32_t replace_tail(std::optional<uint32_t> expected, uint32_t tail) const {
        for (uint32_t guess = expected.value_or(0);;) {
            const uint32_t found = fetch(home(), address_, AtomicOp::compare_swap, (guess & ~tail_mask_) | tail, guess);
            if (found == guess || (expected && (found & tail_mask_) != *expected)) return found & tail_mask_;
            guess = found;
        }
    }

    uint32_t self_;
    uint32_t tail_mask_;
    unsigned successor_shift_;
    size_t node_offset_;
};

template <class Action>
auto with_lock(const LockSite& site, Action action) {
    return site.uses_tickets() ? action(TicketLock(site)) : action(QueueLock(site));
}

// A PE has one place in a lock's queue, so its threads, and the iterations of their loops, take turns.
void claim(const void* lock) {
    HeldLocks::Turn turn;
    const HeldLocks::Claim claim = runtime().held_locks.claim(lock, &turn);
    if (claim == HeldLocks::Claim::made) return;
    const auto name = [lock] { return variable_name(runtime().fabric.memory(), lock); };
    if (claim == HeldLocks::Claim::caller_has_it)
        fail("this PE already holds the lock %s; release it with shmem_clear_lock first", name().c_str());
    const char* holder = claim == HeldLocks::Claim::other_thread_has_it ? "of its threads" : "iteration";
    spml::wait(
        Switch::allowed, [&] { return turn.has_come.load(std::memory_order_acquire); },
        [&](spml::Stall& stall) {
            stall.what = formatted("for another %s to release the lock %s", holder, name().c_str());
            stall.needs_program = true;
        });
}

}  // namespace

template <class Word>
void set_lock(Word* lock, Site site) {
    const Call call(site, Call::operation, -1, 0, lock);
    const LockSite where(lock, sizeof *lock);
    spml::switch_if_forced();
    claim(lock);
    with_lock(where, [](const auto& queue) { queue.acquire(); });
}

template <class Word>
int test_lock(Word* lock, Site site) {
    const Call call(site, Call::operation, -1, 0, lock);
    const LockSite where(lock, sizeof *lock);
    spml::switch_if_forced();
    if (runtime().held_locks.claim(lock, nullptr) == HeldLocks::Claim::made) {
        if (with_lock(where, [](const auto& queue) { return queue.try_acquire(); })) return 0;
        runtime().held_locks.forget(lock);
    }
    spml::yield(Switch::allowed);
    return 1;
}

template <class Word>
void clear_lock(Word* lock, Site site) {
    const Call call(site, Call::synchronizes, -1, 0, lock);
    if (!call) return;
    const LockSite where(lock, sizeof *lock);
    Runtime& job = runtime();
    if (!job.held_locks.holds(lock)) {
        fail(
            "this PE does not hold the lock %s; release a lock only after shmem_set_lock, or a shmem_test_lock that "
            "returned 0",
            variable_name(job.fabric.memory(), lock).c_str());
    }
    job.default_context.complete(Switch::allowed);
    with_lock(where, [](const auto& queue) { queue.release(); });
    job.held_locks.forget(lock);
    spml::switch_if_forced();
}

template void set_lock(long*, Site);
template void set_lock(int*, Site);
template int test_lock(long*, Site);
template int test_lock(int*, Site);
template void clear_lock(long*, Site);
template void clear_lock(int*, Site);

}  // namespace quietus
