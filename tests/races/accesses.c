// Which accesses conflict: atomics, bytes, strides, shmem_ptr and the C library.
#include <unistd.h>

#include "pairs.h"

long x, flag, array[16];
char text[32];
struct Record {
    long fields[9];
} record, copy;
union {
    long whole;
    unsigned long as_unsigned;
    int halves[2];
} word;

// says: atomics of different types or sizes
PAIR(atomics_of_different_sizes) {
    if (me == 0) shmem_long_atomic_add(&word.whole, 1, 2);  // races
    if (me == 1 && right) shmem_int64_atomic_fetch_add(&word.whole, 1, 2);
    if (me == 1 && !right) shmem_int_atomic_add(&word.halves[1], 1, 2);  // races
}

PAIR(atomics_of_different_types) {
    if (me == 0) shmem_long_atomic_add(&word.whole, 1, 2);  // races
    if (me == 1 && right) shmem_long_atomic_swap(&word.whole, 1, 2);
    if (me == 1 && !right) shmem_ulong_atomic_swap(&word.as_unsigned, 1, 2);  // races
}

// says: different atomicity domains
PAIR(atomics_in_different_domains) {
    shmem_ctx_t context;
    shmem_team_create_ctx(right ? SHMEM_TEAM_WORLD : SHMEM_TEAM_SHARED, 0, &context);
    if (me == 0) shmem_ctx_long_atomic_inc(context, &x, 0);  // races
    if (me == 1) shmem_long_atomic_inc(&x, 0);               // races
}

// says: or make both accesses atomic
PAIR(atomic_and_put) {
    if (me == 0) shmem_long_atomic_inc(&x, 2);  // races
    if (me == 1 && right) shmem_long_atomic_set(&x, 1, 2);
    if (me == 1 && !right) shmem_long_p(&x, 1, 2);  // races
}

PAIR(atomic_and_store) {
    if (me == 0) USE(shmem_long_atomic_fetch(&x, 1));  // races
    if (me == 1 && right) USE(x);
    if (me == 1 && !right) x = 1;  // races
}

// says: the processor's atomics and OpenSHMEM's
PAIR(atomic_of_the_processor) {
    if (me == 0 && right) shmem_long_atomic_inc(&x, 0);
    if (me == 0 && !right) __atomic_fetch_add(&x, 1, __ATOMIC_SEQ_CST);  // races
    if (me == 1) shmem_long_atomic_inc(&x, 0);                           // races
}

// Clang would load both fields, and then choose.
PAIR(field_that_is_chosen) {
    static struct { long left, right; } sides;
    if (me == 0) shmem_long_p(&sides.left, 1, 1);        // races
    if (me == 1) USE(right ? sides.right : sides.left);  // races
}

// says: race on byte 6 of text
PAIR(to_the_byte) {
    if (me == 0) shmem_putmem(&text[5], "ab", 2, 1);  // races
    if (me != 1) return;
    text[4] = 1;
    text[right ? 7 : 6] = 1;  // races
}

PAIR(every_element_of_a_loop) {
    int* block = shmem_calloc(5000, sizeof *block);
    if (me == 0) shmem_int_p(&block[right ? 4999 : 4998], 1, 1);  // races
    shmem_sync_all();
    for (int i = 0; i < 4999 && me == 1; i++) block[i] = i;  // races
}

PAIR(strided_put) {
    const long values[4] = {0};
    if (me == 0) shmem_long_iput(array, values, 3, 1, 4, 1);  // races
    if (me == 1) USE(array[right ? 8 : 9]);                   // races
}

PAIR(block_strided_get) {
    long values[6];
    if (me == 0) shmem_ibget64(values, array, 2, 5, 2, 3, 1);  // races
    if (me == 1) array[right ? 12 : 11] = 1;                   // races
}

PAIR(assignment_of_a_structure) {
    if (me == 0) shmem_long_p(&record.fields[8], 1, 1);  // races
    if (right) shmem_barrier_all();
    if (me == 1) copy = record;  // races
}

// says: memcpy at
PAIR(inside_memcpy) {
    char buffer[32];
    if (me == 0) shmem_char_p(&text[right ? 16 : 15], 1, 1);  // races
    if (me == 1) memcpy(buffer, text, 16);                    // races
    USE(buffer);
}

PAIR(inside_memset) {
    if (me == 0) USE(shmem_char_g(&text[right ? 24 : 23], 1));  // races
    if (me == 1) memset(text, 1, 24);                           // races
}

PAIR(inside_strlen) {
    strcpy(text, "four");
    shmem_sync_all();
    if (me == 0) shmem_char_p(&text[right ? 5 : 4], 0, 1);  // races
    if (me == 1) USE(strlen(text));                         // races
}

// Only for PEs that share memory.
PAIR(store_through_shmem_ptr) {
    long* block = shmem_calloc(4, sizeof *block);
    if (me == 0) ((long*)shmem_ptr(block, 1))[3] = 1;  // races
    if (right) shmem_sync_all();
    if (me == 1) USE(block[3]);  // races
}

PAIR(load_through_shmem_ptr) {
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    right ? shmem_barrier_all() : shmem_sync_all();
    if (me == 2) USE(*(long*)shmem_team_ptr(SHMEM_TEAM_WORLD, &x, 1));  // races
}

PAIR(flag_stored_through_shmem_ptr) {
    if (me == 0) {
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_fence();
        *(long*)shmem_ptr(&flag, 1) = 1;
    } else if (me == 1) {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        USE(x);  // races
    }
}

PAIR(c11_flag_through_shmem_ptr) {
    if (me == 0) {
        x = 1;  // races
        __atomic_store_n((long*)shmem_ptr(&flag, 1), 1, __ATOMIC_RELEASE);
    } else if (me == 1) {
        while (right && __atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0) continue;
        USE(shmem_long_g(&x, 0));  // races
    }
}

PAIR(order_through_a_file) {
    if (me == 0) {
        x = 1;  // races
        fclose(fopen("ready", "w"));
    } else if (me == 1) {
        while (right && access("ready", F_OK) != 0) usleep(1000);
        USE(shmem_long_g(&x, 0));  // races
    }
}
