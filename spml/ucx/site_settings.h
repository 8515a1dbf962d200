// What the user or the site has chosen for UCX, in the environment or in a ucx.conf.
#pragma once

#include <string>

namespace quietus::spml {

// `name` lacks the prefix UCX_. Empty if nobody has set it.
std::string chosen_ucx_setting(const std::string& name);

}  // namespace quietus::spml
