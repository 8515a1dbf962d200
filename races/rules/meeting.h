// The rules for collectives: each member follows what the others did before they entered.
#pragma once

#include "races/rules/operations.h"

namespace quietus::races {

class Meeting {
public:
    // Before the library's call. A member may read its source before any other has entered.
    Meeting(Thread& thread, SiteId site, const Turn& turn, const Extent& source, Blocking blocking = Blocking::yes);

    const Turn& turn() const { return turn_; }
    // The sum of the members' sources, in bytes. It is known after the library's call.
    size_t contributions() const;
    // After the library's call. A member may still be using its buffers when others have left.
    void leave(Thread& thread, const Extent& dest) const;

    // A non-blocking collective holds its buffers in a `lane` that no other pending one of this PE has.
    void hold(Thread& thread, const Extent& dest, unsigned lane);
    void complete(Thread& thread) const;

private:
    Checker& checker_;
    SiteId site_;
    Turn turn_;
    Extent source_;
    unsigned place_;
    Tick completion_{};
};

}  // namespace quietus::races
