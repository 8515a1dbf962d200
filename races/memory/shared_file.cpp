#include "races/memory/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"
#include "races/api.h"

namespace quietus::races {
namespace {

// What PE 0 tells the others.
struct Invitation {
    uint64_t host;
    uint64_t nonce;
    size_t symmetric_bytes;
    pid_t process;
    int descriptor;
};

uint64_t host_identity() {
    std::array<char, 512> text{};
    gethostname(text.data(), text.size() / 2);
    const Descriptor boot(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
    [[maybe_unused]] const ssize_t size = read(boot.get(), &text[text.size() / 2], text.size() / 2);
    return std::hash<std::string_view>()({text.data(), text.size()});
}

// Collective. The first PE that has a `problem` tells it, and the job ends.
void stop_at_any(const std::string& problem, int* symmetric) {
    symmetric[0] = problem.empty() ? pshmem_n_pes() : pshmem_my_pe();
    pshmem_int_min_reduce(SHMEM_TEAM_WORLD, &symmetric[1], &symmetric[0], 1);
    if (symmetric[1] == pshmem_n_pes()) return;
    while (symmetric[1] != pshmem_my_pe()) pause();
    quietus_checker_services.fail(problem.c_str());
}

std::string create_file(size_t size, Descriptor& file) {
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        return "-fsanitize=shmem needs a sparse file of " + readable_size(size) + "; raise ulimit -f";
    }
    file = Descriptor(memfd_create("quietus-races", MFD_CLOEXEC));
    if (file && ftruncate(file.get(), static_cast<off_t>(size)) == 0) return {};
    return formatted("-fsanitize=shmem cannot make its shared file: %s", strerror(errno));
}

}  // namespace

SharedFile::SharedFile(size_t symmetric_bytes) {
    struct Scratch {
        Invitation invitation;
        std::array<int, 2> votes;
    };
    auto* scratch = static_cast<Scratch*>(pshmem_malloc(sizeof(Scratch)));
    if (scratch == nullptr) {
        quietus_checker_services.fail("-fsanitize=shmem needs a few bytes of heap; raise SHMEM_SYMMETRIC_SIZE");
    }
    const bool is_first = pshmem_my_pe() == 0;
    const auto lay_out = [&](size_t bytes) {
        stride_ = zone_bytes + round_up(bytes, mebibyte);
        size_ = board_bytes + pshmem_n_pes() * stride_;
    };

    Descriptor file;
    std::string problem;
    if (is_first) {
        lay_out(symmetric_bytes);
        problem = create_file(size_, file);
        scratch->invitation = {host_identity(), mix(now(), getpid()), symmetric_bytes, getpid(), file.get()};
        if (problem.empty() && pwrite(file.get(), &scratch->invitation.nonce, sizeof(uint64_t), 0) < 0) {
            problem = formatted("-fsanitize=shmem cannot write its shared file: %s", strerror(errno));
        }
    }
    pshmem_broadcastmem(SHMEM_TEAM_WORLD, &scratch->invitation, &scratch->invitation, sizeof(Invitation), 0);
    const Invitation invitation = scratch->invitation;
    if (invitation.host != host_identity()) {
        problem = "a program built with -fsanitize=shmem runs on one host, and this PE is not on that of PE 0";
    } else if (!is_first) {
        lay_out(invitation.symmetric_bytes);
        const std::string path = formatted("/proc/%d/fd/%d", invitation.process, invitation.descriptor);
        file = Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
        uint64_t nonce = 0;
        if (pread(file.get(), &nonce, sizeof nonce, 0) < 0 || nonce != invitation.nonce) {
            problem =
                "a program built with -fsanitize=shmem runs on one host and in one container, and this PE "
                "cannot open PE 0's " +
                path;
        }
    }
    if (problem.empty()) {
        base_ = static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
        if (base_ == MAP_FAILED) {
            problem = "-fsanitize=shmem needs " + readable_size(size_) + " of address space; raise ulimit -v";
        }
    }
    stop_at_any(problem, scratch->votes.data());
    madvise(base_, size_, MADV_DONTDUMP);
    *scratch = {};
    pshmem_free(scratch);
}

void SharedFile::discard() const {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (mmap(base_, size_, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED) madvise(base_, size_, MADV_DONTDUMP);
}

}  // namespace quietus::races
