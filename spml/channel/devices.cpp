#include "spml/devices.h"

#include "common/ending/failure.h"
#include "spml/channel/choice.h"
#include "spml/ucx/context.h"
#include "spml/ucx/worker.h"

namespace quietus::spml {

PathDescription describe_path_between_machines(const Settings& settings) {
    DeviceAbilities device;
    if (machine_has_rdma_device()) {
        UcxContext context(settings, false, 2);
        std::string error;
        const std::unique_ptr<UcxWorker> worker = UcxWorker::create(context, error);
        if (worker == nullptr) fail("UCX cannot make a worker: %s", error.c_str());
        device = probe_device(*worker);
    }
    return choose_channels(channel_traits(settings, device)).describe(device);
}

}  // namespace quietus::spml
