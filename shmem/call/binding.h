// While a Fortran routine calls its C counterpart, messages and the trace name the Fortran one.
#pragma once

#include "common/threads/current_call.h"

namespace quietus {

class Binding {
public:
    explicit Binding(Site site) { this_thread.alias = site; }
    ~Binding() { this_thread.alias = {}; }
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
};

}  // namespace quietus
