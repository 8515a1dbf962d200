/* The generic names of the routines in extensions.h, as C++ overloads. overloads.h says how they are made. */
#ifndef QUIETUS_EXTENSION_OVERLOADS_H
#define QUIETUS_EXTENSION_OVERLOADS_H

#include "extension_families.h"
#include "overloads.h"

/* clang-format off */

extern "C++" {

QUIETUS_BEGIN_COMPLEX
QUIETUS_EXTENSION_FAMILIES(QUIETUS_OVERLOAD, QUIETUS_DISTINCT)
QUIETUS_END_COMPLEX

}

#endif
