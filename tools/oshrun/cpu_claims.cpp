#include "tools/oshrun/cpu_claims.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include "common/launch/deadline.h"

namespace quietus::oshrun {
namespace {

// Each job on a CPU locks a byte of its own, so that they can be counted.
constexpr int slots_per_cpu = 16;
// A job that was stopped in its turn must not hold up the others.
constexpr int turn_limit_ms = 200;

struct flock lock_on(short type, int cpu, int first_slot, int slots) {
    struct flock lock {};
    lock.l_type = type;
    lock.l_whence = SEEK_SET;
    lock.l_start = off_t{cpu} * slots_per_cpu + first_slot;
    lock.l_len = slots;
    return lock;
}

}  // namespace

bool CpuClaims::is_claimed(int cpu, int first_slot, int slots) const {
    struct flock lock = lock_on(F_WRLCK, cpu, first_slot, slots);
    return fcntl(directory_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

CpuLoads CpuClaims::survey(const Topology& cpus) {
    directory_ = Descriptor(open("/sys/devices/system/cpu", O_RDONLY | O_CLOEXEC));
    const Deadline deadline(turn_limit_ms);
    while (flock(directory_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && !deadline.passed()) {
        poll(nullptr, 0, 1);
    }
    CpuLoads loads;
    for (const Cpu& cpu : cpus) {
        if (!is_claimed(cpu.number, 0, slots_per_cpu)) continue;
        for (int slot = 0; slot < slots_per_cpu; slot++) loads[cpu.number] += is_claimed(cpu.number, slot, 1) ? 1 : 0;
    }
    return loads;
}

void CpuClaims::claim(const CpuSet& cpus) {
    for (const int cpu : cpus) {
        int slot = 0;
        while (slot < slots_per_cpu - 1 && is_claimed(cpu, slot, 1)) slot++;
        struct flock lock = lock_on(F_RDLCK, cpu, slot, 1);
        fcntl(directory_.get(), F_OFD_SETLK, &lock);
    }
    flock(directory_.get(), LOCK_UN);
}

}  // namespace quietus::oshrun
