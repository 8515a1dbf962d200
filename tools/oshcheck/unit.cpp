// oshcheck, compiled as one translation unit: the standard headers take most of the compiler's time.
#include "tools/oshcheck/collectives.cpp"
#include "tools/oshcheck/hosts.cpp"
#include "tools/oshcheck/main.cpp"
#include "tools/oshcheck/memory_model.cpp"
#include "tools/oshcheck/speed.cpp"
