#include "spml/ucx_worker.h"

#include "common/failure.h"
#include "common/floating_point_guard.h"
#include "common/signal_block.h"
#include "spml/wait.h"

namespace quietus::spml {

void Completion::await() const {
    if (!done()) wait_for_peer(pe(), [this] { return done(); });
}

UcxWorker::UcxWorker(Network& network, ucs_status_t& status) : open_count_(gate_count & ~1U), network_(network) {
    const SignalBlock block;         // UCX may start a thread
    const FloatingPointGuard guard;  // UCX 1.22 computes with NaN here, which Fortran's STOP would report
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    status = ucp_worker_create(network.ucx->handle(), &params, &worker_);
    if (status != UCS_OK) worker_ = nullptr;
}

void UcxWorker::turn_away() {
    if (this_thread.closes_gate && worker_ != nullptr) return;
    unlock();
    if (this_thread.closes_gate) fail("called after the PE was finalized at exit");
    park();
}

std::string UcxWorker::address() const {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    const ucs_status_t status = ucp_worker_query(worker_, &attributes);
    if (status != UCS_OK) fail("UCX gives no address for this PE: %s", ucs_status_string(status));
    std::string address(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(worker_, attributes.address);
    return address;
}

ucp_ep_h UcxWorker::endpoint(int pe) {
    if (const auto known = endpoints_.find(pe); known != endpoints_.end()) return known->second;
    if (is_closed_) return nullptr;
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t*>(network_.directory->contact(pe).worker_address.data());
    ucp_ep_h endpoint = nullptr;
    const ucs_status_t status = ucp_ep_create(worker_, &params, &endpoint);
    if (status != UCS_OK) {
        network_.report_failure(pe, status);
        sleep_forever();  // the job is ending
    }
    return endpoints_[pe] = endpoint;
}

void UcxWorker::receive_messages(unsigned id, ucp_am_recv_callback_t handler, void* argument) {
    ucp_am_handler_param_t params{};
    params.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG |
                        UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
    params.id = id;
    params.cb = handler;
    params.arg = argument;
    params.flags = UCP_AM_FLAG_WHOLE_MSG;
    const ucs_status_t status = ucp_worker_set_am_recv_handler(worker_, &params);
    if (status != UCS_OK) fail("UCX refuses a message handler: %s", ucs_status_string(status));
}

void UcxWorker::send_message(Request& request, ucp_ep_h endpoint, unsigned id, std::string_view header,
                             std::string_view payload, uint32_t flags) {
    if (is_closed_) return request.finish();
    ucp_request_param_t params = parameters(request);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = flags;
    track(request,
          ucp_am_send_nbx(endpoint, id, header.data(), header.size(), payload.data(), payload.size(), &params));
}

ucp_request_param_t UcxWorker::parameters(Request& request) {
    request.worker_ = this;
    ucp_request_param_t params{};
    params.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    params.cb.send = complete;
    params.user_data = &request;
    return params;
}

ucp_request_param_t UcxWorker::message_receive_parameters(Request& request) {
    ucp_request_param_t params = parameters(request);
    params.cb.recv_am = [](void* handle, ucs_status_t status, size_t, void* own) { complete(handle, status, own); };
    return params;
}

ucp_request_param_t UcxWorker::tag_receive_parameters(Request& request) {
    ucp_request_param_t params = parameters(request);
    params.cb.recv = [](void* handle, ucs_status_t status, const ucp_tag_recv_info_t*, void* own) {
        complete(handle, status, own);
    };
    return params;
}

// UCX may run the callback before the call that starts the operation returns; the count then dips and recovers.
void UcxWorker::track(Request& request, ucs_status_ptr_t result) {
    if (!UCS_PTR_IS_PTR(result)) return conclude(request, UCS_PTR_STATUS(result));
    requests_++;
    network_.note_unfinished_work();
}

void UcxWorker::complete(void* handle, ucs_status_t status, void* request) {
    auto& own = *static_cast<Request*>(request);
    UcxWorker& worker = *own.worker_;
    ucp_request_free(handle);
    worker.requests_--;
    worker.conclude(own, status);
}

void UcxWorker::conclude(Request& request, ucs_status_t status) {
    if (status != UCS_OK) network_.report_failure(request.pe(), status);
    // In a job that is being aborted, nobody may take a failed transfer for a finished one.
    if (status == UCS_OK || network_.errors_expected) request.finish();
}

void UcxWorker::close_endpoints() {
    is_closed_ = true;
    for (const auto& [pe, endpoint] : endpoints_) {
        auto* request = new Detached(pe);
        const ucp_request_param_t params = parameters(*request);
        ucs_status_ptr_t result = ucp_ep_close_nbx(endpoint, &params);
        track(*request, UCS_PTR_IS_ERR(result) ? nullptr : result);
    }
    endpoints_.clear();
}

void UcxWorker::destroy() {
    if (worker_ != nullptr) ucp_worker_destroy(std::exchange(worker_, nullptr));
}

}  // namespace quietus::spml
