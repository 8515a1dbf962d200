#include "spml/channel/choice.h"

#include "common/ending/failure.h"
#include "spml/memory/machine.h"

namespace quietus::spml {

PathDescription ChannelChoice::describe(const DeviceAbilities& device) const {
    std::string path = transfers == Transfers::batched ? "UCX with batches" : "UCX with native operations";
    if (transfers == Transfers::adaptive) path += ", and batches for streams";
    if (transfers != Transfers::batched && batches_puts) path = "UCX with native gets, and batches for puts";
    return {path, device.devices, atomics == Atomics::ucx ? "UCX" : "CPUs"};
}

uint32_t channel_traits(const Settings& settings, const DeviceAbilities& device) {
    uint32_t traits = device.does_atomics ? has_device_atomics : lacks_device_atomics;
    if (!device.does_transfers) traits |= lacks_device_transfers;
    if (!device.keeps_writes_in_order) traits |= reorders_writes;
    if (settings.batch == BatchMode::on) traits |= wants_batches;
    if (settings.batch == BatchMode::off) traits |= wants_native_operations;
    if (settings.atomics == AtomicsMode::ucx) traits |= wants_ucx_atomics;
    return traits;
}

ChannelChoice choose_channels(uint32_t job_traits) {
    const auto has = [&](Trait trait) { return (job_traits & trait) != 0; };
    ChannelChoice choice;
    if (!has(wants_batches) && has(wants_native_operations)) {
        choice.transfers = ChannelChoice::Transfers::native;
    } else if (!has(wants_batches) && !has(lacks_device_transfers)) {
        choice.transfers = ChannelChoice::Transfers::adaptive;
    }
    // A worker whose device executes atomics refuses those that come as UCX's messages.
    if (has(wants_ucx_atomics) && has(has_device_atomics) && has(lacks_device_atomics))
        fail("SHMEM_ATOMICS=ucx cannot work where only some hosts have a device that executes atomics; leave it unset");
    if (has(wants_ucx_atomics)) {
        choice.atomics = ChannelChoice::Atomics::ucx;
    } else if (choice.transfers == ChannelChoice::Transfers::native) {
        choice.atomics = ChannelChoice::Atomics::emulated;
    }
    choice.batches_puts = has(reorders_writes);
    return choice;
}

}  // namespace quietus::spml
