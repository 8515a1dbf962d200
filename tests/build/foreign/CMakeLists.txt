# A project that knows only other OpenSHMEM libraries, and looks for one under SHMEM_ROOT.
cmake_minimum_required(VERSION 3.18)
project(foreign C)

find_library(library NAMES oshmem sma PATHS "${SHMEM_ROOT}/lib" NO_DEFAULT_PATH REQUIRED)
find_path(headers shmem.h PATHS "${SHMEM_ROOT}/include" NO_DEFAULT_PATH REQUIRED)

add_executable(ring ../ring.c ../neighbour.c)
target_include_directories(ring PRIVATE "${headers}" ../../programs)
target_link_libraries(ring PRIVATE "${library}")
