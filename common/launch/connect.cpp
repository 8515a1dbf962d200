// Picks the process manager from the environment.
#include <link.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "common/launch/clients.h"
#include "common/launch/control_channel.h"
#include "common/launch/pmi_socket.h"
#include "common/launch/reconnection.h"
#include "common/output/output.h"

namespace quietus {
namespace {

constexpr int output_limit_ms = 200;

// A job of one keeps its own values and needs no fence. Its launcher, if it has one, only hears how it ends.
class JobOfOne final : public ProcessManager {
public:
    explicit JobOfOne(ProcessManager* launcher) : launcher_(launcher) {}

    const char* name() const override { return launcher_ != nullptr ? launcher_->name() : "singleton"; }
    int rank() const override { return 0; }
    int size() const override { return 1; }

    bool put(std::string_view key, std::string_view value) override { return values_.emplace(key, value).second; }
    std::optional<std::string> get(int rank, std::string_view key) override {
        const auto found = values_.find(key);
        if (rank != 0 || found == values_.end()) return std::nullopt;
        return found->second;
    }

    void start_fence(Collect /*collect*/) override {}
    FenceState poll_fence(int /*wait_ms*/) override { return FenceState::complete; }

    void abort(int status) override {
        if (launcher_ != nullptr) launcher_->abort(status);
    }
    bool abort_keeps_status() const override { return launcher_ == nullptr || launcher_->abort_keeps_status(); }
    void finalize() override {
        if (launcher_ != nullptr) launcher_->finalize();
    }

private:
    ProcessManager* launcher_;
    std::map<std::string, std::string, std::less<>> values_;
};

// -1 when the variable is not a number.
int number_in(const char* variable) {
    const char* text = getenv(variable);
    return text != nullptr ? pmi::to_integer(text).value_or(-1) : -1;
}

enum class Protocol { none, pmi_fd, pmi_port, pmix };

// Under nested launchers the variables of both are set. PMIx's launchers close the descriptors that they inherit, so
// a PMI-1 launcher's socket is still open only if that launcher is the inner one.
Protocol offered_protocol() {
    if (PmiSocket::is_inherited(number_in("PMI_FD"))) return Protocol::pmi_fd;
    const bool port = getenv("PMI_PORT") != nullptr && number_in("PMI_ID") >= 0;
    const bool pmix = getenv("PMIX_NAMESPACE") != nullptr;
    if (port && (!pmix || PmiSocket::is_inherited(number_in("HYDI_CONTROL_FD")))) return Protocol::pmi_port;
    return pmix ? Protocol::pmix : Protocol::none;
}

// The NAME=value that shows this process to be one of several, or nothing.
std::string sign_of_peers() {
    const auto shown = [](const char* name) { return std::string(name) + '=' + std::to_string(number_in(name)); };
    // SLURM_NTASKS is no sign: a batch script has it too.
    for (const char* size : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "MV2_COMM_WORLD_SIZE",
                             "FLUX_JOB_SIZE", "JSM_NAMESPACE_SIZE", "PALS_LOCAL_SIZE"}) {
        if (number_in(size) > 1) return shown(size);
    }
    for (const char* rank : {"PMI_RANK", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE"}) {
        if (number_in(rank) > 0) return shown(rank);
    }
    return "";
}

ProcessManager* connect_inherited_socket(std::string& error) {
    const int rank = number_in("PMI_RANK");
    const int size = number_in("PMI_SIZE");
    if (rank >= 0 && rank < size) return connect_pmi(number_in("PMI_FD"), rank, size, error).release();
    error = "the launcher set PMI_FD without a valid PMI_RANK and PMI_SIZE";
    return nullptr;
}

// Which process of which job the launcher takes this one for. A launcher that a PE starts gives other values.
std::string place_in_job() {
    struct stat socket {};
    const Protocol protocol = offered_protocol();
    if (protocol == Protocol::none) return "";
    const char* job = getenv(protocol == Protocol::pmix ? "PMIX_NAMESPACE" : "PMI_PORT");
    if (protocol == Protocol::pmi_fd) fstat(number_in("PMI_FD"), &socket);
    return (protocol == Protocol::pmi_fd ? std::to_string(socket.st_ino) : job) +
           (',' + std::to_string(rank_from_environment())) + ',';
}

// A PE's child inherits all that the launcher knows the PE by, and would speak in its name. So the PE leaves a mark in
// the environment. A copy that it forks before init may still become the PE.
bool has_left_mark = false;

bool is_started_by_pe() {
    const char* variable = getenv(pe_mark_variable);
    if (variable == nullptr || has_left_mark) return false;
    const std::string_view mark = variable;
    return mark.starts_with(place_in_job()) && pmi::to_integer(mark.substr(mark.rfind(',') + 1)) != getpid();
}

void leave_mark() {
    const std::string place = place_in_job();
    if (has_left_mark || is_started_by_pe()) return;
    if (place.empty() && getenv(oshrun_address_variable) == nullptr) return;
    setenv(pe_mark_variable, (place + std::to_string(getpid())).c_str(), 1);
    has_left_mark = true;
}

// The names that the executable takes from shared libraries, each ended by a NUL.
std::string_view names_in_executable() {
    std::string_view names;
    const auto read_first = [](dl_phdr_info* program, size_t, void* result) {
        ElfW(Addr) table = 0;
        size_t size = 0;
        for (int i = 0; i < program->dlpi_phnum; i++) {
            if (program->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
            const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(program->dlpi_addr + program->dlpi_phdr[i].p_vaddr);
            for (; entry->d_tag != DT_NULL; entry++) {
                if (entry->d_tag == DT_STRTAB) table = entry->d_un.d_ptr;
                if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
            }
        }
        if (table < program->dlpi_addr) table += program->dlpi_addr;  // not every loader relocates it
        *static_cast<std::string_view*>(result) = {reinterpret_cast<const char*>(table), size};
        return 1;
    };
    dl_iterate_phdr(read_first, &names);
    return names;
}

// A program that calls init is the PE from its start. One that is only linked with the library may be a driver.
[[gnu::constructor]] void leave_mark_before_main() {
    const std::string_view names = names_in_executable();
    if (names.find("shmem_init") != std::string_view::npos || names.find("start_pes") != std::string_view::npos)
        leave_mark();
}

// Null with no error when the process was started on its own.
ProcessManager* connect_launcher(std::string& error) {
    const Protocol protocol = offered_protocol();
    if (is_started_by_pe()) {
        if (protocol == Protocol::pmix || protocol == Protocol::pmi_port || !sign_of_peers().empty())
            error = "this process was started by a PE of a running job, whose place it cannot take";
        return nullptr;
    }
    leave_mark();
    switch (protocol) {
        case Protocol::pmi_fd: return connect_inherited_socket(error);
        case Protocol::pmi_port: return connect_pmi_port(getenv("PMI_PORT"), number_in("PMI_ID"), error).release();
        case Protocol::pmix: return connect_pmix(error);
        case Protocol::none: break;
    }
    if (const std::string sign = sign_of_peers(); !sign.empty()) {
        error = "this process is one of several (" + sign + "), but " +
                (getenv("PMI_FD") != nullptr
                     ? "the launcher's socket (PMI_FD) was closed, by MPI_Finalize or by a program in between"
                     : "its launcher offers neither PMI-1 nor PMIx");
    }
    return nullptr;
}

// Otherwise the job of PMIx is one that a PE has started.
bool agent_stands_in_pmix_job() {
    const char* agents_job = getenv(agent_variable);
    const char* own_job = getenv("PMIX_NAMESPACE");
    return agents_job != nullptr && own_job != nullptr && std::string_view(agents_job) == own_job;
}

bool has_unread_bytes(int fd) {
    struct stat status {};
    int unread = 0;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) && ioctl(fd, FIONREAD, &unread) == 0 && unread > 0;
}

}  // namespace

void recover_launcher_sockets() {
    if (is_started_by_pe()) {
        unsetenv(control_channel_variable);
        return;
    }
    leave_mark();
    // An inherited socket is hung up if an earlier program of this PE was given new ones.
    pollfd inherited{number_in("PMI_FD"), 0, 0};
    const Protocol protocol = offered_protocol();
    if ((protocol == Protocol::none && number_in("PMI_RANK") >= 0) ||
        (protocol == Protocol::pmi_fd && poll(&inherited, 1, 0) > 0) ||
        (protocol == Protocol::pmix && agent_stands_in_pmix_job())) {
        reconnect_to_oshrun(rank_from_environment());
    }
}

ProcessManager* connect_process_manager(std::string& error) {
    static ProcessManager* manager = nullptr;
    if (manager != nullptr) return manager;
    std::string cause;
    ProcessManager* launcher = connect_launcher(cause);
    if (launcher == nullptr && !cause.empty()) {
        error = cause + "; start the program with oshrun, mpiexec.hydra or srun --mpi=pmi2";
        return nullptr;
    }
    manager = launcher != nullptr && launcher->size() > 1 ? launcher : new JobOfOne(launcher);
    // The other launcher carries the output, and would cut one PE's lines with another's full buffers.
    if (manager->size() > 1 && getenv(agent_variable) != nullptr) buffer_standard_output_by_line();
    return manager;
}

int rank_from_environment() {
    const Protocol protocol = offered_protocol();
    if (protocol == Protocol::pmix) return std::max(0, number_in("PMIX_RANK"));
    if (protocol == Protocol::pmi_port) return number_in("PMI_ID");
    for (const char* rank : {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}) {
        if (number_in(rank) >= 0) return number_in(rank);
    }
    return 0;
}

void let_launcher_read_output() {
    const Deadline deadline(output_limit_ms);
    while ((has_unread_bytes(STDOUT_FILENO) || has_unread_bytes(STDERR_FILENO)) && !deadline.passed()) {
        poll(nullptr, 0, 1);
    }
}

}  // namespace quietus
