// The owner of everything that moves this PE's bytes, from one init to its teardown.
#pragma once

#include <memory>
#include <optional>

#include "spml/background.h"
#include "spml/channel/choice.h"
#include "spml/memory/direct.h"
#include "spml/messages.h"
#include "spml/progress/lifelines.h"
#include "spml/wait.h"

namespace quietus::spml {

class ProgressThread;

class Fabric {
public:
    // Every PE of the job calls it. `traits` are this PE's wishes.
    Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits);
    ~Fabric();
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    // Starts the progress thread, once the layer above has added its events.
    void start();

    int own_pe() const { return own_pe_; }
    int size() const { return size_; }
    Machine& machine() { return machine_; }
    Memory& memory() { return memory_; }
    const Directory& directory() const { return *directory_; }
    EventLoop& loop() { return *loop_; }
    Background& background() { return background_; }
    Lifelines& lifelines() { return lifelines_; }
    // False when every segment of every PE is on the direct path. The next two are only for a job that does.
    bool uses_ucx() const { return ucx_path_ != nullptr; }
    Messages messages() { return Messages(*ucx_path_); }
    UcxPath& ucx_path() { return *ucx_path_; }

    // Null unless all the bytes are mapped here.
    char* direct(int pe, Address address, size_t bytes) const {
        if (directory_->machine_of(pe) != own_machine_) return nullptr;
        return memory_.view(directory_->index_on_machine(pe)).resolve(address, bytes);
    }
    bool is_on_own_host(int pe) const { return directory_->host_of(pe) == own_host_; }
    Route route_to(int pe) const;
    // Lets calls take the direct path without the slow path's checks.
    void open_direct_path();
    // Memory::fit_heap, and the direct path with it.
    bool fit_heap(size_t used);

    const ChannelChoice& channels() const { return channels_; }
    bool atomics_use_ucx() const { return channels_.atomics == ChannelChoice::Atomics::ucx; }
    bool reaches_own_host_by_ucx() const {
        return atomics_use_ucx() || (memory_.shares(heap_segment) && !memory_.shares_everything());
    }
    PathDescription description() const;
    // Such as "tcp/eth0": what the connections that this PE has made so far go through.
    std::string devices_in_use();

    // Every PE makes the same sequence of these calls. The first is for a new block, which may be registered together
    // with up to 32 MiB on either side. The second returns the part of a free range whose pages may be given back.
    void register_heap(size_t offset, size_t bytes);
    HeapRange deregister_heap(HeapRange hole);

    // Whether all that this PE has sent has taken effect. If not, it asks for the acknowledgements.
    bool is_settled();

    // The steps of teardown, in order. The PEs meet after the first.
    void flush();
    void close_endpoints(uint64_t time_limit);
    void stop_thread();
    void destroy();
    // Gives back the heap, the neighbours' mappings and the last descriptors.
    void discard_memory();

private:
    Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits, Descriptor heap_file);

    int own_pe_;
    int size_;
    Machine machine_;
    Memory memory_;
    std::unique_ptr<EventLoop> loop_;
    std::unique_ptr<ProgressThread> progress_thread_;
    Background background_;
    Lifelines lifelines_;
    ChannelChoice channels_;
    std::unique_ptr<UcxPath> ucx_path_;
    std::optional<Directory> directory_;
    int own_machine_ = 0;
    int own_host_ = 0;
    unsigned data_segment_ = 1;
    Mapping routes_;
};

void close_direct_path();

}  // namespace quietus::spml
