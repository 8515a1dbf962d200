#include "common/launch/foreign_mpi.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include "common/launch/control_channel.h"

namespace quietus {
namespace {

// Whether the library that holds `function` has PMIx among its own dependencies.
bool is_built_on_pmix(void* function) {
    Dl_info holder{};
    void* library = dladdr(function, &holder) != 0 ? dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library == nullptr) return true;  // linked statically, so there is no telling
    const bool found = dlsym(library, "PMIx_Init") != nullptr;
    dlclose(library);
    return found;
}

}  // namespace

// MPI may start after OpenSHMEM and end before it, so its size cannot be asked. Its version can be, at any time.
bool mpi_says(const char* query) {
    const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, query));
    int answer = 0;
    return ask != nullptr && ask(&answer) == 0 && answer != 0;
}

std::string warning_of_foreign_mpi(const ProcessManager& manager) {
    void* function = manager.size() > 1 ? dlsym(RTLD_DEFAULT, "PMPI_Get_library_version") : nullptr;
    if (function == nullptr) return "";
    constexpr size_t longest_version = 8192;  // MPICH's MPI_MAX_LIBRARY_VERSION_STRING, which is the largest
    std::string version(longest_version, '\0');
    int length = 0;
    reinterpret_cast<int (*)(char*, int*)>(function)(version.data(), &length);

    const auto sentence = [](const std::string& mpi, const char* launcher) {
        return "this program is linked with " + mpi +
               ", which does not work with this launcher: MPI will take each PE for a job of one; start the program "
               "with " +
               launcher;
    };
    const bool under_pmix = std::string_view(manager.name()) == "PMIx";
    // Open MPI 4 can be built for the PMI of Slurm and of Flux.
    const bool under_oshrun_or_hydra = !under_pmix && (control_channel() >= 0 || getenv("HYDI_CONTROL_FD") != nullptr);
    if (version.starts_with("Open MPI") && under_oshrun_or_hydra) return sentence("Open MPI", "Open MPI's mpirun");
    if (version.starts_with("MPICH") && under_pmix && !is_built_on_pmix(function)) {
        return sentence("MPICH", "oshrun, mpiexec.hydra or srun --mpi=pmi2");
    }
    return "";
}

}  // namespace quietus
