#include "races/memory/buffers.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace quietus::races {

bool Buffers::may_hold(uintptr_t address, size_t bytes) const {
    if (is_empty_.load(std::memory_order_relaxed)) return false;
    const auto is_marked = [&](uintptr_t at) {
        return lines_[at / line_bytes % lines_.size()].load(std::memory_order_relaxed);
    };
    return bytes > line_bytes || is_marked(address) || is_marked(address + bytes - 1);
}

void Buffers::record(uintptr_t address, size_t bytes, const Access& access, const Viewpoint& viewpoint,
                     std::vector<Race>& races) {
    const uintptr_t end = address + bytes;
    if (end <= address || (!access.outlasts_call() && !may_hold(address, bytes))) return;
    const std::lock_guard guard(lock_);
    auto buffer = buffers_.upper_bound(address);
    if (buffer != buffers_.begin() && std::prev(buffer)->second.end > address) --buffer;
    for (; buffer != buffers_.end() && buffer->first < end; ++buffer) {
        const Access& earlier = buffer->second.access;
        if (!conflict(earlier, access) || viewpoint.follows(earlier)) continue;
        if (!races.empty() && races.back().earlier.site == earlier.site) continue;
        const int pe = static_cast<int>(access.origin.pe());
        races.push_back({earlier, access, pe, std::max(address, buffer->first), true});
    }
    if (access.outlasts_call()) keep(address, end, access);
}

void Buffers::split_at(uintptr_t address) {
    const auto after = buffers_.lower_bound(address);
    if (after == buffers_.begin()) return;
    Buffer& across = std::prev(after)->second;
    if (across.end > address)
        buffers_.emplace_hint(after, address, Buffer{std::exchange(across.end, address), across.access});
}

void Buffers::keep(uintptr_t start, uintptr_t end, const Access& access) {
    split_at(start);
    split_at(end);
    const auto after = buffers_.erase(buffers_.lower_bound(start), buffers_.lower_bound(end));
    Buffer* before = after == buffers_.begin() ? nullptr : &std::prev(after)->second;
    if (before != nullptr && before->end == start && before->access == access) {
        before->end = end;
    } else {
        buffers_.emplace_hint(after, start, Buffer{end, access});
    }

    const uintptr_t first = start / line_bytes;
    for (uintptr_t line = first; line <= (end - 1) / line_bytes && line - first < lines_.size(); line++) {
        std::atomic<bool>& is_marked = lines_[line % lines_.size()];
        if (is_marked.load(std::memory_order_relaxed)) continue;
        is_marked.store(true, std::memory_order_relaxed);
        marked_lines_.push_back(line % lines_.size());
    }
    is_empty_.store(false, std::memory_order_relaxed);
    Layout::watch_other(start, end);
}

void Buffers::retire(const Viewpoint& viewpoint, const Layout& layout) {
    if (is_empty_.load(std::memory_order_relaxed)) return;
    const std::lock_guard guard(lock_);
    std::erase_if(buffers_, [&](const auto& buffer) { return viewpoint.follows(buffer.second.access); });
    if (!buffers_.empty()) return;
    unmark_lines();
    layout.watch_only_neighbours();
}

void Buffers::clear() {
    const std::lock_guard guard(lock_);
    buffers_.clear();
    unmark_lines();
}

void Buffers::unmark_lines() {
    for (const uint16_t line : marked_lines_) lines_[line].store(false, std::memory_order_relaxed);
    marked_lines_.clear();
    is_empty_.store(true, std::memory_order_relaxed);
}

}  // namespace quietus::races
