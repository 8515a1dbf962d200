// Init.
#pragma once

namespace quietus {

// Starts the library, or counts one more nested init. Returns the thread level that it provides.
int initialize(int thread_level);

}  // namespace quietus
