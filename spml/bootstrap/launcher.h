// The process manager as one init sees it. Keys carry the number of the init, since each can be written only once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/launch/process_manager.h"
#include "spml/bootstrap/init_watch.h"

namespace quietus::spml {

// Every failure ends the job with a message.
class Launcher {
public:
    Launcher(ProcessManager& manager, unsigned generation, const Settings& settings)
        : manager_(manager),
          generation_(generation),
          watch_(settings, manager.rank(), manager.size(), manager.is_group()) {}

    int rank() const { return manager_.rank(); }
    int size() const { return manager_.size(); }

    void put(const char* key, std::string_view value);
    std::string get(int rank, const char* key);
    // `meanwhile` runs about every millisecond.
    void fence(FunctionRef<void()> meanwhile, Collect collect = Collect::no);
    void fence(Collect collect = Collect::no);

    // Every PE calls it first. From then on, keys also carry the job's number: a launcher keeps the values of an
    // earlier program of the same launch.
    void agree_on_job();
    // A random number, which tells this init of this job from all others.
    uint64_t job() const { return job_; }

private:
    std::string full_key(const char* key) const;
    [[noreturn]] void give_up(const char* step) const;

    ProcessManager& manager_;
    unsigned generation_;
    InitWatch watch_;
    uint64_t job_ = 0;
};

}  // namespace quietus::spml
