// Signaling operations.
#include "common/ending/failure.h"
#include "shmem/api/atomic_call.h"
#include "spml/memory.h"

using namespace quietus;
using spml::AtomicOp;
using spml::Blocking;

namespace {

struct Signal {
    uint64_t* address;
    uint64_t value;
    int op;
};

[[gnu::noinline]] void slow_put_signal(shmem_ctx_t ctx, void* dest, const void* source, size_t count, size_t size,
                                       Signal signal, int pe, Blocking blocking, Site site) {
    const TargetedCall call(site, ctx, pe, count * size, dest);
    if (signal.op != SHMEM_SIGNAL_SET && signal.op != SHMEM_SIGNAL_ADD) {
        fail("%d is not a signal operator; pass SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", signal.op);
    }
    const spml::Address word = atomic_address(signal.address, sizeof(uint64_t), sizeof(uint64_t));
    check_target(signal.address, call.pe());
    const AtomicOp op = signal.op == SHMEM_SIGNAL_SET ? AtomicOp::store : AtomicOp::add;
    const spml::Atomic update{op, sizeof(uint64_t), signal.value};
    const size_t bytes = size_of_array(count, size);
    if (bytes == 0) return call.operations().atomic(call.pe(), word, update, nullptr, Blocking::no);
    const spml::Address address = symmetric_address(dest, bytes);
    check_local_buffer(source, bytes, BufferUse::source);
    call.operations().put_signal(call.pe(), address, source, bytes, word, update, blocking);
}

template <size_t size, class Ctx>
[[gnu::always_inline]] inline void put_signal(Ctx ctx, void* dest, const void* source, size_t count, Signal signal,
                                              int pe, Blocking blocking, Here site) {
    char* remote = nullptr;
    uint64_t* word = nullptr;
    if (!reach<size>(ctx, pe, dest, count, remote) || !reach_atomically(ctx, pe, signal.address, word) ||
        source == nullptr || (signal.op != SHMEM_SIGNAL_SET && signal.op != SHMEM_SIGNAL_ADD)) {
        return slow_put_signal(ctx.handle(), dest, source, count, size, signal, pe, blocking, site);
    }
    spml::copy(remote, source, count * size);
    spml::execute<uint64_t>(word, signal.op == SHMEM_SIGNAL_SET ? AtomicOp::store : AtomicOp::add, signal.value, 0);
}

}  // namespace

#define PUT_SIGNAL_FORM(NAME, TYPE, SIZE, BLOCKING)                                                                \
    ROUTINE_WITH_CONTEXT(                                                                                          \
        void, NAME,                                                                                                \
        (TYPE * dest, const TYPE* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
        put_signal<SIZE>(ctx, dest, source, nelems, {sig_addr, signal, sig_op}, pe, Blocking::BLOCKING, HERE))
#define PUT_SIGNAL(NAME, TYPE, SIZE) \
    PUT_SIGNAL_FORM(NAME##_signal, TYPE, SIZE, yes) PUT_SIGNAL_FORM(NAME##_signal_nbi, TYPE, SIZE, no)
#define TYPED_PUT_SIGNAL(TYPENAME, TYPE) PUT_SIGNAL(TYPENAME##_put, TYPE, sizeof(TYPE))
#define SIZED_PUT_SIGNAL(BITS) PUT_SIGNAL(put##BITS, void, BITS / 8)

QUIETUS_RMA_TYPES(TYPED_PUT_SIGNAL)
QUIETUS_RMA_SIZES(SIZED_PUT_SIGNAL)
PUT_SIGNAL(putmem, void, 1)

ROUTINE_WITH_CONTEXT(void, signal_add, (uint64_t * sig_addr, uint64_t signal, int pe),
                     update<AtomicOp::add>(ctx, sig_addr, signal, pe, HERE))
ROUTINE_WITH_CONTEXT(void, signal_set, (uint64_t * sig_addr, uint64_t signal, int pe),
                     update<AtomicOp::store>(ctx, sig_addr, signal, pe, HERE))

// Programs call it in a loop, so it drives the network as a test does.
ROUTINE(uint64_t, shmem_signal_fetch, const uint64_t* sig_addr) {
    const Call call(HERE, Call::operation, -1, 0, sig_addr);
    atomic_address(sig_addr, sizeof *sig_addr, sizeof *sig_addr);
    spml::make_progress();
    return __atomic_load_n(sig_addr, __ATOMIC_ACQUIRE);
}
