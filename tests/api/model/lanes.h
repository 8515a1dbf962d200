// A PE's model of its lanes: the stretches of every PE's heap and globals that it alone accesses.
// The model adds a fence or a quiet between two accesses only where the specification needs one for a known result.
#pragma once

#include "../support.h"

enum { SEGMENTS = 2, CONTEXTS = 3, MOST_OPEN = 48 };

typedef struct {
    int pe, segment;
    size_t offset, bytes;
} Range;

typedef enum { WRITE, READ, READ_AND_WRITE } Access;

// An operation that no quiet has completed yet.
typedef struct {
    Range range;
    int context, is_write, fenced;
    void* buffer;    // lent to the library until then
    void* expected;  // what it must then hold, if anything
} Open;

static uint64_t dice;
static shmem_ctx_t contexts[CONTEXTS];
static unsigned char* segments[SEGMENTS];
static size_t lane_bytes;
static unsigned char* shadows;
static Open open_operations[MOST_OPEN];
static int open_count;

static size_t roll(size_t sides) { return random_below(&dice, sides); }

// The last context belongs to a team that numbers the PEs backwards.
static int number_in(int context, int pe) { return context == CONTEXTS - 1 ? reversed(pe) : pe; }

static unsigned char* lane_of(int origin, int segment) { return segments[segment] + origin * lane_bytes; }
static void* address_of(Range range) { return lane_of(me, range.segment) + range.offset; }
static unsigned char* shadow_of(Range range) {
    return shadows + (range.pe * SEGMENTS + range.segment) * lane_bytes + range.offset;
}

static void* copy_of(const void* data, size_t bytes) { return memcpy(malloc(bytes + 1), data, bytes); }

// Completes a context's operations: those to `pe`, or all if it is negative.
static void quiet(int context, int pe) {
    if (pe < 0) {
        shmem_ctx_quiet(contexts[context]);
    } else {
        const int target = number_in(context, pe);
        shmem_ctx_pe_quiet(contexts[context], &target, 1);
    }
    int kept = 0;
    for (int i = 0; i < open_count; i++) {
        const Open open = open_operations[i];
        if (open.context != context || (pe >= 0 && open.range.pe != pe)) {
            open_operations[kept++] = open;
            continue;
        }
        if (open.expected) CHECK(memcmp(open.buffer, open.expected, open.range.bytes) == 0);
        free(open.buffer);
        free(open.expected);
    }
    open_count = kept;
}

static void fence(int context) {
    shmem_ctx_fence(contexts[context]);
    for (int i = 0; i < open_count; i++) open_operations[i].fenced |= open_operations[i].context == context;
}

static int overlap(Range a, Range b) {
    return a.pe == b.pe && a.segment == b.segment && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

// A fence orders writes and blocking atomics on one context. Anything else that conflicts needs a quiet.
static void order_before(int context, Range range, Access access, int is_fenceable) {
    if (open_count == MOST_OPEN) quiet(open_operations[0].context, -1);
    for (int i = 0; i < open_count; i++) {
        const Open open = open_operations[i];
        if (!overlap(open.range, range) || (!open.is_write && access == READ)) continue;
        if (is_fenceable && open.context == context && !open.expected) {
            if (!open.fenced) fence(context);
        } else {
            quiet(open.context, roll(2) ? range.pe : -1);
            i = -1;
        }
    }
}

static void leave_open(int context, Range range, Access access, void* buffer, void* expected) {
    open_operations[open_count++] = (Open){range, context, access != READ, 0, buffer, expected};
}
