// A flush ends when the target's card has acknowledged the puts, which may not have reached memory yet. A read through
// that card cannot pass them on the bus, so once it has its answer they are visible to everyone.
#pragma once

#include <cstdint>

#include "spml/request.h"

namespace quietus::spml {

class UcxWorker;
struct Endpoint;
struct RemoteKey;

// Flushes, and then reads a byte of `pe` at `address`, as one part of `done`. Under the worker's lock.
void flush_until_visible(Request& done, int pe, Endpoint* endpoint, uint64_t address, RemoteKey* key);

}  // namespace quietus::spml
