// This directory, compiled as one translation unit: the standard headers take most of the compiler's time.
#include "shmem/observe/profile.cpp"
#include "shmem/observe/profile_data.cpp"
#include "shmem/observe/profile_report.cpp"
#include "shmem/observe/source_line.cpp"
#include "shmem/observe/trace.cpp"
