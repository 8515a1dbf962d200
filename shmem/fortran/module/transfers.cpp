// The module's puts and gets. A section with gaps travels as strided pieces, with no copy in between.
#include <vector>

#include "shmem/fortran/module/entry.h"

namespace quietus::fortran::routines {
namespace {

size_t bytes_to_move(const Array& dest, const Array& source, Count count) {
    const size_t units = not_negative(count.number, "nelems");
    check_same_length(dest, source, count);
    check_room(source, "source", units, count);
    return check_room(dest, "dest", units, count);
}

bool is_one_block(const Array& dest, const Array& source, size_t size) {
    return size == 0 || (dest.is_contiguous() && source.is_contiguous());
}

void put_pieces(shmem_ctx_t ctx, const Array& dest, const Array& source, size_t size, int pe) {
    for_each_piece(Cursor(dest), Cursor(source), size, [&](const Piece& piece) {
        if (piece.ascends()) {
            return pshmem_ctx_ibput8(ctx, piece.dest, piece.source, piece.dest_stride, piece.source_stride, piece.block,
                                     piece.count, pe);
        }
        piece.for_each_block([&](char* to, const char* from) { pshmem_ctx_putmem(ctx, to, from, piece.block, pe); });
    });
}

bool is_neighbour(shmem_ctx_t ctx, const void* symmetric, int pe) {
    void* remote = nullptr;
    size_t room = 0;
    return quietus_reach(quietus_contexts, ctx, pe, symmetric, 0, &remote, &room) != 0;
}

// A strided get blocks. So it serves only where that costs no round trip, or just the one that the call must make.
// Returns whether gets are still under way.
bool get_pieces(shmem_ctx_t ctx, const Array& dest, const Array& source, size_t size, int pe, bool may_block) {
    const bool is_near = is_neighbour(ctx, source.start, pe);
    bool is_under_way = false;
    for_each_piece(Cursor(dest), Cursor(source), size, [&](const Piece& piece) {
        if (piece.ascends() && (is_near || (may_block && piece.block * piece.count == size))) {
            return pshmem_ctx_ibget8(ctx, piece.dest, piece.source, piece.dest_stride, piece.source_stride, piece.block,
                                     piece.count, pe);
        }
        piece.for_each_block(
            [&](char* to, const char* from) { pshmem_ctx_getmem_nbi(ctx, to, from, piece.block, pe); });
        is_under_way = true;
    });
    return is_under_way;
}

void move_blocks(decltype(pshmem_ctx_ibput8)* move, shmem_ctx_t ctx, const Array& dest, const Array& source,
                 int64_t dst, int64_t sst, size_t block, size_t count, int pe) {
    const Count typed = elements(0);
    check_same_length(dest, source, typed);
    check_room(source, "source", span_of_blocks(block, count, sst, "sst"), typed);
    const size_t span = check_room(dest, "dest", span_of_blocks(block, count, dst, "dst"), typed);
    if (!is_one_block(dest, source, span))
        fail("strides do not apply to a section with gaps; pass the whole array, or use shmem_put or shmem_get");
    // With one block, a stride may be as large as it likes.
    const auto in_bytes = [&](int64_t stride) {
        return static_cast<ptrdiff_t>((count > 1 ? stride : block) * dest.element_size);
    };
    move(ctx, dest.start, source.start, in_bytes(dst), in_bytes(sst), block * dest.element_size, count, pe);
}

}  // namespace

void put(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, int pe) {
    const size_t size = bytes_to_move(dest, source, count);
    if (!is_one_block(dest, source, size)) return put_pieces(ctx, dest, source, size, pe);
    pshmem_ctx_putmem(ctx, dest.start, source.start, size, pe);
}

void put_nbi(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, int pe) {
    const size_t size = bytes_to_move(dest, source, count);
    if (!is_one_block(dest, source, size)) return put_pieces(ctx, dest, source, size, pe);
    (source.is_symmetric() ? pshmem_ctx_putmem_nbi : pshmem_ctx_putmem)(ctx, dest.start, source.start, size, pe);
}

void get(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, int pe) {
    const size_t size = bytes_to_move(dest, source, count);
    if (is_one_block(dest, source, size)) return pshmem_ctx_getmem(ctx, dest.start, source.start, size, pe);
    if (get_pieces(ctx, dest, source, size, pe, true)) pshmem_ctx_pe_quiet(ctx, &pe, 1);
}

void get_nbi(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, int pe) {
    if (dest.may_be_a_copy()) return get(ctx, dest, source, count, pe);
    const size_t size = bytes_to_move(dest, source, count);
    if (is_one_block(dest, source, size)) return pshmem_ctx_getmem_nbi(ctx, dest.start, source.start, size, pe);
    get_pieces(ctx, dest, source, size, pe, false);
}

void put_signal(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, uint64_t* sig_addr,
                uint64_t signal, int sig_op, int pe) {
    size_t size = bytes_to_move(dest, source, count);
    if (!is_one_block(dest, source, size)) {
        put_pieces(ctx, dest, source, size, pe);
        pshmem_ctx_fence(ctx);
        size = 0;
    }
    pshmem_ctx_putmem_signal(ctx, dest.start, source.start, size, sig_addr, signal, sig_op, pe);
}

void put_signal_nbi(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, uint64_t* sig_addr,
                    uint64_t signal, int sig_op, int pe) {
    const size_t size = bytes_to_move(dest, source, count);
    if (!is_one_block(dest, source, size) || !source.is_symmetric())
        return put_signal(ctx, dest, source, count, sig_addr, signal, sig_op, pe);
    pshmem_ctx_putmem_signal_nbi(ctx, dest.start, source.start, size, sig_addr, signal, sig_op, pe);
}

void iput(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst, Count count, int pe) {
    move_blocks(pshmem_ctx_ibput8, ctx, dest, source, dst, sst, 1, not_negative(count.number, "nelems"), pe);
}

void iget(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst, Count count, int pe) {
    move_blocks(pshmem_ctx_ibget8, ctx, dest, source, dst, sst, 1, not_negative(count.number, "nelems"), pe);
}

void ibput(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst, int64_t bsize,
           int64_t nblocks, int pe) {
    move_blocks(pshmem_ctx_ibput8, ctx, dest, source, dst, sst, not_negative(bsize, "bsize"),
                not_negative(nblocks, "nblocks"), pe);
}

void ibget(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst, int64_t bsize,
           int64_t nblocks, int pe) {
    move_blocks(pshmem_ctx_ibget8, ctx, dest, source, dst, sst, not_negative(bsize, "bsize"),
                not_negative(nblocks, "nblocks"), pe);
}

void pe_quiet(shmem_ctx_t ctx, const Array* target_pes, int64_t npes) {
    check_room(*target_pes, "target_pes", not_negative(npes, "npes"), elements(npes));
    std::vector<int> pes(npes);
    for (size_t i = 0; i < pes.size(); i++) pes[i] = narrow(target_pes->integer_at(i), "a PE of target_pes");
    pshmem_ctx_pe_quiet(ctx, pes.data(), pes.size());
}

}  // namespace quietus::fortran::routines
