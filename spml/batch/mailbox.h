// The library's own messages, kept by tag until someone takes them.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "common/system/event_loop.h"
#include "common/threads/spin_lock.h"

namespace quietus::spml {

class Mailbox {
public:
    // Each message with this tag pulls the trigger, which may be null.
    void announce(uint64_t tag, const Trigger* trigger) { announced_tag_ = tag, trigger_ = trigger; }

    void deliver(uint64_t tag, std::string_view message) {
        {
            const std::lock_guard guard(lock_);
            messages_.emplace(tag, message);
            count_ = messages_.size();
        }
        if (tag == announced_tag_ && trigger_ != nullptr) trigger_->pull();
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
    uint64_t announced_tag_ = 0;
    const Trigger* trigger_ = nullptr;
};

}  // namespace quietus::spml
