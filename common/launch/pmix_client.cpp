// PMIx, as served by Open MPI's mpirun, prterun and Slurm's pmix plug-in. The library is loaded at run time, so only
// its types and constants are used here: from version 5 on, its macros expand to calls.
#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <pmix.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "common/launch/clients.h"
#include "common/launch/control_channel.h"
#include "common/launch/deadline.h"
#include "common/system/signal_block.h"
#include "config.h"

// Present in a program that is built with AddressSanitizer.
[[gnu::weak]] void ignore_leaks() asm("__lsan_disable");
[[gnu::weak]] void report_leaks() asm("__lsan_enable");

namespace quietus {
namespace {

constexpr int abort_limit_ms = 2'000;
constexpr int finalize_limit_ms = 5'000;
constexpr int get_limit_seconds = 60;

// A word to sleep on. Unlike a condition variable it may be used in a signal handler.
class Word {
public:
    uint32_t load() const { return value_; }
    void store(uint32_t value) {
        value_ = value;
        wake();
    }
    bool replace(uint32_t expected, uint32_t value) {
        if (!value_.compare_exchange_strong(expected, value)) return false;
        wake();
        return true;
    }
    void wait_while(uint32_t value, Deadline deadline) {
        for (int ms = 0; value_ == value && (ms = deadline.remaining_ms()) != 0;) {
            const timespec limit{ms / 1000, ms % 1000 * 1'000'000L};
            syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, value, ms < 0 ? nullptr : &limit);
        }
    }

private:
    void wake() { syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT32_MAX); }

    std::atomic<uint32_t> value_ = 0;
};

// The latest fence's number and state. A callback carries only its fence's number, so one that comes late, twice or
// after an error changes nothing.
Word latest_fence;
constexpr uint32_t fence_states = 4;

uint32_t fence_word(uint32_t number, FenceState state) { return number * fence_states + static_cast<uint32_t>(state); }

void settle_fence(uint32_t number, bool succeeded) {
    latest_fence.replace(fence_word(number, FenceState::pending),
                         fence_word(number, succeeded ? FenceState::complete : FenceState::failed));
}

void on_fence_end(pmix_status_t status, void* number) {
    settle_fence(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(number)),
                 status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED);
}

bool is_fully_static() {
    const auto lacks_interpreter = [](dl_phdr_info* program, size_t, void*) {
        for (int i = 0; i < program->dlpi_phnum; i++) {
            if (program->dlpi_phdr[i].p_type == PT_INTERP) return -1;
        }
        return 1;
    };
    return dl_iterate_phdr(lacks_interpreter, nullptr) == 1;
}

struct Library {
    // Everything is looked up in the global scope, where MPI finds it too: the two must share one count of inits.
    std::string load() {
        if (is_fully_static()) return "a fully static program cannot load PMIx, which this launcher needs";
        constexpr int flags = RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE;
        if (dlsym(RTLD_DEFAULT, "PMIx_Init") == nullptr && dlopen("libpmix.so.2", flags) == nullptr &&
            dlopen(PMIX_LIBRARY_DIR "/libpmix.so.2", flags) == nullptr) {
            return std::string("this launcher needs PMIx, which is not installed or not on LD_LIBRARY_PATH (") +
                   dlerror() + ")";
        }
        const bool complete = find(init, "PMIx_Init") && find(finalize, "PMIx_Finalize") && find(abort, "PMIx_Abort") &&
                              find(put, "PMIx_Put") && find(commit, "PMIx_Commit") && find(get, "PMIx_Get") &&
                              find(fence_nb, "PMIx_Fence_nb") && find(error_string, "PMIx_Error_string");
        return complete ? "" : std::string("the PMIx library is not usable (") + dlerror() + ")";
    }

    template <typename Function>
    static bool find(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
        return function != nullptr;
    }

    decltype(&PMIx_Init) init = nullptr;
    decltype(&PMIx_Finalize) finalize = nullptr;
    decltype(&PMIx_Abort) abort = nullptr;
    decltype(&PMIx_Put) put = nullptr;
    decltype(&PMIx_Commit) commit = nullptr;
    decltype(&PMIx_Get) get = nullptr;
    decltype(&PMIx_Fence_nb) fence_nb = nullptr;
    decltype(&PMIx_Error_string) error_string = nullptr;
};

pmix_info_t make_info(std::string_view key, pmix_data_type_t type) {
    pmix_info_t info{};
    key.copy(info.key, PMIX_MAX_KEYLEN);
    info.value.type = type;
    return info;
}

class PmixClient final : public ProcessManager {
public:
    const char* name() const override { return "PMIx"; }
    int rank() const override { return static_cast<int>(self_.rank); }
    int size() const override { return size_; }

    // Returns the cause of a failure, or nothing.
    std::string connect() {
        if (std::string cause = pmix_.load(); !cause.empty()) return cause;
        const SignalBlock block;
        std::string cause = join_job();
        if (cause.empty() && !start_closer())
            cause = std::string("cannot start a thread for PMIx: ") + strerror(EAGAIN);
        return cause;
    }

    // A byte is added to each value, as PMIx does not carry empty ones.
    bool put(std::string_view key, std::string_view value) override {
        std::string bytes = std::string(value) + '.';
        pmix_value_t entry{};
        entry.type = PMIX_BYTE_OBJECT;
        entry.data.bo = {bytes.data(), bytes.size()};
        uncommitted_ = true;
        return pmix_.put(PMIX_GLOBAL, full_key(key).c_str(), &entry) == PMIX_SUCCESS;
    }

    std::optional<std::string> get(int rank, std::string_view key) override {
        pmix_proc_t owner = self_;
        owner.rank = static_cast<pmix_rank_t>(rank);
        pmix_info_t limit = make_info(PMIX_TIMEOUT, PMIX_INT);
        limit.value.data.integer = get_limit_seconds;
        pmix_value_t* entry = nullptr;
        if (pmix_.get(&owner, full_key(key).c_str(), &limit, 1, &entry) != PMIX_SUCCESS) return std::nullopt;
        const pmix_value_t found = *entry;
        free(entry);
        if (found.type != PMIX_BYTE_OBJECT || found.data.bo.size == 0) return std::nullopt;
        std::string value(found.data.bo.bytes, found.data.bo.size - 1);
        free(found.data.bo.bytes);
        return value;
    }

    void start_fence(Collect collect) override {
        const uint32_t number = ++fence_number_;
        latest_fence.store(fence_word(number, FenceState::pending));
        pmix_status_t status = uncommitted_.exchange(false) ? pmix_.commit() : PMIX_SUCCESS;
        if (status == PMIX_SUCCESS) {
            void* tag = reinterpret_cast<void*>(uintptr_t{number});
            // A process that has just started has no old values, and gets those of its own host from the server.
            const bool collects = collect == Collect::yes && (number > 1 || !is_on_one_host_);
            status =
                pmix_.fence_nb(&everyone_, 1, collects ? &collect_data_ : nullptr, collects ? 1 : 0, on_fence_end, tag);
        }
        if (status != PMIX_SUCCESS) settle_fence(number, status == PMIX_OPERATION_SUCCEEDED);
    }

    FenceState poll_fence(int wait_ms) override {
        latest_fence.wait_while(fence_word(fence_number_, FenceState::pending), Deadline(std::max(wait_ms, 0)));
        return static_cast<FenceState>(latest_fence.load() % fence_states);
    }

    void abort(int status) override {
        if (control_channel() >= 0) return ask_oshrun_to_abort(status);
        let_launcher_read_output();
        close_with(abort_order | static_cast<uint8_t>(status), abort_limit_ms);
    }

    void finalize() override { close_with(finalize_order, finalize_limit_ms); }

private:
    static constexpr uint32_t abort_order = 0x100;  // plus the status
    static constexpr uint32_t finalize_order = 0x200;

    static std::string full_key(std::string_view key) { return "quietus-" + std::string(key); }

    // oshrun gives the other PEs time to flush their output, and keeps the status. The launcher may do neither.
    void ask_oshrun_to_abort(int status) const {
        constexpr std::string_view word = "abort ";
        std::array<char, word.size() + 16> packet{};
        char* end = std::to_chars(std::copy(word.begin(), word.end(), packet.data()), &packet.back(), status).ptr;
        if (getpid() == owner_) tell_oshrun({packet.data(), end});
    }

    std::string join_job() {
        // PMIx 4.2 leaks a few bytes here, which would fail such a program.
        if (ignore_leaks != nullptr) ignore_leaks();
        pmix_status_t status = pmix_.init(&self_, nullptr, 0);
        if (report_leaks != nullptr) report_leaks();
        everyone_ = self_;
        everyone_.rank = PMIX_RANK_WILDCARD;
        // Always asked for: servers want every rank of a fence to agree on it.
        collect_data_.value.data.flag = true;
        pmix_value_t* size = nullptr;
        if (status == PMIX_SUCCESS) status = pmix_.get(&everyone_, PMIX_JOB_SIZE, nullptr, 0, &size);
        if (status != PMIX_SUCCESS) {
            return std::string("cannot reach the launcher's PMIx server (") + pmix_.error_string(status) + ")";
        }
        size_ = static_cast<int>(size->data.uint32);
        free(size);
        if (pmix_.get(&everyone_, PMIX_LOCAL_SIZE, nullptr, 0, &size) == PMIX_SUCCESS) {
            is_on_one_host_ = static_cast<int>(size->data.uint32) == size_;
            free(size);
        }
        return "";
    }

    // PMIx_Abort and PMIx_Finalize take locks that the exiting thread may hold, and wait for the server without a
    // limit. So a thread that is ready beforehand makes the call, and the exiting one only waits for it a while.
    bool start_closer() {
        const auto run = [](void* client) -> void* {
            static_cast<PmixClient*>(client)->obey_order();
            return nullptr;
        };
        pthread_t thread{};
        if (pthread_create(&thread, nullptr, run, this) != 0) return false;
        pthread_setname_np(thread, "shmem-pmix");
        pthread_detach(thread);
        return true;
    }

    void obey_order() {
        order_.wait_while(0, Deadline::never());
        if (order_.load() == finalize_order) {
            pmix_.finalize(nullptr, 0);
        } else {
            pmix_.abort(static_cast<uint8_t>(order_.load()), "an OpenSHMEM PE ended the job", nullptr, 0);
        }
        closed_.store(1);
    }

    void close_with(uint32_t order, int limit_ms) {
        if (getpid() != owner_) return;
        order_.replace(0, order);
        closed_.wait_while(0, Deadline(limit_ms));
        closed_.store(1);  // nobody waits a second time for a call that is stuck
    }

    Library pmix_;
    const pid_t owner_ = getpid();
    pmix_proc_t self_{};
    int size_ = 0;
    bool is_on_one_host_ = false;
    // PMIx may read these two for as long as a fence is pending.
    pmix_proc_t everyone_{};
    pmix_info_t collect_data_ = make_info(PMIX_COLLECT_DATA, PMIX_BOOL);
    uint32_t fence_number_ = 0;
    std::atomic<bool> uncommitted_ = false;
    Word order_;
    Word closed_;
};

}  // namespace

ProcessManager* connect_pmix(std::string& error) {
    auto client = std::make_unique<PmixClient>();
    error = client->connect();
    return error.empty() ? client.release() : nullptr;
}

}  // namespace quietus
