// Everything that moves this PE's bytes, from one init to its teardown.
#pragma once

#include <memory>
#include <optional>

#include "spml/direct.h"
#include "spml/lifelines.h"
#include "spml/transport.h"

namespace quietus::spml {

class Fabric {
public:
    // Every PE of the job calls it. `traits` are this PE's wishes.
    Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits,
           std::function<void()> on_job_ending);
    // Starts the progress thread, once the layer above has added its events.
    void start();

    int own_pe() const { return own_pe_; }
    int size() const { return size_; }
    Machine& machine() { return machine_; }
    Memory& memory() { return memory_; }
    const Directory& directory() const { return *directory_; }
    EventLoop& loop() { return *loop_; }
    Lifelines& lifelines() { return lifelines_; }
    // Null when every segment of every PE is on the direct path.
    Transport* transport() { return transport_.get(); }

    // Null unless all the bytes are mapped here.
    char* direct(int pe, Address address, size_t bytes) const {
        if (directory_->machine_of(pe) != own_machine_) return nullptr;
        return memory_.view(directory_->index_on_machine(pe)).resolve(address, bytes);
    }
    bool is_on_own_host(int pe) const { return directory_->host_of(pe) == own_host_; }
    Route route_to(int pe) const;
    // Lets calls take the direct path without the slow path's checks.
    void open_direct_path();

    bool atomics_use_ucx() const { return atomics_use_ucx_; }
    BatchMode batch_mode() const { return batch_mode_; }

    // The steps of teardown that follow the flush and the barrier.
    void stop_thread();
    void destroy();
    // Gives back the heap, the neighbours' mappings and the last descriptors.
    void discard_memory();

private:
    Fabric(Launcher& launcher, const Settings& settings, const Globals& globals, uint32_t traits,
           std::function<void()> on_job_ending, Descriptor heap_file);

    int own_pe_;
    int size_;
    Machine machine_;
    Memory memory_;
    std::unique_ptr<EventLoop> loop_;
    Lifelines lifelines_;
    std::unique_ptr<Transport> transport_;
    std::optional<Directory> directory_;
    int own_machine_ = 0;
    int own_host_ = 0;
    bool atomics_use_ucx_ = false;
    BatchMode batch_mode_ = BatchMode::on;  // automatic: only for the sessions that ask
    unsigned data_segment_ = 1;
    Mapping routes_;
};

void close_direct_path();

}  // namespace quietus::spml
