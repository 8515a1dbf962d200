// Lets a binding for another language lend its own name to the C routine that it calls.
#pragma once

#include "common/current_call.h"

namespace quietus {

class Binding {
public:
    explicit Binding(Site site) { this_thread.alias = site; }
    ~Binding() { this_thread.alias = {}; }
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
};

}  // namespace quietus
