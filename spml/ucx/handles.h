// Converts between UCX's handles and the opaque types under which other folders hold them.
#pragma once

#include <ucp/api/ucp.h>

#include "common/system/floating_point_guard.h"
#include "spml/ucx/context.h"
#include "spml/ucx/worker.h"

namespace quietus::spml {

inline ucp_context_h to_ucx(ContextHandle* context) { return reinterpret_cast<ucp_context_h>(context); }
inline ucp_worker_h to_ucx(WorkerHandle* worker) { return reinterpret_cast<ucp_worker_h>(worker); }
inline ucp_ep_h to_ucx(Endpoint* endpoint) { return reinterpret_cast<ucp_ep_h>(endpoint); }
inline ucp_mem_h to_ucx(MemoryHandle* memory) { return reinterpret_cast<ucp_mem_h>(memory); }

// A UCX operation as a part of a request: `UcxOperation operation(...); operation.track(ucp_..._nbx(&parameters))`.
class UcxOperation {
public:
    UcxOperation(Request& request, int pe);
    void track(ucs_status_ptr_t result);
    // The callback, for operations whose own has more parameters.
    static void complete(void* handle, ucs_status_t status, void* request);

    ucp_request_param_t parameters{};

private:
    FloatingPointGuard guard_;  // UCX may choose a protocol in any call, and divides by zero when it does
    Request& request_;
};

}  // namespace quietus::spml
