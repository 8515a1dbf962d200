#include "shmem/observe/own_profile.h"

#include "shmem/observe/profile.h"

namespace quietus {
namespace {

std::string path_of(spml::Fabric& fabric) {
    if (!fabric.uses_ucx()) return "direct";
    std::string through_ucx = fabric.description().path;
    if (fabric.directory().pes_of_own_host().size() == 1) return through_ucx;
    const char* direct = fabric.memory().shares_everything() ? "direct on its host" : "direct to heaps on its host";
    return direct + ("; otherwise " + through_ucx);
}

}  // namespace

profile::PeProfile own_profile(spml::Fabric& fabric) {
    profile::PeProfile own = profile::snapshot();
    own.connection = {path_of(fabric), fabric.devices_in_use(), fabric.atomics_use_ucx() ? "ucx" : "cpu"};
    return own;
}

}  // namespace quietus
