// The launcher as the library sees it: a rank, a key-value store, a fence and a way to end the job.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace quietus {

enum class FenceState {
    pending,
    complete,
    failed,
    gone,  // another library in this process has closed the connection in good order
};

// Whether a fence brings all that was put to every host. If not, a value travels when somebody gets it.
enum class Collect : bool { no, yes };

class ProcessManager {
public:
    virtual ~ProcessManager() = default;

    virtual const char* name() const = 0;
    virtual int rank() const = 0;
    virtual int size() const = 0;
    // Whether the program chose the PEs. A launcher that has started them then knows nothing of this job.
    virtual bool is_group() const { return false; }

    // Values are any bytes, of any length. A key is at most 24 letters, digits and dashes, is written once by a
    // rank, and can be read by the others after the next fence.
    virtual bool put(std::string_view key, std::string_view value) = 0;
    virtual std::optional<std::string> get(int rank, std::string_view key) = 0;

    // Neither blocks for longer than `wait_ms`. A job of one completes at once.
    virtual void start_fence(Collect collect) = 0;
    virtual FenceState poll_fence(int wait_ms) = 0;

    // Asks the launcher to end the job with `status`. May return. Any thread may call it, whatever else is under way.
    virtual void abort(int status) = 0;
    virtual bool abort_keeps_status() const { return true; }
    // Finalize has passed its last fence. Init may follow again.
    virtual void leave() {}
    // The last call, at process exit. Bounded in time, and harmless when repeated or when the launcher is gone.
    virtual void finalize() = 0;
};

// Before anything uses them: asks oshrun for new sockets if a program in between has closed the inherited ones.
void recover_launcher_sockets();

// The manager that the environment names. It is made on the first call and lives as long as the process.
// Returns null, and a sentence in `error`, when the process is one of many and no manager can be used.
ProcessManager* connect_process_manager(std::string& error);

// The rank that a launcher's environment gives this process, or 0. For messages before init.
int rank_from_environment();

}  // namespace quietus
