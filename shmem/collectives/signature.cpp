#include "shmem/collectives/signature.h"

#include <array>

#include "common/ending/failure.h"
#include "common/output/message.h"

namespace quietus {
namespace {

#define QUIETUS_SPELL(TYPENAME, TYPE) #TYPENAME,
constexpr std::array type_names = {"mem", "32", "64", QUIETUS_ARITH_REDUCE_TYPES(QUIETUS_SPELL)};
constexpr std::array op_names = {"", "and", "or", "xor", "max", "min", "sum", "prod"};

// A signature may come from the network.
template <class Names, class Enum>
const char* spell(const Names& names, Enum value) {
    return static_cast<size_t>(value) < names.size() ? names[static_cast<size_t>(value)] : "?";
}

std::string typed_name(const Signature& call, const std::string& stem) {
    const std::string type = spell(type_names, call.type);
    const std::string name = call.type <= TypeName::of_64 ? stem + type : type + "_" + stem;
    if (call.form == Form::nonblocking) return "shmemx_" + name + "_nb";
    return (call.kind == Collective::exchange ? "shmemx_" : "shmem_") + name;
}

std::string name_of(const Signature& call) {
    const bool on_active_set = call.form == Form::on_active_set;
    switch (call.kind) {
        case Collective::barrier: return on_active_set ? "shmem_barrier" : "shmem_barrier_all";
        case Collective::sync:
            if (call.form == Form::nonblocking) return "shmemx_sync_nb";
            return on_active_set ? "shmem_sync" : "shmem_sync_all or shmem_team_sync";
        case Collective::finalize: return "shmem_finalize";
        case Collective::allocate: return "shmem_malloc or another allocation";
        case Collective::reallocate: return "shmem_realloc";
        case Collective::free: return "shmem_free";
        case Collective::split: return "shmem_team_split_strided or shmem_team_split_2d";
        case Collective::register_handler: return "shmemx_register";
        case Collective::register_items: return "shmemx_register_items";
        case Collective::drain: return "shmemx_drain";
        case Collective::unregister: return "shmemx_unregister, which destroys a shmemx::handler";
        case Collective::allocate_uneven: return "shmemx_calloc_uneven, which makes a shmemx::array";
        case Collective::reduce_items: return "shmemx_reducemem";
        case Collective::alltoalls_items: return "shmemx_alltoalls_items";
        case Collective::exchange_parts: return "shmemx_exchange_parts";
        case Collective::broadcast: return typed_name(call, "broadcast");
        case Collective::collect: return typed_name(call, "collect");
        case Collective::fcollect: return typed_name(call, "fcollect");
        case Collective::alltoall: return typed_name(call, "alltoall");
        case Collective::alltoalls: return typed_name(call, "alltoalls");
        case Collective::exchange: return typed_name(call, "exchange");
        case Collective::inscan: return typed_name(call, "sum_inscan");
        case Collective::exscan: return typed_name(call, "sum_exscan");
        case Collective::reduce:
            if (call.op == ReduceOp::none) return "a reduction";
            return typed_name(call, std::string(spell(op_names, call.op)) + (on_active_set ? "_to_all" : "_reduce"));
        default: return "another collective";
    }
}

[[noreturn]] void fail_on_arguments(const Signature& own, const Signature& theirs, int pe) {
    if (own.kind >= Collective::reduce_items && own.root != theirs.root) {
        fail("this PE passes elements of %d bytes, and PE %d of %d; all PEs must pass the same type", own.root, pe,
             theirs.root);
    }
    switch (own.kind) {
        case Collective::unregister:
            fail("this PE gives up the handler %d, and PE %d the handler %d; all PEs must give up the same", own.root,
                 pe, theirs.root);
        case Collective::allocate_uneven:
            fail("PE %d passes elements of another size or alignment than this PE; only the count may differ", pe);
        case Collective::free:
            fail(
                "this PE frees the block at heap offset %#lx, and PE %d the one at %#lx; all PEs must free the same "
                "block",
                own.bytes, pe, theirs.bytes);
        case Collective::register_items:
            fail("this PE registers items of %lu bytes, and PE %d of %lu; all PEs must pass the same size", own.bytes,
                 pe, theirs.bytes);
        case Collective::split:
            fail("PE %d passes other arguments than this PE; all PEs of the parent team must pass the same", pe);
        case Collective::exchange:
            fail("PE %d calls %s, whose elements have another size; all PEs must call the same routine", pe,
                 name_of(theirs).c_str());
        case Collective::allocate:
        case Collective::reallocate:
            if (own.bytes != theirs.bytes) {
                fail("this PE asks for %lu bytes, and PE %d for %lu; all PEs must ask for the same size", own.bytes, pe,
                     theirs.bytes);
            }
            fail("PE %d passes another %s than this PE; all PEs must pass the same", pe,
                 own.kind == Collective::allocate ? "alignment or hint" : "block");
        default:
            if (own.bytes != theirs.bytes) {
                fail(
                    "the count differs between PEs: this PE passes %lu bytes, and PE %d passes %lu to %s; all PEs must "
                    "pass the same count",
                    own.bytes, pe, theirs.bytes, name_of(theirs).c_str());
            }
            fail("this PE names root %d, and PE %d names root %d; all PEs must name the same root", own.root, pe,
                 theirs.root);
    }
}

}  // namespace

void require_same_collective(const Signature& own, const Signature& theirs, int their_pe, bool strict) {
    if (own.kind != theirs.kind || own.form != theirs.form) {
        fail("PE %d is in a different collective, %s; all PEs must call the same collectives in the same order",
             their_pe, name_of(theirs).c_str());
    }
    if (own.bytes != theirs.bytes || own.root != theirs.root) fail_on_arguments(own, theirs, their_pe);
    if (strict && (own.type != theirs.type || own.op != theirs.op)) {
        fail("PE %d calls %s, with another %s; all PEs must call the same routine", their_pe, name_of(theirs).c_str(),
             own.type != theirs.type ? "type" : "operation");
    }
}

}  // namespace quietus
