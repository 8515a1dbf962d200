// In the place of pmix_client.cpp, where configure has found no PMIx.
#include "common/launch/clients.h"

namespace quietus {

ProcessManager* connect_pmix(std::string& error) {
    error = "this launcher needs PMIx, and Quietus was built without it";
    return nullptr;
}

}  // namespace quietus
