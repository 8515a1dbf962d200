// The floor over TCP: just enough of the API for yardstick.c, transfers.c and collectives.c, as bare calls of UCX
// between two forked processes. It has one worker, no second thread and no checks. Collectives are one tagged exchange.
#pragma once

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { SHMEM_CMP_EQ, SHMEM_SYNC_VALUE = 0, SHMEM_REDUCE_MIN_WRKDATA_SIZE = 1 };
enum { SHMEM_REDUCE_SYNC_SIZE = 1, SHMEM_SYNC_SIZE = 1, SPAN = 1 << 26, CONTACT_SIZE = 4096 };

static char* span;  // at the same address in both processes
static size_t used;
static int self, is_unflushed;
static ucp_worker_h worker;
static ucp_ep_h peer;
static ucp_rkey_h key;
static const ucp_request_param_t plain_request;

static inline void require(int ok) {
    if (!ok) abort();
}

static inline void await_request(ucs_status_ptr_t request) {
    require(!UCS_PTR_IS_ERR(request));
    if (!request) return;
    while (ucp_request_check_status(request) == UCS_INPROGRESS) ucp_worker_progress(worker);
    ucp_request_free(request);
}

static inline void leave_request(ucs_status_ptr_t request) {
    if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);
}

static inline void* swap_contact(int socket, const void* own, size_t size) {
    static char theirs[CONTACT_SIZE];
    require(size <= sizeof theirs && send(socket, own, size, 0) > 0 && recv(socket, theirs, sizeof theirs, 0) > 0);
    return theirs;
}

// As the launchers do.
static inline void bind_to_own_core(void) {
    cpu_set_t allowed, own;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&own);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ == self) CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

static inline void shmem_init(void) {
    int sockets[2];
    span = mmap(NULL, SPAN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(span != MAP_FAILED && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    self = fork() == 0;
    bind_to_own_core();

    ucp_context_h context;
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                   .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO64};
    require(ucp_init(&features, NULL, &context) == UCS_OK);
    require(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
    ucp_worker_attr_t own = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    require(ucp_worker_query(worker, &own) == UCS_OK);
    const ucp_ep_params_t theirs = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = swap_contact(sockets[self], own.address, own.address_length)};
    require(ucp_ep_create(worker, &theirs, &peer) == UCS_OK);

    ucp_mem_h memory;
    void* packed;
    size_t size;
    const ucp_mem_map_params_t range = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                        .address = span,
                                        .length = SPAN};
    require(ucp_mem_map(context, &range, &memory) == UCS_OK &&
            ucp_rkey_pack(context, memory, &packed, &size) == UCS_OK);
    require(ucp_ep_rkey_unpack(peer, swap_contact(sockets[self], packed, size), &key) == UCS_OK);
}
static inline void shmem_global_exit(int status) { exit(status); }
static inline int shmem_my_pe(void) { return self; }
static inline int shmem_n_pes(void) { return 2; }

static inline void exchange(const void* out, size_t bytes_out, void* in, size_t bytes_in) {
    ucs_status_ptr_t receipt = ucp_tag_recv_nbx(worker, in, bytes_in, 0, 0, &plain_request);
    await_request(ucp_tag_send_nbx(peer, out, bytes_out, 0, &plain_request));
    await_request(receipt);
}
static inline void shmem_quiet(void) {
    if (is_unflushed) await_request(ucp_ep_flush_nbx(peer, &plain_request));
    is_unflushed = 0;
}
static inline void shmem_barrier_all(void) { shmem_quiet(), exchange(NULL, 0, NULL, 0); }
static inline void shmem_finalize(void) {
    shmem_barrier_all();
    if (self == 0) wait(NULL);
}

static inline void* shmem_align(size_t alignment, size_t size) {
    char* block = span + used;
    used += (size + alignment - 1) / alignment * alignment;
    shmem_barrier_all();
    return used <= SPAN ? block : NULL;
}
static inline void* shmem_malloc(size_t size) { return shmem_align(4096, size); }
static inline void* shmem_calloc(size_t count, size_t size) { return shmem_malloc(count * size); }
static inline void shmem_free(void* block) { shmem_barrier_all(), used = (size_t)((char*)block - span); }

static inline ucs_status_ptr_t start_put(void* to, const void* from, size_t size, int pe) {
    if (pe == self) return memcpy(to, from, size), NULL;
    return is_unflushed = 1, ucp_put_nbx(peer, from, size, (uintptr_t)to, key, &plain_request);
}
static inline ucs_status_ptr_t start_get(void* to, const void* from, size_t size, int pe) {
    if (pe == self) return memcpy(to, from, size), NULL;
    return ucp_get_nbx(peer, to, size, (uintptr_t)from, key, &plain_request);
}
static inline void shmem_putmem(void* to, const void* from, size_t size, int pe) {
    await_request(start_put(to, from, size, pe));
}
static inline void shmem_getmem(void* to, const void* from, size_t size, int pe) {
    await_request(start_get(to, from, size, pe));
}
static inline void shmem_putmem_nbi(void* to, const void* from, size_t size, int pe) {
    leave_request(start_put(to, from, size, pe));
}
static inline void shmem_getmem_nbi(void* to, const void* from, size_t size, int pe) {
    is_unflushed = 1, leave_request(start_get(to, from, size, pe));
}
static inline void shmem_long_p(long* to, long value, int pe) { shmem_putmem(to, &value, sizeof value, pe); }
static inline long shmem_long_g(const long* from, int pe) {
    long value = 0;
    return shmem_getmem(&value, from, sizeof value, pe), value;
}
static inline void shmem_long_get_nbi(long* to, const long* from, size_t count, int pe) {
    shmem_getmem_nbi(to, from, count * sizeof *to, pe);
}
static inline void shmem_long_iput(long* to, const long* from, long to_stride, long from_stride, size_t count, int pe) {
    for (size_t i = 0; i < count; i++) shmem_long_p(&to[i * to_stride], from[i * from_stride], pe);
}

// Over TCP the target's own thread executes them, so a plain addition on this PE is atomic with them.
static inline void add_to(long* to, long value, long* fetched, int pe) {
    if (pe == self) {
        if (fetched) *fetched = *to;
        *to += value;
        return;
    }
    const ucp_request_param_t request = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | (fetched ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0),
        .datatype = ucp_dt_make_contig(sizeof value),
        .reply_buffer = fetched};
    is_unflushed |= !fetched;
    await_request(ucp_atomic_op_nbx(peer, UCP_ATOMIC_OP_ADD, &value, 1, (uintptr_t)to, key, &request));
}
static inline long shmem_long_atomic_fetch_add(long* to, long value, int pe) {
    long old = 0;
    return add_to(to, value, &old, pe), old;
}
static inline void shmem_long_atomic_add(long* to, long value, int pe) { add_to(to, value, NULL, pe); }
static inline void shmem_long_atomic_set(long* to, long value, int pe) { shmem_long_p(to, value, pe); }
static inline void shmem_long_wait_until(volatile long* flag, int equal, long value) {
    while (*flag != value) (void)equal, ucp_worker_progress(worker);
}
// A lock's block has room for two words: the next ticket on PE 0, and on both PEs the one being served.
static inline void shmem_set_lock(long* lock) {
    ucp_worker_progress(worker);  // or PE 0 would never see the other's request
    shmem_long_wait_until(lock + 1, SHMEM_CMP_EQ, shmem_long_atomic_fetch_add(lock, 1, 0));
}
static inline void shmem_clear_lock(long* lock) {
    shmem_quiet();
    for (int pe = 0; pe < 2; pe++) add_to(lock + 1, 1, NULL, pe);
    is_unflushed = 0;
}

// Both PEs call it at once, on a global.
static inline double shmem_double_g(const double* from, int pe) {
    double theirs = 0;
    exchange(from, sizeof *from, &theirs, sizeof theirs);
    return pe == self ? *from : theirs;
}

#define ACTIVE_SET \
    __attribute__((unused)) int first, __attribute__((unused)) int log_stride, __attribute__((unused)) int size
#define UNUSED_SYNC __attribute__((unused)) long* sync

static inline void shmem_broadcast64(void* out, const void* in, size_t count, int root, ACTIVE_SET, UNUSED_SYNC) {
    await_request(self == root ? ucp_tag_send_nbx(peer, in, 8 * count, 0, &plain_request)
                               : ucp_tag_recv_nbx(worker, out, 8 * count, 0, 0, &plain_request));
}
static inline void shmem_fcollect64(double* out, const double* in, size_t count, ACTIVE_SET, UNUSED_SYNC) {
    memcpy(out + self * count, in, 8 * count);
    exchange(in, 8 * count, out + !self * count, 8 * count);
}
static inline void shmem_alltoall64(double* out, const double* in, size_t count, ACTIVE_SET, UNUSED_SYNC) {
    memcpy(out + self * count, in + self * count, 8 * count);
    exchange(in + !self * count, 8 * count, out + !self * count, 8 * count);
}
static inline void shmem_double_sum_to_all(double* out, const double* in, int count, ACTIVE_SET,
                                           __attribute__((unused)) double* work, UNUSED_SYNC) {
    exchange(in, count * sizeof *in, out, count * sizeof *in);
    for (int i = 0; i < count; i++) out[i] += in[i];
}
