cmake_minimum_required(VERSION 3.18)
project(ring C)

find_package(Quietus ${WANTED_VERSION} REQUIRED)
find_package(Quietus REQUIRED) # as a subproject would
include_directories(../../programs)

add_library(neighbour SHARED ../neighbour.c)
target_link_libraries(neighbour PUBLIC Quietus::shmem)
add_executable(ring ../ring.c)
target_link_libraries(ring PRIVATE neighbour)

if(TARGET Quietus::shmem_static)
    add_executable(ring_static EXCLUDE_FROM_ALL ../ring.c ../neighbour.c)
    target_link_libraries(ring_static PRIVATE Quietus::shmem_static)
endif()

enable_testing()
add_test(NAME ring COMMAND "${Quietus_OSHRUN}" -n 2 $<TARGET_FILE:ring>)
