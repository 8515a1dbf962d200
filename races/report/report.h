// Tells the user of a race, once for each pair of source lines in the job.
#pragma once

#include "races/checker.h"

namespace quietus::races {

// `viewpoint` is that of the later access. The caller holds no lock.
void report(Checker& checker, const Race& race, const Viewpoint& viewpoint);

}  // namespace quietus::races
