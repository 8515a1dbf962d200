// The checker's hooks around other libraries, compiled as one translation unit.
#include "races/hooks/allocators.cpp"
#include "races/hooks/gnu_openmp.cpp"
#include "races/hooks/input_output.cpp"
#include "races/hooks/libc.cpp"
#include "races/hooks/llvm_openmp.cpp"
#include "races/hooks/openmp.cpp"
#include "races/hooks/reuse.cpp"
#include "races/hooks/threads.cpp"
