// Reductions and scans.
#include "shmem/api/reductions.h"

#include "shmem/api/collective_call.h"

using namespace quietus;

namespace {

struct Operation {
    Collective kind;
    TypeName type;
    ReduceOp op;
    size_t element_size;
    Fold fold;
};

template <class Where>
[[gnu::noinline]] int reduce(Where where, void* dest, const void* source, size_t count, const Operation& operation,
                             Site site) {
    const Call call(site, Call::synchronizes, -1, count * operation.element_size, dest);
    require_other_pes(call);
    Group& group = group_of(where);
    const size_t bytes = size_of_array(count, operation.element_size);
    check_collective_buffer(source, bytes);
    check_collective_buffer(dest, bytes);
    Signature signature = signature_of<Where>(operation.kind, operation.type, bytes);
    signature.op = operation.op;
    if constexpr (form_of<Where> == Form::nonblocking)
        return start(where, {signature, dest, source, {operation.fold, count, bytes}});
    if (operation.kind == Collective::reduce) [[likely]] {
        collectives::reduce(group, signature, dest, source, {operation.fold, count, bytes});
    } else {
        collectives::scan(group, signature, dest, source, {operation.fold, count, bytes});
    }
    return 0;
}

template <class T, Collective kind, TypeName type, ReduceOp op>
constexpr Operation operation{kind, type, op, sizeof(T), fold_for<T, op>()};

}  // namespace

void quietus::reduce_to_all(void* dest, const void* source, int count, size_t element_size, Fold fold, int start,
                            int log_stride, int size, const void* sync) {
    const Operation own{Collective::reduce, TypeName::of_mem, ReduceOp::none, element_size, fold};
    reduce(ActiveSet{start, log_stride, size, static_cast<const long*>(sync)}, dest, source, count, own, {});
}

ROUTINE(int, shmemx_reducemem, shmem_team_t team, void* dest, const void* source, size_t nreduce, size_t size,
        int (*op)(void*, const void*, size_t, void*), void* arg) {
    const Call call(HERE, Call::synchronizes, -1, nreduce * size, dest);
    require_other_pes(call);
    Group& group = group_of(team);
    const Signature signature = signature_of_items(Collective::reduce_items, nreduce, size);
    if (op == nullptr) fail("the operation is NULL; pass a function");
    check_local_buffer(source, signature.bytes, BufferUse::source);
    check_local_buffer(dest, signature.bytes, BufferUse::destination);
    const auto [low, high] = std::minmax({address_of(dest), address_of(source)});
    if (low != high && high - low < signature.bytes)
        fail("dest and source overlap in part; pass the same buffer, or two that lie apart");
    const auto combine = [&](void* left, const void* right, size_t count) {
        return call_back("the operation of a reduction", [&] { return op(left, right, count, arg); }) == 0;
    };
    return collectives::reduce_in_order(group, signature, dest, source, size, combine) ? 0 : 1;
}

#define ON_TEAM(NAME, TYPE, TYPE_NAME, KIND, OP)                                                   \
    ROUTINE(int, NAME, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nreduce) {        \
        return reduce(team, dest, source, nreduce,                                                 \
                      operation<TYPE, Collective::KIND, TypeName::TYPE_NAME, ReduceOp::OP>, HERE); \
    }
#define REDUCE(STEM, TYPE, TYPE_NAME, OP)                                                                      \
    ON_TEAM(shmem_##STEM##_reduce, TYPE, TYPE_NAME, reduce, OP)                                                \
    ROUTINE(int, shmemx_##STEM##_reduce_nb, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nreduce, \
            shmemx_req_h* request) {                                                                           \
        return reduce(THE_REQUEST, dest, source, nreduce,                                                      \
                      operation<TYPE, Collective::reduce, TypeName::TYPE_NAME, ReduceOp::OP>, HERE);           \
    }
#define TO_ALL(STEM, TYPE, TYPE_NAME, OP)                                                                              \
    ROUTINE(void, shmem_##STEM##_to_all, TYPE* dest, const TYPE* source, int nreduce, SET_PARAMETERS, TYPE* /*pWrk*/,  \
            long* pSync) {                                                                                             \
        reduce(THE_SET, dest, source, nreduce, operation<TYPE, Collective::reduce, TypeName::TYPE_NAME, ReduceOp::OP>, \
               HERE);                                                                                                  \
    }

// FORM is REDUCE or TO_ALL.
#define BITWISE(FORM, TYPENAME, TYPE)                  \
    FORM(TYPENAME##_and, TYPE, of_##TYPENAME, bit_and) \
    FORM(TYPENAME##_or, TYPE, of_##TYPENAME, bit_or)   \
    FORM(TYPENAME##_xor, TYPE, of_##TYPENAME, bit_xor)
#define ORDERED(FORM, TYPENAME, TYPE)              \
    FORM(TYPENAME##_max, TYPE, of_##TYPENAME, max) \
    FORM(TYPENAME##_min, TYPE, of_##TYPENAME, min)
#define ARITHMETIC(FORM, TYPENAME, TYPE)           \
    FORM(TYPENAME##_sum, TYPE, of_##TYPENAME, sum) \
    FORM(TYPENAME##_prod, TYPE, of_##TYPENAME, prod)

#define BITWISE_REDUCE(TYPENAME, TYPE) BITWISE(REDUCE, TYPENAME, TYPE)
#define ORDERED_REDUCE(TYPENAME, TYPE) ORDERED(REDUCE, TYPENAME, TYPE)
#define ARITHMETIC_REDUCE(TYPENAME, TYPE)                                    \
    ARITHMETIC(REDUCE, TYPENAME, TYPE)                                       \
    ON_TEAM(shmem_##TYPENAME##_sum_inscan, TYPE, of_##TYPENAME, inscan, sum) \
    ON_TEAM(shmem_##TYPENAME##_sum_exscan, TYPE, of_##TYPENAME, exscan, sum)
#define BITWISE_TO_ALL(TYPENAME, TYPE) BITWISE(TO_ALL, TYPENAME, TYPE)
#define ORDERED_TO_ALL(TYPENAME, TYPE) ORDERED(TO_ALL, TYPENAME, TYPE)
#define ARITHMETIC_TO_ALL(TYPENAME, TYPE) ARITHMETIC(TO_ALL, TYPENAME, TYPE)

QUIETUS_BITWISE_REDUCE_TYPES(BITWISE_REDUCE)
QUIETUS_MINMAX_REDUCE_TYPES(ORDERED_REDUCE)
QUIETUS_ARITH_REDUCE_TYPES(ARITHMETIC_REDUCE)
QUIETUS_BITWISE_TO_ALL_TYPES(BITWISE_TO_ALL)
QUIETUS_MINMAX_TO_ALL_TYPES(ORDERED_TO_ALL)
QUIETUS_ARITH_TO_ALL_TYPES(ARITHMETIC_TO_ALL)
