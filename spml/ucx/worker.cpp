#include "spml/ucx/worker.h"
#include "spml/ucx/probe.h"

#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/system/floating_point_guard.h"
#include "common/system/signal_block.h"
#include "spml/memory/direct.h"
#include "spml/memory/directory.h"
#include "spml/progress/engine.h"
#include "spml/ucx/copying_datatype.h"
#include "spml/ucx/errors.h"
#include "spml/ucx/handles.h"
#include "spml/ucx/listeners.h"
#include "spml/ucx/registrations.h"

namespace quietus::spml {
namespace {

// Of all workers. UCX may run a callback before the call that starts its operation returns; the count then dips.
std::atomic<long> unfinished_operations{0};

void conclude(Request& request, ucs_status_t status) {
    if (status != UCS_OK) report_lost_connection(request.pe(), ucs_status_string(status));
    // In a job that is being aborted, nobody may take a failed transfer for a finished one.
    if (status == UCS_OK || peers_may_leave()) request.finish_part();
}

void guard_registration(UcxOperation& operation, const UcxContext& context, const void* buffer, size_t bytes) {
    if (!context.registrations->may_be_registered(buffer, bytes)) use_copying_datatype(operation.parameters);
}

}  // namespace

UcxOperation::UcxOperation(Request& request, int pe) : request_(request) {
    request.add_part(pe);
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    parameters.cb.send = complete;
    parameters.user_data = &request;
}

void UcxOperation::track(ucs_status_ptr_t result) {
    if (!UCS_PTR_IS_PTR(result)) return conclude(request_, UCS_PTR_STATUS(result));
    unfinished_operations++;
    UcxWorker::note_unfinished_work();
}

void UcxOperation::complete(void* handle, ucs_status_t status, void* request) {
    ucp_request_free(handle);
    unfinished_operations--;
    conclude(*static_cast<Request*>(request), status);
}

void UcxWorker::note_unfinished_work() {
    if (direct_path.is_only_path.load(std::memory_order_relaxed)) direct_path.is_only_path = false;
    engine.request_look();
}

bool UcxWorker::any_has_operations() { return unfinished_operations > 0; }

std::unique_ptr<UcxWorker> UcxWorker::create(UcxContext& context, std::string& error) {
    const SignalBlock block;         // UCX may start a thread
    const FloatingPointGuard guard;  // UCX 1.22 computes with NaN here, which Fortran's STOP would report
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    const NewListeners listeners;
    const ucs_status_t status = ucp_worker_create(to_ucx(context.handle()), &params, &worker);
    if (status == UCS_OK) listeners.guard(reinterpret_cast<WorkerHandle*>(worker));
    if (status == UCS_OK) return std::make_unique<UcxWorker>(context, reinterpret_cast<WorkerHandle*>(worker));
    error = ucs_status_string(status);
    return nullptr;
}

UcxWorker::UcxWorker(UcxContext& context, WorkerHandle* handle)
    : open_count_(gate_count & ~1U), context_(context), handle_(handle) {}

UcxWorker::~UcxWorker() { destroy(); }

void UcxWorker::turn_away() {
    if (this_thread.closes_gate && handle_ != nullptr) return;
    unlock();
    if (this_thread.closes_gate) fail("called after the PE was finalized at exit");
    park();
}

std::string UcxWorker::address() const {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    const ucs_status_t status = ucp_worker_query(to_ucx(handle_), &attributes);
    if (status != UCS_OK) fail("UCX gives no address for this PE: %s", ucs_status_string(status));
    std::string address(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(to_ucx(handle_), attributes.address);
    return address;
}

Endpoint* UcxWorker::endpoint(int pe) {
    if (const auto known = endpoints_.find(pe); known != endpoints_.end()) return known->second;
    if (is_closed_) return nullptr;
    const FloatingPointGuard guard;
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t*>(context_.directory->contact(pe).worker_address.data());
    ucp_ep_h endpoint = nullptr;
    const ucs_status_t status = ucp_ep_create(to_ucx(handle_), &params, &endpoint);
    if (status != UCS_OK) {
        report_lost_connection(pe, ucs_status_string(status));
        await_end_of_job();
    }
    return endpoints_[pe] = reinterpret_cast<Endpoint*>(endpoint);
}

void UcxWorker::list_devices(std::string& devices) const {
    for (const auto& [pe, endpoint] : endpoints_) list_devices_of(endpoint, devices);
}

void UcxWorker::receive_messages(unsigned id, std::function<void(const ActiveMessage&)> handler) {
    ucp_am_handler_param_t params{};
    params.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG |
                        UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
    params.id = id;
    params.flags = UCP_AM_FLAG_WHOLE_MSG;
    params.arg = &(handlers_[id] = std::move(handler));
    params.cb = [](void* own, const void* header, size_t header_size, void* data, size_t length,
                   const ucp_am_recv_param_t* param) {
        ActiveMessage message{{static_cast<const char*>(header), header_size}, {}, nullptr, length, nullptr};
        if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
            message.rendezvous = static_cast<RendezvousPayload*>(data);
        } else {
            message.payload = {static_cast<const char*>(data), length};
        }
        if ((param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0)
            message.reply_to = reinterpret_cast<Endpoint*>(param->reply_ep);
        (*static_cast<std::function<void(const ActiveMessage&)>*>(own))(message);
        return message.rendezvous != nullptr ? UCS_INPROGRESS : UCS_OK;
    };
    const ucs_status_t status = ucp_worker_set_am_recv_handler(to_ucx(handle_), &params);
    if (status != UCS_OK) fail("UCX refuses a message handler: %s", ucs_status_string(status));
}

void UcxWorker::send_message(Request& request, int pe, Endpoint* endpoint, unsigned id, std::string_view header,
                             std::string_view payload, SendOptions options) {
    if (is_closed_) return;
    UcxOperation operation(request, pe);
    operation.parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    operation.parameters.flags = options.by_rendezvous ? UCP_AM_SEND_FLAG_RNDV : UCP_AM_SEND_FLAG_EAGER;
    if (options.with_reply_endpoint) operation.parameters.flags |= UCP_AM_SEND_FLAG_REPLY;
    if (options.by_rendezvous) {
        guard_registration(operation, context_, payload.data(), payload.size());
    } else if (context_.pins_memory() ? header.size() + payload.size() > largest_copied : payload.size() < kibibyte) {
        // A large one is copied by the receiver too, so pinning it would gain little. Over TCP, a small one then takes
        // a plain send, which is quicker than a gathering one.
        use_copying_datatype(operation.parameters);
    }
    operation.track(ucp_am_send_nbx(to_ucx(endpoint), id, header.data(), header.size(), payload.data(), payload.size(),
                                    &operation.parameters));
}

void UcxWorker::fetch_payload(Request& request, int pe, RendezvousPayload* payload, void* dest, size_t bytes) {
    UcxOperation operation(request, pe);
    operation.parameters.cb.recv_am = [](void* handle, ucs_status_t status, size_t, void* own) {
        UcxOperation::complete(handle, status, own);
    };
    guard_registration(operation, context_, dest, bytes);
    operation.track(ucp_am_recv_data_nbx(to_ucx(handle_), payload, dest, bytes, &operation.parameters));
}

void UcxWorker::send_tagged(Request& request, int pe, uint64_t tag, const void* data, size_t bytes) {
    UcxOperation operation(request, pe);
    guard_registration(operation, context_, data, bytes);
    // UCX may choose a rendezvous, and with it a registration, for a small message too.
    if (context_.pins_memory() && bytes <= largest_copied) use_copying_datatype(operation.parameters);
    tag ^= context_.directory->job();
    operation.track(ucp_tag_send_nbx(to_ucx(endpoint(pe)), data, bytes, tag, &operation.parameters));
}

void UcxWorker::receive_tagged(Request& request, int pe, uint64_t tag, void* data, size_t bytes) {
    UcxOperation operation(request, pe);
    operation.parameters.cb.recv = [](void* handle, ucs_status_t status, const ucp_tag_recv_info_t*, void* own) {
        UcxOperation::complete(handle, status, own);
    };
    guard_registration(operation, context_, data, bytes);
    tag ^= context_.directory->job();
    operation.track(ucp_tag_recv_nbx(to_ucx(handle_), data, bytes, tag, ~uint64_t{0}, &operation.parameters));
}

bool UcxWorker::progress() {
    if (handle_ == nullptr || job_has_failed()) return false;
    const FloatingPointGuard guard;
    link_errors.are_caught = true;
    const bool progressed = ucp_worker_progress(to_ucx(handle_)) != 0;
    link_errors.are_caught = false;
    if (link_errors.occurred) [[unlikely]] {
        report_link_error();
    }
    return progressed;
}

// An operation that fails with the link can name its PE, so it goes first.
void UcxWorker::report_link_error() {
    link_errors.are_caught = true;
    while (!job_has_failed() && ucp_worker_progress(to_ucx(handle_)) != 0) continue;
    report_lost_connection(-1, device_error);
    link_errors = {};
}

bool UcxWorker::arm() { return ucp_worker_arm(to_ucx(handle_)) == UCS_OK; }

int UcxWorker::descriptor() const {
    int fd = -1;
    const ucs_status_t status = ucp_worker_get_efd(to_ucx(handle_), &fd);
    if (status != UCS_OK) fail("UCX gives no descriptor to sleep on: %s", ucs_status_string(status));
    return fd;
}

void UcxWorker::close_endpoints() {
    is_closed_ = true;
    for (const auto& [pe, endpoint] : endpoints_) {
        UcxOperation operation(closing_, pe);
        ucs_status_ptr_t result = ucp_ep_close_nbx(to_ucx(endpoint), &operation.parameters);
        operation.track(UCS_PTR_IS_ERR(result) ? nullptr : result);
    }
    endpoints_.clear();
}

void UcxWorker::destroy() {
    if (handle_ == nullptr) return;
    ucp_worker_destroy(to_ucx(std::exchange(handle_, nullptr)));
    unfinished_operations = 0;  // workers are destroyed all together, and what they had left goes with them
}

}  // namespace quietus::spml
