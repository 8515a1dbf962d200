#include "races/routines/routine.h"

#include <quietus/inline.h>

namespace quietus::races {

Routine::Routine(Next& next, const char* name, uintptr_t caller) : next_(next.address()) {
    if (!entry_.is_outermost()) return;
    Site& alias = quietus_checker_services.alias();
    lends_name_ = alias.name == nullptr;  // or else a Fortran routine has lent its own
    if (lends_name_) alias = {name, reinterpret_cast<const void*>(caller)};
    if (entry_) site_ = entry_->site(alias.name, address_of(alias.caller));
}

Routine::~Routine() {
    quietus_races_thread.context = context_;
    if (lends_name_) quietus_checker_services.alias() = {};
}

}  // namespace quietus::races

// Code that was compiled without the checker has routines inlined. With no PE in their table, they call the checker's.
namespace {
constinit std::array<quietus_context, 1 << 16> no_contexts{};
}
constinit const void* const quietus_contexts = no_contexts.data();
