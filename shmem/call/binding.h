// While a Fortran routine calls its C counterpart, messages and the trace name the Fortran one.
#pragma once

#include "common/threads/current_call.h"

namespace quietus {

class Binding {
public:
    explicit Binding(Site site) {
        this_thread.alias = site;
        last_name_ = site.name;
    }
    ~Binding() { this_thread.alias = {}; }
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;

    // Whether the current call came from Fortran. The race checker sets the alias too.
    static bool is_current() { return this_thread.call.name == last_name_; }

private:
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local const char* last_name_ = nullptr;
};

}  // namespace quietus
