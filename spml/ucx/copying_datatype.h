// A datatype for plain bytes that UCX copies through its own buffers, and so never registers.
#pragma once

#include <ucp/api/ucp.h>

namespace quietus::spml {

void use_copying_datatype(ucp_request_param_t& parameters);

}  // namespace quietus::spml
