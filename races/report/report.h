// Tells the user of a race, once for each pair of source lines in the job.
//
// Finding lines and printing take the program's malloc, which a hook must not use. So a race is first only noted, and
// is told when a thread of the PE is in the library, exits or crashes.
#pragma once

#include "races/checker.h"

namespace quietus::races {

// `viewpoint` is that of the later access. The callers of both hold no lock.
void note_for_report(Checker& checker, const Race& race, const Viewpoint& viewpoint);
void report_noted(Checker& checker);
// For a PE that is ending outside the routines that the checker stands in front of.
void report_last_races();

}  // namespace quietus::races
