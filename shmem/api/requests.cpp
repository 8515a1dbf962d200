// The completion of non-blocking collectives.
#include "shmem/api/routine.h"

using namespace quietus;

namespace {

constexpr int no_request = -1;

bool holds_request(const Call& call, const shmemx_req_h* request) {
    if (request == nullptr) fail_on_null_request();
    return call && *request != SHMEMX_REQ_INVALID;
}

}  // namespace

ROUTINE(int, shmemx_req_test, shmemx_req_h* request) {
    const Call call(HERE, Call::synchronizes);
    if (!holds_request(call, request)) return no_request;
    if (!runtime().nonblocking.test(*request)) return 1;
    *request = SHMEMX_REQ_INVALID;
    return 0;
}

ROUTINE(int, shmemx_req_wait, shmemx_req_h* request) {
    const Call call(HERE, Call::synchronizes);
    if (!holds_request(call, request)) return no_request;
    runtime().nonblocking.await(*request);
    *request = SHMEMX_REQ_INVALID;
    return 0;
}
