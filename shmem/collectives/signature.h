// What a PE says about the collective that it has entered. The others compare it with their own.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/bits.h"
#include "quietus/types.h"

namespace quietus {

enum class Collective : uint8_t {
    later_step,  // of a collective on which the PEs have agreed already
    farewell,
    barrier,
    sync,
    finalize,
    allocate,
    reallocate,
    free,
    split,
    broadcast,
    collect,
    fcollect,
    alltoall,
    alltoalls,
    reduce,
    inscan,
    exscan,
    register_handler,
    register_items,
    drain,
    exchange,
    unregister,
    allocate_uneven,
    // In these the caller gives the size of an element, which is the signature's `root`.
    reduce_items,
    alltoalls_items,
    exchange_parts,
};

// `unwinding` is `on_team` for a PE that may be on its way to report a failure: see call/postponed.h.
enum class Form : uint8_t { on_team, on_active_set, nonblocking, unwinding };

enum class TypeName : uint8_t {
    of_mem,
    of_32,
    of_64,
#define QUIETUS_ENUMERATE(TYPENAME, TYPE) of_##TYPENAME,
    QUIETUS_ARITH_REDUCE_TYPES(QUIETUS_ENUMERATE)
#undef QUIETUS_ENUMERATE
};

enum class ReduceOp : uint8_t { none, bit_and, bit_or, bit_xor, max, min, sum, prod };

struct Signature {
    Collective kind;
    Form form = Form::on_team;
    TypeName type = TypeName::of_mem;
    ReduceOp op = ReduceOp::none;
    int32_t root = 0;    // or a digest of further arguments
    uint64_t bytes = 0;  // for free, the block's offset

    bool is_identical(const Signature& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};

// Ends the job unless `theirs` is the same collective. Only a `strict` check minds the type and the operation.
void require_same_collective(const Signature& own, const Signature& theirs, int their_pe, bool strict);

}  // namespace quietus
