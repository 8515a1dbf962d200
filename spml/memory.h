// Symmetric memory as the layer above sees it: addresses, segments, the direct path, copies and atomics.
#pragma once

#include "spml/memory/address.h"
#include "spml/memory/atomic.h"
#include "spml/memory/copy.h"
#include "spml/memory/direct.h"
#include "spml/memory/directory.h"
#include "spml/memory/globals.h"
#include "spml/memory/segments.h"
