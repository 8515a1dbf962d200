// The library's own messages, kept by tag until someone takes them.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "common/event_loop.h"
#include "common/spin_lock.h"

namespace quietus::spml {

// Messages with this tag are for the progress thread.
inline constexpr uint64_t control_tag = 0;

class Mailbox {
public:
    void on_control_message(const Trigger* trigger) { control_trigger_ = trigger; }

    void deliver(uint64_t tag, std::string_view message) {
        {
            const std::lock_guard guard(lock_);
            messages_.emplace(tag, message);
            count_ = messages_.size();
        }
        if (tag == control_tag && control_trigger_ != nullptr) control_trigger_->pull();
    }

    // The oldest with this tag.
    std::optional<std::string> take(uint64_t tag) {
        if (count_.load(std::memory_order_acquire) == 0) return std::nullopt;
        const std::lock_guard guard(lock_);
        const auto oldest = messages_.lower_bound(tag);
        if (oldest == messages_.end() || oldest->first != tag) return std::nullopt;
        std::string message = std::move(messages_.extract(oldest).mapped());
        count_ = messages_.size();
        return message;
    }

private:
    SpinLock lock_;
    std::atomic<size_t> count_{0};
    std::multimap<uint64_t, std::string> messages_;
    const Trigger* control_trigger_ = nullptr;
};

}  // namespace quietus::spml
