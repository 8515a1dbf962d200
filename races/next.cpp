#include "races/next.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/output/message.h"

namespace quietus::races {

void* Next::look_up() {
    // Before glibc 2.36, dlsym gives the oldest version of the routines on condition variables.
    void* found =
        std::string_view(name_).starts_with("pthread_cond") ? dlvsym(RTLD_NEXT, name_, "GLIBC_2.3.2") : nullptr;
    if (found == nullptr) found = dlsym(RTLD_NEXT, name_);
    if (found == nullptr) {
        say("the race checker finds no %s behind its own; link the program itself with -fsanitize=shmem", name_);
        _exit(1);
    }
    address_.store(found, std::memory_order_relaxed);
    return found;
}

}  // namespace quietus::races
