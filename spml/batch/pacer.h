// Decides how soon an open batch leaves if the program does not send it by waiting, as one that polls with plain loads
// never does. Haste costs a message or a wake-up, so it is kept from streams and from programs that do wait.
#pragma once

#include <algorithm>
#include <utility>

#include "spml/progress/ticker.h"

namespace quietus::spml {

// Calls are made under the worker's lock.
class Pacer {
public:
    explicit Pacer(Ticker& ticker) : ticker_(ticker) {}

    // An operation that nobody waits for has opened the only open batch. Returns whether to send that at once.
    bool begin_burst(uint64_t time) {
        if (was_sent_by_tick_ && ticker_.time_left_of_stream(time) != 0) {
            await_full_batch();
            return false;
        }
        const uint64_t silence = time - std::min(time, std::max(sent_at_, ticker_.displaced_until()));
        const bool has_paused = silence > pause;
        const bool has_waited = ticker_.take_program_has_polled();
        if (was_sent_by_tick_ && has_paused) {
            hasty_bursts_ = most_hasty_bursts;
        } else if (silence > Ticker::tick) {
            hasty_bursts_ = std::max(hasty_bursts_, 1U);
        } else if (has_waited && hasty_bursts_ != 0) {
            hasty_bursts_--;
        }
        if (hasty_bursts_ == 0) return false;
        // If the timer has only cut a stream in two, it waits longer the next time.
        delay_ = was_sent_by_tick_ && !has_paused ? std::min(2 * delay_, Ticker::tick) : shortest_delay;
        if (has_paused) return true;
        if (delay_ < Ticker::tick) ticker_.hurry(delay_);
        return false;
    }

    // A batch has filled and left. While each does so in the time of the one before, the timer never expires.
    void continue_stream(uint64_t opened_at, uint64_t time) {
        stream_delay_ = shortest_delay + (time - opened_at) * 3 / 2;
        if (stream_delay_ < Ticker::tick) ticker_.note_streaming(time + stream_delay_);
        await_full_batch();
    }

    void note_send(uint64_t time, bool by_tick) {
        sent_at_ = time, was_sent_by_tick_ = by_tick;
        if (by_tick) ticker_.note_cut();
    }

private:
    void await_full_batch() const {
        if (hasty_bursts_ != 0 && stream_delay_ < Ticker::tick) ticker_.hurry(stream_delay_);
    }

    // Operations further apart than this lose little by a message each.
    static constexpr uint64_t pause = 15 * microsecond;
    static constexpr uint64_t shortest_delay = 20 * microsecond;
    // Together they cost about as much as one late batch.
    static constexpr unsigned most_hasty_bursts = 16;

    Ticker& ticker_;
    uint64_t sent_at_ = 0;
    bool was_sent_by_tick_ = false;
    unsigned hasty_bursts_ = most_hasty_bursts;  // left until the program counts as one that waits
    uint64_t delay_ = shortest_delay;
    uint64_t stream_delay_ = Ticker::tick;
};

}  // namespace quietus::spml
