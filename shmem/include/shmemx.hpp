// OpenSHMEM for C++17 and later: shmemx::session, array, reduce, exchange and handler.
#ifndef QUIETUS_SHMEMX_HPP
#define QUIETUS_SHMEMX_HPP

#if !defined(__cplusplus) || __cplusplus < 201703L
#error "shmemx.hpp needs C++17 or later: compile with -std=c++17, or include shmemx.h"
#else

#include "quietus/cxx_array.h"
#include "quietus/cxx_collectives.h"
#include "quietus/cxx_handler.h"
#include "quietus/cxx_session.h"

#endif

#endif
