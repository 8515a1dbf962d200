// Collective routines that synchronize or move data.
#include <climits>
#include <numeric>
#include <vector>

#include "shmem/api/collective_call.h"

using namespace quietus;

namespace {

template <Collective kind, class Where>
[[gnu::always_inline]] inline void synchronize(Where where, Site site) {
    const Call call(site, Call::synchronizes);
    if (!call) return;
    Group& group = group_of(where);
    if (kind == Collective::barrier) runtime().default_context.complete(spml::Switch::never);
    spml::flush_sources();
    group.meet(signature_of<Where>(kind));
}

struct Buffers {
    void* dest;
    const void* source;
    size_t count;
    size_t element_size;
    TypeName type;
};

template <class Where>
class DataCall {
public:
    DataCall(Site site, Where where, Collective kind, const Buffers& buffers)
        : call_(site, Call::synchronizes, -1, buffers.count * buffers.element_size, buffers.dest),
          group((require_other_pes(call_), group_of(where))),
          bytes(size_of_array(buffers.count, buffers.element_size)),
          signature(signature_of<Where>(kind, buffers.type, bytes)) {}

    size_t bytes_of_all() const { return size_of_array(bytes, group.size()); }

private:
    Call call_;

public:
    Group& group;
    size_t bytes;
    Signature signature;
};

template <class Where>
int broadcast(Where where, const Buffers& buffers, int root, Site site) {
    DataCall call(site, where, Collective::broadcast, buffers);
    if (root < 0 || root >= call.group.size()) {
        fail("the root %d is out of range: it counts the %d members from 0 to %d", root, call.group.size(),
             call.group.size() - 1);
    }
    const bool is_root = root == call.group.rank();
    if (is_root) check_collective_buffer(buffers.source, call.bytes);
    if (!is_root || form_of<Where> != Form::on_active_set) check_collective_buffer(buffers.dest, call.bytes);
    call.signature.root = root;
    if constexpr (form_of<Where> == Form::nonblocking)
        return start(where, {call.signature, buffers.dest, buffers.source});
    collectives::broadcast(call.group, call.signature, buffers.dest, buffers.source);
    return 0;
}

template <class Where>
int collect(Where where, const Buffers& buffers, Site site) {
    DataCall call(site, where, Collective::collect, buffers);
    check_collective_buffer(buffers.source, call.bytes);
    call.signature.bytes = 0;  // the counts may differ
    const auto dest_for = [&](size_t total) { return check_collective_buffer(buffers.dest, total), buffers.dest; };
    collectives::collect(call.group, call.signature, dest_for, buffers.source, call.bytes);
    return 0;
}

template <class Where>
int fcollect(Where where, const Buffers& buffers, Site site) {
    const DataCall call(site, where, Collective::fcollect, buffers);
    check_collective_buffer(buffers.source, call.bytes);
    check_collective_buffer(buffers.dest, call.bytes_of_all());
    if constexpr (form_of<Where> == Form::nonblocking)
        return start(where, {call.signature, buffers.dest, buffers.source});
    collectives::fcollect(call.group, call.signature, buffers.dest, buffers.source);
    return 0;
}

template <class Where>
int alltoall(Where where, const Buffers& buffers, Site site) {
    const DataCall call(site, where, Collective::alltoall, buffers);
    check_collective_buffer(buffers.source, call.bytes_of_all());
    check_collective_buffer(buffers.dest, call.bytes_of_all());
    if constexpr (form_of<Where> == Form::nonblocking)
        return start(where, {call.signature, buffers.dest, buffers.source});
    collectives::alltoall(call.group, call.signature, buffers.dest, buffers.source);
    return 0;
}

template <class Where>
int alltoalls(Where where, const Buffers& buffers, ptrdiff_t dst, ptrdiff_t sst, Site site,
              Collective kind = Collective::alltoalls) {
    DataCall call(site, where, kind, buffers);
    const size_t size = buffers.element_size;
    if (kind == Collective::alltoalls_items) call.signature = signature_of_items(kind, buffers.count, size);
    const size_t elements = call.bytes_of_all() / size;
    const size_t dest_stride = elements != 0 ? stride_in_bytes("destination", dst, 1, size) : 0;
    const size_t source_stride = elements != 0 ? stride_in_bytes("source", sst, 1, size) : 0;
    check_collective_buffer(buffers.source, spml::extent(size, elements, source_stride));
    check_collective_buffer(buffers.dest, spml::extent(size, elements, dest_stride));
    collectives::alltoall_strided(call.group, call.signature, buffers.dest, buffers.source, size, dest_stride,
                                  source_stride);
    return 0;
}

// For the trace and the profile, which see a call before its arguments are checked.
size_t elements_sent(shmem_team_t handle, const size_t* counts) {
    const Team* team = Call::is_ordinary.load(std::memory_order_relaxed) ? nullptr : Teams::find(handle);
    return team != nullptr && counts != nullptr ? std::accumulate(counts, counts + team->group.size(), size_t{0}) : 0;
}

// Their sum does not overflow either.
std::vector<size_t> sizes_of_parts(const Group& group, const size_t* counts, size_t element_size) {
    std::vector<size_t> sizes(group.size());
    size_t total = 0;
    for (size_t rank = 0; rank < sizes.size(); rank++) {
        sizes[rank] = size_of_array(counts[rank], element_size);
        total = size_of_array(total + counts[rank], element_size) / element_size;
    }
    return sizes;
}

// `buffers.count` is the capacity of `dest`.
int exchange(shmem_team_t team, const Buffers& buffers, size_t* received, const size_t* counts, Site site) {
    const size_t element_size = buffers.element_size;
    const Call call(site, Call::synchronizes, -1, elements_sent(team, counts) * element_size, buffers.dest);
    require_other_pes(call);
    Group& group = group_of(team);
    check_local_buffer(counts, group.size() * sizeof *counts);
    check_local_buffer(received, group.size() * sizeof *received);
    std::vector<size_t> sizes = sizes_of_parts(group, counts, element_size);
    check_local_buffer(buffers.source, std::accumulate(sizes.begin(), sizes.end(), size_t{0}));
    const size_t capacity = size_of_array(buffers.count, element_size);
    check_collective_buffer(buffers.dest, capacity);

    Signature signature = signature_of<shmem_team_t>(Collective::exchange, buffers.type);
    signature.root = static_cast<int32_t>(element_size);
    const bool fits = collectives::exchange(group, signature, buffers.dest, capacity, buffers.source, sizes);
    std::transform(sizes.begin(), sizes.end(), received, [&](size_t bytes) { return bytes / element_size; });
    return fits ? 0 : 1;
}

}  // namespace

ROUTINE(void, shmem_barrier_all, void) { synchronize<Collective::barrier>(SHMEM_TEAM_WORLD, HERE); }
ROUTINE(void, shmem_sync_all, void) { synchronize<Collective::sync>(SHMEM_TEAM_WORLD, HERE); }
ROUTINE(int, shmem_team_sync, shmem_team_t team) { return synchronize<Collective::sync>(team, HERE), 0; }
ROUTINE(void, shmem_barrier, SET_PARAMETERS, long* pSync) { synchronize<Collective::barrier>(THE_SET, HERE); }
ROUTINE(void, shmem_sync, SET_PARAMETERS, long* pSync) { synchronize<Collective::sync>(THE_SET, HERE); }
ROUTINE(int, shmemx_sync_nb, shmem_team_t team, shmemx_req_h* request) {
    const Call call(HERE, Call::synchronizes);
    require_other_pes(call);
    check_collective_is_allowed();
    spml::flush_sources();
    return start(THE_REQUEST, {signature_of<Nonblocking>(Collective::sync)});
}

#define THE_BUFFERS(SIZE, TYPE_NAME) (Buffers{dest, source, nelems, SIZE, TypeName::TYPE_NAME})

ROUTINE(int, shmemx_alltoalls_items, shmem_team_t team, void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst,
        size_t nelems, size_t size) {
    return alltoalls(team, THE_BUFFERS(size, of_mem), dst, sst, HERE, Collective::alltoalls_items);
}

ROUTINE(int, shmemx_exchange_parts, shmem_team_t team, const void* const* parts, size_t* counts, size_t nparts,
        size_t size, void* (*room)(size_t, void*), void* arg) {
    const size_t elements = counts != nullptr && nparts <= INT_MAX ? std::reduce(counts, counts + nparts) : 0;
    const Call call(HERE, Call::synchronizes, -1, elements * size);
    require_other_pes(call);
    Group& group = group_of(team);
    if (nparts != static_cast<size_t>(group.size()))
        fail("there are %zu parts for %d members; pass one for each, even if it is empty", nparts, group.size());
    const Signature signature = signature_of_items(Collective::exchange_parts, 0, size);
    if (room == nullptr) fail("`room` is NULL; pass a function");
    check_local_buffer(parts, nparts * sizeof *parts);
    check_local_buffer(counts, nparts * sizeof *counts);
    std::vector<size_t> sizes = sizes_of_parts(group, counts, size);
    for (size_t rank = 0; rank < nparts; rank++) check_local_buffer(parts[rank], sizes[rank], BufferUse::source);

    const auto dest_for = [&](size_t bytes) {
        return call_back("the function that gives room for an exchange", [&] { return room(bytes / size, arg); });
    };
    const bool fits = collectives::exchange_parts(
        group, signature, dest_for, [&](int rank) { return parts[rank]; }, sizes);
    std::transform(sizes.begin(), sizes.end(), counts, [&](size_t bytes) { return bytes / size; });
    return fits ? 0 : 1;
}

// Names are PREFIX, the collective, and SUFFIX.
#define ON_TEAMS(PREFIX, SUFFIX, TYPE, SIZE, TYPE_NAME)                                                       \
    ROUTINE(int, PREFIX##broadcast##SUFFIX, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nelems, \
            int PE_root) {                                                                                    \
        return broadcast(team, THE_BUFFERS(SIZE, TYPE_NAME), PE_root, HERE);                                  \
    }                                                                                                         \
    ROUTINE(int, PREFIX##alltoalls##SUFFIX, shmem_team_t team, TYPE* dest, const TYPE* source, ptrdiff_t dst, \
            ptrdiff_t sst, size_t nelems) {                                                                   \
        return alltoalls(team, THE_BUFFERS(SIZE, TYPE_NAME), dst, sst, HERE);                                 \
    }                                                                                                         \
    PLAIN_ON_TEAMS(PREFIX##collect##SUFFIX, collect, TYPE, SIZE, TYPE_NAME)                                   \
    PLAIN_ON_TEAMS(PREFIX##fcollect##SUFFIX, fcollect, TYPE, SIZE, TYPE_NAME)                                 \
    PLAIN_ON_TEAMS(PREFIX##alltoall##SUFFIX, alltoall, TYPE, SIZE, TYPE_NAME)
#define PLAIN_ON_TEAMS(NAME, COLLECTIVE, TYPE, SIZE, TYPE_NAME)                            \
    ROUTINE(int, NAME, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nelems) { \
        return COLLECTIVE(team, THE_BUFFERS(SIZE, TYPE_NAME), HERE);                       \
    }

#define ON_SETS(BITS)                                                                                                 \
    ROUTINE(void, shmem_broadcast##BITS, void* dest, const void* source, size_t nelems, int PE_root, SET_PARAMETERS,  \
            long* pSync) {                                                                                            \
        broadcast(THE_SET, THE_BUFFERS(BITS / 8, of_##BITS), PE_root, HERE);                                          \
    }                                                                                                                 \
    ROUTINE(void, shmem_alltoalls##BITS, void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, \
            SET_PARAMETERS, long* pSync) {                                                                            \
        alltoalls(THE_SET, THE_BUFFERS(BITS / 8, of_##BITS), dst, sst, HERE);                                         \
    }                                                                                                                 \
    PLAIN_ON_SETS(collect, BITS)                                                                                      \
    PLAIN_ON_SETS(fcollect, BITS)                                                                                     \
    PLAIN_ON_SETS(alltoall, BITS)
#define PLAIN_ON_SETS(COLLECTIVE, BITS)                                                                    \
    ROUTINE(void, shmem_##COLLECTIVE##BITS, void* dest, const void* source, size_t nelems, SET_PARAMETERS, \
            long* pSync) {                                                                                 \
        COLLECTIVE(THE_SET, THE_BUFFERS(BITS / 8, of_##BITS), HERE);                                       \
    }

#define EXTENSIONS(PREFIX, SUFFIX, TYPE, SIZE, TYPE_NAME)                                                          \
    ROUTINE(int, PREFIX##exchange##SUFFIX, shmem_team_t team, TYPE* dest, size_t nelems, size_t* received,         \
            const TYPE* source, const size_t* counts) {                                                            \
        return exchange(team, THE_BUFFERS(SIZE, TYPE_NAME), received, counts, HERE);                               \
    }                                                                                                              \
    ROUTINE(int, PREFIX##broadcast##SUFFIX##_nb, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nelems, \
            int PE_root, shmemx_req_h* request) {                                                                  \
        return broadcast(THE_REQUEST, THE_BUFFERS(SIZE, TYPE_NAME), PE_root, HERE);                                \
    }                                                                                                              \
    ROUTINE(int, PREFIX##fcollect##SUFFIX##_nb, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nelems,  \
            shmemx_req_h* request) {                                                                               \
        return fcollect(THE_REQUEST, THE_BUFFERS(SIZE, TYPE_NAME), HERE);                                          \
    }                                                                                                              \
    ROUTINE(int, PREFIX##alltoall##SUFFIX##_nb, shmem_team_t team, TYPE* dest, const TYPE* source, size_t nelems,  \
            shmemx_req_h* request) {                                                                               \
        return alltoall(THE_REQUEST, THE_BUFFERS(SIZE, TYPE_NAME), HERE);                                          \
    }

#define TYPED(TYPENAME, TYPE)                                          \
    ON_TEAMS(shmem_##TYPENAME##_, , TYPE, sizeof(TYPE), of_##TYPENAME) \
    EXTENSIONS(shmemx_##TYPENAME##_, , TYPE, sizeof(TYPE), of_##TYPENAME)

QUIETUS_RMA_TYPES(TYPED)
ON_TEAMS(shmem_, mem, void, 1, of_mem)
EXTENSIONS(shmemx_, mem, void, 1, of_mem)
QUIETUS_COLLECTIVE_SIZES(ON_SETS)
