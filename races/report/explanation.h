// Why nothing orders two accesses, and the call that would.
#pragma once

#include "races/model/access.h"
#include "races/report/sites.h"

namespace quietus::races {

std::string explanation(const SiteTable& sites, const Race& race, const Viewpoint& viewpoint);

}  // namespace quietus::races
