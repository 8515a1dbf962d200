#include "races/memory/buffers.h"

#include <mutex>

#include "races/memory/fast_path.h"

namespace quietus::races {
namespace {

// A history that grows beyond this starts again, which can only hide a race.
constexpr size_t most_ranges = 8192;

template <class Visit>
void for_each_line(uintptr_t start, uintptr_t end, const Visit& visit) {
    const size_t lines = std::min((end - 1) / line_bytes - start / line_bytes + 1, line_count);
    for (size_t line = 0; line < lines; line++) visit(line_of(start + line * line_bytes));
}

}  // namespace

bool Buffers::may_be_pending(uintptr_t address, size_t bytes) const {
    const auto is_marked = [&](uintptr_t at) {
        return quietus_races_watched.is_pending[line_of(at)].load(std::memory_order_relaxed);
    };
    return has_pending() && (bytes > line_bytes || is_marked(address) || is_marked(address + bytes - 1));
}

void Buffers::record(uintptr_t address, size_t bytes, const Access& access, const Viewpoint& viewpoint,
                     Vector<Race>& races) {
    const uintptr_t end = address + bytes;
    const bool has_history = keeps_history();
    if (end <= address || (!has_history && !access.outlasts_call() && !may_be_pending(address, bytes))) return;
    const std::lock_guard guard(lock_);
    pending_.check(address, end, access, viewpoint, races);
    if (access.outlasts_call()) keep_pending(address, end, access);
    if (!has_history) return;
    for (const AccessMap& map : by_calls_) map.check(address, end, access, viewpoint, races);
    if (!access.has(Access::direct)) {
        for (const AccessMap& map : sampled_) map.check(address, end, access, viewpoint, races);
    }
    keep_in_history(address, end, access);
}

void Buffers::keep_pending(uintptr_t start, uintptr_t end, const Access& access) {
    pending_.keep(start, end, access);
    sweep_credit_ += 2;  // it may have split another
    for_each_line(start, end, [&](size_t line) {
        std::atomic<bool>& is_marked = quietus_races_watched.is_pending[line];
        if (is_marked.load(std::memory_order_relaxed)) return;
        is_marked.store(true, std::memory_order_relaxed);
        pending_lines_.push_back(line);
    });
    has_pending_.store(true, std::memory_order_relaxed);
    quietus_races_watched.has_others.store(true, std::memory_order_relaxed);
}

void Buffers::keep_in_history(uintptr_t start, uintptr_t end, const Access& access) {
    const bool is_direct = access.has(Access::direct);
    AccessMap& map = (is_direct ? sampled_ : by_calls_)[access.has(Access::writes) ? 1 : 0];
    if (map.size() >= most_ranges) is_direct ? map.clear() : clear_calls();
    map.keep(start, end, access);
    if (is_direct) return;
    const uint16_t own = quietus_races_thread.user;
    for_each_line(start, end, [&](size_t line) {
        std::atomic<uint16_t>& user = quietus_races_watched.users[line];
        const uint16_t last = user.load(std::memory_order_relaxed);
        if (last != own && last != several_users)
            user.store(last == 0 ? own : several_users, std::memory_order_relaxed);
    });
}

// A buffer that is kept too long only slows accesses to it. So a sweep waits until the operations and the quiets since
// the last have paid for it, and many quiets beside many pending operations do not each go through them all.
void Buffers::retire(const Viewpoint& viewpoint, const Layout& layout) {
    constexpr size_t credit_of_a_quiet = 8;
    if (!has_pending()) return;
    const std::lock_guard guard(lock_);
    sweep_credit_ += credit_of_a_quiet;
    if (sweep_credit_ < pending_.size()) return;
    sweep_credit_ = 0;
    pending_.forget_if([&](uintptr_t /*start*/, const Access& access) { return viewpoint.follows(access); });
    if (pending_.size() != 0) return;
    unmark_pending();
    if (!has_threads && !layout.has_neighbours()) quietus_races_watched.has_others = false;
}

void Buffers::forget(uintptr_t start, uintptr_t end) {
    const std::lock_guard guard(lock_);
    for (AccessMap* map : maps()) map->forget(start, end);
}

void Buffers::forget_thread(Key thread, std::span<const char> kept) {
    const std::lock_guard guard(lock_);
    for (AccessMap* map : maps()) {
        map->forget_if([&](uintptr_t start, const Access& access) {
            return access.origin.thread() == thread && start - address_of(kept.data()) >= kept.size();
        });
    }
}

void Buffers::clear() {
    const std::lock_guard guard(lock_);
    for (AccessMap* map : maps()) map->clear();
    unmark_pending();
    clear_calls();
}

void Buffers::unmark_pending() {
    for (const uint16_t line : pending_lines_)
        quietus_races_watched.is_pending[line].store(false, std::memory_order_relaxed);
    pending_lines_.clear();
    has_pending_.store(false, std::memory_order_relaxed);
}

void Buffers::clear_calls() {
    for (AccessMap& map : by_calls_) map.clear();
    for (std::atomic<uint16_t>& user : quietus_races_watched.users) user.store(0, std::memory_order_relaxed);
}

}  // namespace quietus::races
