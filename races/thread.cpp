#include "races/thread.h"

#include <pthread.h>

#include <climits>
#include <functional>

#include "common/output/message.h"
#include "common/system/clock.h"
#include "races/model/object_clocks.h"
#include "races/report/report.h"

constinit __thread quietus::races::FastThread quietus_races_thread;

namespace quietus::races {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Thread* own_thread = nullptr;
constinit pthread_key_t end_key{};

// A thread that takes an ended one's number goes on from its epoch. It then seems to follow that one, which can only
// hide a race; so numbers are reused only once there are many.
class ThreadNumbers : public InOwnMemory {
public:
    std::pair<unsigned, Epoch> take() {
        constexpr unsigned always_fresh = 16;
        const std::lock_guard guard(lock_);
        if (fresh_ >= always_fresh && !ended_.empty()) {
            const auto oldest = ended_.front();
            ended_.erase(ended_.begin());
            return oldest;
        }
        if (fresh_ == max_threads) {
            quietus_checker_services.fail(
                formatted("-fsanitize=shmem checks up to %u threads of a PE at once", fresh_).c_str());
        }
        return {fresh_++, 1};
    }
    void give_back(unsigned number, Epoch next) {
        const std::lock_guard guard(lock_);
        ended_.emplace_back(number, next);
    }

private:
    SpinLock lock_;
    unsigned fresh_ = 0;
    Vector<std::pair<unsigned, Epoch>> ended_;
};

ThreadNumbers& thread_numbers() {
    static auto* numbers = new ThreadNumbers;
    return *numbers;
}

ObjectClocks& object_clocks() {
    static auto* clocks = new ObjectClocks;
    return *clocks;
}

// What the fast path has learnt, of every thread that is alive.
struct FastThreads : InOwnMemory {
    SpinLock lock;
    Vector<std::reference_wrapper<FastThread>> all;
};

FastThreads& fast_threads() {
    static auto* threads = new FastThreads;
    return *threads;
}

}  // namespace

Thread::Thread(Checker& checker, unsigned number, Epoch first_epoch)
    : checker_(checker), key_(Key::of_thread(checker.pe, number)), epoch_(first_epoch) {
    quietus_races_thread.user = number + 1;
}

// The C library allocates to hold the values of all but its first keys.
void Thread::prepare_process() { pthread_key_create(&end_key, end); }

void Thread::forget_job() {
    object_clocks().clear();
    const std::lock_guard guard(fast_threads().lock);
    for (FastThread& thread : fast_threads().all) thread.shortcuts = {};
}

Thread& Thread::current(Checker& checker) {
    if (own_thread != nullptr && &own_thread->checker_ != &checker) {
        const Key key = own_thread->sections_ ? own_thread->sections_->own_key : own_thread->key_;
        delete std::exchange(own_thread, new Thread(checker, key.thread_number(), 1));
    }
    if (own_thread != nullptr) return *own_thread;
    const auto [number, epoch] = thread_numbers().take();
    own_thread = new Thread(checker, number, epoch);
    end(nullptr);
    const std::lock_guard guard(fast_threads().lock);
    fast_threads().all.emplace_back(quietus_races_thread);
    return *own_thread;
}

// It runs in each round of the thread's destructors, and so puts off the end until the program's have had their turn.
void Thread::end(void* round) {
    if (address_of(round) < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(end_key, reinterpret_cast<void*>(address_of(round) + 1));
        return;
    }
    release_object(reinterpret_cast<void*>(pthread_self()), "the end of a thread", 0);
    is_inside = true;
    own_thread->forget_shortcuts();
    quietus_races_thread.credits = {};
    thread_numbers().give_back(own_thread->key_.thread_number(), own_thread->epoch_ + 1);
    delete std::exchange(own_thread, nullptr);
    const std::lock_guard guard(fast_threads().lock);
    std::erase_if(fast_threads().all, [](const FastThread& thread) { return &thread == &quietus_races_thread; });
}

SiteId Thread::site(const char* what, uintptr_t caller) {
    return sites_.find(caller, address_of(what),
                       [&](const CallChain& chain) { return checker_.board().sites.intern(what, chain); });
}

Epoch Thread::now() {
    if (std::exchange(epoch_has_ended_, false)) epoch_++;
    continuing_site_ = 0;
    return epoch_;
}

Epoch Thread::now_for_update(SiteId site) { return site != 0 && site == continuing_site_ ? epoch_ : now(); }

void Thread::end_epoch(SiteId continuing_site) {
    epoch_has_ended_ = true;
    continuing_site_ = continuing_site;
    forget_shortcuts();
}

const Clock& Thread::stamp(SiteId site, bool by_update) {
    clock_.raise({key_, by_update ? epoch_ : now(), site, by_update});
    return clock_;
}

void Thread::forget_shortcuts() {
    for (const uint16_t index : shortcuts_in_use_) quietus_races_thread.shortcuts[index].key = 0;
    shortcuts_in_use_.clear();
}

void Thread::publish_clock() {
    Board& board = checker_.board();
    if (board.has_unseen_order.load(std::memory_order_relaxed)) publish(board.known_to_any, board.pool, {});
}

void Thread::learn(std::span<const Tick> ticks) {
    continuing_site_ = 0;
    if (clock_.join(ticks)) publish_clock();
}

void Thread::acquire(SharedClock& clock, Pool& pool) {
    continuing_site_ = 0;
    Acquired& last = acquired_[address_of(&clock) % acquired_.size()];
    const uint64_t version = clock.version();
    if (version == 0 || (last.clock == &clock && last.version == version)) return;
    last = {&clock, version};
    clock.teach(pool, clock_);
    publish_clock();
}

void Thread::release(SharedClock& clock, Pool& pool, SiteId site) {
    stamp(site);
    publish(clock, pool, {});
    end_epoch();
}

void Thread::publish(SharedClock& clock, Pool& pool, std::span<const Tick> extra) {
    clock.absorb(pool, clock_.ticks(), extra, scratch_);
}

void Thread::acquire(const volatile void* object) {
    continuing_site_ = 0;
    ObjectClocks::Slot* source = object_clocks().for_acquire(address_of(object));
    if (source == nullptr) return;
    const std::lock_guard guard(source->lock);
    learn(source->clock.ticks());
}

void Thread::release(const volatile void* object, SiteId site) {
    ObjectClocks::Slot& target = object_clocks().for_release(address_of(object));
    const std::lock_guard guard(target.lock);
    target.clock.join(stamp(site).ticks());
    end_epoch();
}

void Thread::acquire_flag(Zone& zone, unsigned lane, std::optional<uint64_t> value) {
    acquire(zone.flags[lane], zone.pool);
    SignalValues& values = zone.signal_values[lane];
    if (!values.is_used) return;
    if (value && !values.is_also_updated) return acquire(values.clocks[value_lane_of(*value)], zone.pool);
    for (SharedClock& clock : values.clocks) acquire(clock, zone.pool);
}

void Thread::observe(Place place, size_t bytes, std::optional<uint64_t> value) {
    Zone& zone = checker_.file.zone(place.pe);
    bool has_bulk_write = false;
    for (uint64_t at = round_down(place.offset, cell_bytes); at < place.offset + bytes; at += cell_bytes) {
        acquire_flag(zone, lane_of(at), value);
        has_bulk_write |= Histories::holds_bulk_write(checker_.file.cells(place.pe)[at / cell_bytes]);
    }
    if (!has_bulk_write) return;
    Shadow(checker_.file, place.pe, findings_).land_bulk_writes(place.offset, bytes, [&](unsigned pe) {
        acquire(zone.bulk_writers[pe % sender_places], zone.pool);
    });
}

void Thread::observe_later(const volatile void* flag, size_t bytes) {
    polled_ = flag;
    polled_bytes_ = bytes;
    forget_shortcuts();
}

void Thread::catch_up() {
    if (polled_ == nullptr) return;
    const volatile void* flag = std::exchange(polled_, nullptr);
    if (const std::optional<Place> place = checker_.layout->place_of(address_of(flag), polled_bytes_)) {
        observe(*place, polled_bytes_);
    } else {
        acquire(flag);
    }
}

Access Thread::completed(Access access, size_t element_size) {
    if (!access.outlasts_call()) access.origin = key_;
    if (access.epoch == 0) access.epoch = now();
    access.element_size = element_size;
    return access;
}

void Thread::record(Place place, const Extent& extent, Access access, unsigned fenced_context) {
    access = completed(access, extent.element_size);
    {
        Shadow shadow(checker_.file, place.pe, findings_);
        for (size_t block = 0; block < extent.blocks; block++) {
            shadow.record(place.offset + block * extent.stride_bytes, extent.block_bytes, access,
                          {key_, clock_, fenced_context});
        }
    }
    report_findings(fenced_context);
}

void Thread::record(const Extent& local, Access access) {
    if (local.is_empty()) return;
    if (const std::optional<Place> place = checker_.layout->place_of(local.address, local.span())) {
        return record(*place, local, access);
    }
    Buffers& buffers = checker_.buffers;
    if (!access.outlasts_call() && !buffers.keeps_history() && !buffers.may_be_pending(local.address, local.span()))
        return;
    access = completed(access, local.element_size);
    for (size_t block = 0; block < local.blocks; block++) {
        buffers.record(local.address + block * local.stride_bytes, local.block_bytes, access, {key_, clock_},
                       findings_.races);
    }
    report_findings(0);
}

void Thread::record_own_instruction(uint64_t offset, size_t bytes, Access access, uintptr_t caller) {
    access = completed(access, bytes);
    const Cell* cells = checker_.file.cells(checker_.pe) + offset / cell_bytes;
    const auto contents = [&] { return bytes == 8 ? load_bytes<uint64_t>(cells) : *cells; };
    Shortcut shortcut;
    {
        Shadow shadow(checker_.file, checker_.pe, findings_);
        shortcut.key = quietus_races_thread.shortcut_key(caller, contents(), offset % cell_bytes);
        shadow.record(offset, bytes, access, {key_, clock_});
        shortcut.to = contents();
    }
    const size_t index = shortcut_index(shortcut.key);
    if (quietus_races_thread.shortcuts[index].key == 0) shortcuts_in_use_.push_back(index);
    quietus_races_thread.shortcuts[index] = shortcut;
    report_findings(0);
}

void Thread::record_free(uint64_t offset, size_t bytes, SiteId site) {
    const Access access = completed({.site = site, .traits = Access::writes}, 1);
    Shadow(checker_.file, checker_.pe, findings_).erase(offset, bytes, access, {key_, clock_});
    report_findings(0);
}

void Thread::renew_credits() {
    if (!checker_.buffers.keeps_history()) return;
    credits_renewed_at_ = quietus::now();
    quietus_races_thread.credits.fill(full_credit);
}

void Thread::become(Key key, Epoch epoch, const Clock& clock) {
    key_ = key;
    epoch_ = epoch;
    clock_ = clock;
    acquired_ = {};
    quietus_races_thread.user = key.thread_number() + 1;
    end_epoch();
    renew_credits();
}

void Thread::begin_section(std::span<const char> shared) {
    if (!sections_) {
        sections_ = Sections{stamp(0), {}, key_};
        return end_epoch();
    }
    // Other private memory may be the thread's own, of which a second thread would have had another.
    checker_.buffers.forget_thread(key_, shared);
    finish_section();
    const auto [number, epoch] = thread_numbers().take();
    become(Key::of_thread(checker_.pe, number), epoch, sections_->at_start);
}

void Thread::finish_section() {
    sections_->finished.join(stamp(0).ticks());
    if (key_ == sections_->own_key) {
        sections_->own_epoch = epoch_;
    } else {
        thread_numbers().give_back(key_.thread_number(), epoch_ + 1);
    }
}

void Thread::end_sections() {
    if (!sections_) return;
    finish_section();
    become(sections_->own_key, sections_->own_epoch, sections_->finished);
    sections_.reset();
}

void Thread::report_findings(unsigned fenced_context) {
    if (std::exchange(findings_.has_forgotten, false)) {
        checker_.tell_once(
            Notice::forgetting,
            "to bound its memory, the race checker is forgetting some accesses, and may miss their races");
    }
    if (findings_.races.empty()) return;
    for (const Race& race : findings_.races) note_for_report(checker_, race, {key_, clock_, fenced_context});
    findings_.races.clear();
    if (may_report_) report_noted(checker_);
}

Entry::Entry(Kind kind) {
    Checker* checker = Checker::running();
    if (!is_outermost() || checker == nullptr) return;
    thread_ = &Thread::current(*checker);
    thread_->may_report_ = kind == routine;
    if (kind == routine) report_noted(*checker);
    thread_->catch_up();
    // Often enough to follow the program through its phases, and seldom enough to cost little.
    if (kind != access && has_threads && quietus::now() - thread_->credits_renewed_at_ > millisecond)
        thread_->renew_credits();
}

void expect_threads() {
    has_threads = true;
    quietus_races_watched.has_others = true;
}

void acquire_object(const volatile void* object) {
    if (!has_threads.load(std::memory_order_relaxed)) return;
    if (const Entry thread; thread) thread->acquire(object);
}

void release_object(const volatile void* object, const char* routine, uintptr_t caller) {
    if (!has_threads.load(std::memory_order_relaxed)) return;
    if (const Entry thread; thread) thread->release(object, thread->site(routine, caller));
}

}  // namespace quietus::races
