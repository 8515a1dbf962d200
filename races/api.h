// The library's routines. The checker's own calls to them pass through its definitions unchecked.
#pragma once

#define QUIETUS_NO_GENERICS
#include <pshmem.h>
