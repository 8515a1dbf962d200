#include "spml/fabric.h"

#include <cerrno>
#include <cstring>

#include "common/ending/failure.h"
#include "common/system/clock.h"
#include "common/system/resources.h"
#include "common/system/signal_block.h"
#include "common/system/soft_limit.h"
#include "spml/channel/ucx_path.h"
#include "spml/iterations.h"
#include "spml/progress/progress_thread.h"
#include "spml/progress/stress.h"
#include "spml/progress/task_pool.h"

namespace quietus::spml {
namespace {

// A neighbour answers within a few hundred loads, and another host within some dozens of polls of UCX.
constexpr unsigned spins_on_memory = 2000;
constexpr unsigned spins_on_network = 256;

Descriptor create_heap_file() {
    Descriptor file = create_memory_file("shmem-heap", 0);
    if (!file) fail("cannot create the symmetric heap: %s", strerror(errno));
    return file;
}

Machine& with_traits(Machine& machine, uint32_t traits, const Settings& settings) {
    machine.board().traits |= traits | (settings.atomics == AtomicsMode::ucx ? wants_ucx_atomics : 0U);
    return machine;
}

}  // namespace

Fabric::Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits)
    : Fabric(launcher, settings, globals, traits, create_heap_file()) {}

Fabric::Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits,
               Descriptor heap_file)
    : own_pe_(launcher.rank()),
      size_(launcher.size()),
      machine_(launcher, settings, globals, heap_file.get()),
      memory_(with_traits(machine_, traits, settings), globals, std::move(heap_file)),
      loop_(std::make_unique<EventLoop>()),
      lifelines_(*loop_, machine_, machine_.size() < size_, settings.peer_timeout) {
    share_job_state(machine_.board().job_state);
    stress_seed = settings.stress != 0 ? mix(settings.stress, own_pe_) | 1 : 0;
    engine.open();
    progress_thread_ = std::make_unique<ProgressThread>(*loop_);
    const bool one_machine = machine_.size() == size_;
    std::string address;
    std::string key_table;
    if (!one_machine || !memory_.shares_everything() || (machine_.board().traits & wants_ucx_atomics) != 0) {
        require_room_for_data(32 * mebibyte, 2);
        raise_soft_limit(RLIMIT_FSIZE, least_file_limit);
        const SignalBlock block;  // UCX starts a thread
        ucx_path_ = std::make_unique<UcxPath>(settings, machine_, memory_, size_, channels_);
        address = ucx_path_->address();
        key_table = ucx_path_->registrations().contact();
        machine_.board().traits |= ucx_path_->traits(settings);
    }
    directory_.emplace(launcher, machine_, memory_, Directory::Contact{address, lifelines_.contact(), key_table});
    own_machine_ = directory_->own_machine();
    own_host_ = directory_->host_of(own_pe_);
    if (uses_ucx()) {
        channels_ = choose_channels(directory_->traits());
        ucx_path_->connect(*directory_, settings);
    }
    if (const std::optional<int> unreached = lifelines_.connect(*directory_))
        ucx_path_->watch(*loop_, *unreached, settings.peer_timeout);

    const auto shared_size = [&](unsigned segment) {
        return memory_.maps(segment) ? memory_.own().segments[segment].size : 0;
    };
    for (unsigned segment = heap_segment + 1; segment < max_segments; segment++) {
        if (shared_size(segment) > shared_size(data_segment_)) data_segment_ = segment;
    }
}

Fabric::~Fabric() { stop_sharing_job_state(machine_.board().job_state); }

void Fabric::start() {
    const bool spins = !machine_.board().oversubscribed;
    wait_policy.timed = directory_->job_has(wants_profile);
    wait_policy.inline_spins = spins && !wait_policy.timed && !uses_ucx() ? spins_on_memory : 0;
    wait_policy.spins = spins ? (!uses_ucx() ? spins_on_memory : spins_on_network) : 0;
    if (uses_ucx()) engine.request_look();
    if (uses_ucx()) loop_->post([this] { use_spare_cpus(machine_); });
    loop_->start();
}

Route Fabric::route_to(int pe) const {
    if (directory_->machine_of(pe) != own_machine_) return {};
    const AddressSpace& view = memory_.view(directory_->index_on_machine(pe));
    const auto mapped = [&](unsigned segment) {
        const Span remote = view.segments[segment];
        return MappedSegment{address_of(memory_.own().segments[segment].base),
                             remote.size != 0 ? remote.size - largest_element + 1 : 0, remote.base};
    };
    Route route = {mapped(heap_segment), mapped(data_segment_)};
    if (route[0].local < route[1].local) std::swap(route[0], route[1]);
    return route;
}

void Fabric::open_direct_path() {
    routes_ = Mapping::zeroed(size_ * sizeof(Route));
    if (!routes_) return;
    auto* table = reinterpret_cast<Route*>(routes_.data());
    for (const Member& member : machine_.members()) table[member.pe] = route_to(member.pe);
    direct_path.own_pe = own_pe_;
    direct_path.is_only_path = true;
    const auto pes = static_cast<unsigned>(size_);
    direct_path.world = {pes, atomics_use_ucx() ? 0 : pes, table};
}

bool Fabric::fit_heap(size_t used) {
    if (!memory_.fit_heap(used)) return false;
    if (auto* table = reinterpret_cast<Route*>(routes_.data())) {
        for (const Member& member : machine_.members()) copy_limits(table[member.pe], route_to(member.pe));
    }
    return true;
}

void close_direct_path() {
    direct_path.world.pes = 0;
    direct_path.world.atomic_pes = 0;
    direct_path.is_only_path = false;
}

PathDescription Fabric::description() const {
    return uses_ucx() ? channels_.describe(ucx_path_->device()) : PathDescription{"no need for UCX", "", "CPUs"};
}

std::string Fabric::devices_in_use() {
    if (!uses_ucx()) return {};
    std::string devices = ucx_path_->device().devices;
    for (const std::unique_ptr<Worker>& worker : ucx_path_->workers().all()) {
        if (!sleep_until([&] { return worker->ucx->try_lock(); }, 100 * millisecond)) continue;
        worker->ucx->list_devices(devices);
        worker->ucx->unlock();
    }
    return devices;
}

void Fabric::register_heap(size_t offset, size_t bytes) {
    if (uses_ucx()) ucx_path_->registrations().register_heap(offset, bytes);
}

HeapRange Fabric::deregister_heap(HeapRange hole) {
    return uses_ucx() ? ucx_path_->registrations().deregister_heap(hole) : hole;
}

bool Fabric::is_settled() { return !uses_ucx() || ucx_path_->workers().is_settled(); }

void Fabric::flush() {
    if (uses_ucx()) ucx_path_->workers().flush();
}

void Fabric::close_endpoints(uint64_t time_limit) {
    if (uses_ucx()) ucx_path_->workers().close_endpoints(time_limit);
}

void Fabric::stop_thread() { loop_->stop(); }

void Fabric::destroy() {
    lifelines_.close();
    progress_thread_.reset();
    engine.close();
    Iterations::release_for_this_thread();
    task_pool::release();
    if (uses_ucx()) ucx_path_->destroy();
    loop_.reset();
}

void Fabric::discard_memory() {
    memory_.discard();
    machine_.discard();
}

}  // namespace quietus::spml
