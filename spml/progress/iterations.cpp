#include "spml/iterations.h"

#include "common/output/message.h"
#include "common/system/cpu.h"

namespace quietus::spml {
namespace {

// ThreadSanitizer keeps as much for a stack as for a thread.
constexpr size_t most_sanitized_strands = 64;

}  // namespace

// Its destructor is the first thing that exit runs. The handlers that follow must not return to other iterations.
struct Iterations::Owner {
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() {
        release();
        if (running_ == nullptr) return;
        running_ = nullptr;
        this_thread.task = nullptr;
        this_thread.callback = nullptr;
    }
};

Iterations::Iterations()
    : waiters_(new Waiter[most_waiters]),
      overflow_watch_([] { return running_ != nullptr ? &running_->current_->stack() : nullptr; }) {}

[[gnu::noinline]] Iterations& Iterations::make() {
    static thread_local const Owner owner;
    return *(made_ = new Iterations);
}

void Iterations::release() {
    if (made_ != nullptr && made_->count_ == 0) delete std::exchange(made_, nullptr);
}

size_t* Iterations::begin(size_t count, Body body, void* argument, size_t stack_size) {
    if (std::exchange(stack_size_, stack_size) != stack_size) idle_.clear(), strands_.clear();
    most_strands_ = __tsan_create_fiber != nullptr ? most_sanitized_strands : most_waiters - 1;
    next_ = 0, count_ = count, body_ = body, argument_ = argument;
    running_ = this;
    outer_call_ = std::exchange(this_thread.call, {});
    this_thread.task = &caller_;
    this_thread.callback = "an iteration of shmemx_forall";
    return &next_;
}

void Iterations::finish() {
    hand_over(caller_);
    if (next_ < count_) {  // there was no room for a stack
        run_remaining();
        hand_over(caller_);
    }
    count_ = 0;
    if (!turns_.empty()) turns_.clear();
    running_ = nullptr;
    this_thread.call = outer_call_;
    this_thread.task = nullptr;
    this_thread.callback = nullptr;
}

void Iterations::run_remaining() noexcept {
    while (next_ < count_) body_(next_++, argument_);
}

void Iterations::Strand::suspend(const Condition* condition) {
    Iterations& loop = *running_;
    if (this_thread.closes_gate) [[unlikely]] {  // this iteration is ending the job
        this_thread.task = nullptr;
        if (condition != nullptr) wait(condition->done, condition->explain);
        return;
    }
    const auto* frame = static_cast<const char*>(__builtin_frame_address(0));
    if (has_stack() && !stack().holds(frame)) fail_on_overflow(stack());
    wait_for(condition);
    loop.any_yielded_ |= condition == nullptr;
    loop.waiter(loop.end_++) = {this, condition != nullptr ? condition->request : nullptr, frame};
    loop.hand_over(*this);
}

[[gnu::always_inline]] inline Iterations::Strand& Iterations::choose_next() {
    // The tops of thousands of stacks do not fit in the first cache.
    constexpr size_t strands_ahead = 4;
    constexpr size_t lines_of_frames = 6;
    for (;; await_any()) {
        while (first_ != unseen_end_) {
            const Waiter oldest = waiter(first_++);
            if (!oldest.can_resume()) {
                waiter(end_++) = oldest;
                continue;
            }
            if (unseen_end_ - first_ > strands_ahead) {
                const Waiter& later = waiter(first_ + strands_ahead);
                __builtin_prefetch(later.strand);
                __builtin_prefetch(reinterpret_cast<const char*>(later.strand) + cache_line);
                for (size_t line = 0; line < lines_of_frames; line++)
                    __builtin_prefetch(later.frame + line * cache_line - 2 * cache_line);
            }
            return *oldest.strand;
        }
        if (Strand* strand = next_ < count_ ? idle_strand() : nullptr) return *strand;
        if (first_ == end_) return caller_;
    }
}

[[gnu::always_inline]] inline void Iterations::hand_over(Strand& from) {
    Strand& next = choose_next();
    if (&next == &from) return;
    current_ = &next;
    from.switch_to(next);
}

Iterations::Strand* Iterations::idle_strand() {
    if (!idle_.empty()) {
        Strand* strand = idle_.back();
        idle_.pop_back();
        return strand;
    }
    if (strands_.size() >= most_strands_) return nullptr;
    auto strand = std::make_unique<Strand>(stack_size_);
    if (!strand->has_stack()) {
        most_strands_ = strands_.size();
        return nullptr;
    }
    const auto serve = [](void* self) {
        this_thread.call = this_thread.alias = {};
        for (Iterations& loop = *static_cast<Iterations*>(self);;) {
            loop.run_remaining();
            loop.idle_.push_back(loop.current_);
            loop.hand_over(*loop.current_);
        }
    };
    strand->start(serve, this);
    return strands_.emplace_back(std::move(strand)).get();
}

[[gnu::noinline]] void Iterations::await_any() {
    Task* const task = std::exchange(this_thread.task, nullptr);
    const Site call = this_thread.call;
    const Site alias = this_thread.alias;
    if (call.name == nullptr) this_thread.call.name = "shmemx_forall";
    const auto any_can_resume = [this] {
        for (size_t position = first_; position != end_; position++) {
            if (waiter(position).can_resume()) return true;
        }
        return false;
    };
    if (std::exchange(any_yielded_, false)) {
        poll_once();
    } else {
        wait(any_can_resume, [this, call](Stall& stall) {
            this_thread.call = call;
            explain(stall);
        });
    }
    unseen_end_ = end_;
    this_thread.call = call;
    this_thread.alias = alias;
    this_thread.task = task;
}

// The loop is stuck only if all its iterations are. Of those, one that waits for another PE's lock says the most.
void Iterations::explain(Stall& stall) {
    const auto weight = [](const Stall& of) { return !of.needs_program ? 2 : of.subject.has_value(); };
    const Strand* chosen = nullptr;
    for (size_t position = first_; position != end_ && (chosen == nullptr || stall.needs_program); position++) {
        const Waiter& candidate = waiter(position);
        Stall own;
        if (!candidate.can_resume()) candidate.strand->explain(own);
        if (chosen != nullptr && weight(own) <= weight(stall)) continue;
        chosen = candidate.strand;
        stall = std::move(own);
    }
    if (chosen != nullptr && chosen != current_) this_thread.call = chosen->call();
    stall.what += formatted(", in shmemx_forall (%zu waiting, %zu not started)", end_ - first_, count_ - next_);
}

void Iterations::await_turn(const void* lock, FunctionRef<void(Stall&)> explain) {
    Turns& turns = turns_.try_emplace(lock, Turns{current_}).first->second;
    if (turns.holder == current_) return;
    Turn turn;
    turn.strand = current_;
    turn.add_part(-1);
    (turns.first == nullptr ? turns.first : turns.last->next) = &turn;
    turns.last = &turn;
    const auto done = [&] { return turn.test(); };
    const Task::Condition condition{done, explain, &turn};
    current_->suspend(&condition);
}

void Iterations::pass_turn(const void* lock) {
    const auto entry = turns_.find(lock);
    if (entry == turns_.end()) return;
    Turns& turns = entry->second;
    if (turns.first == nullptr) return static_cast<void>(turns_.erase(entry));
    Turn& turn = *std::exchange(turns.first, turns.first->next);
    turns.holder = turn.strand;
    turn.finish_part();
}

}  // namespace quietus::spml
