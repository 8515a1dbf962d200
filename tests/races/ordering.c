// Completion, fences, contexts, flags, locks, collectives and allocation.
#include "pairs.h"

double halo[64];
long x, y, flag, second_flag, flags[4], lock, source[8], dest[32], sync_array[SHMEM_SYNC_SIZE];
uint64_t signal_word;
int narrow_flags[2];

static void set_flag(long* word, int pe) { shmem_long_atomic_set(word, 1, pe); }
static void await(long* word) { shmem_long_wait_until(word, SHMEM_CMP_NE, 0); }

static shmem_ctx_t new_context(shmem_team_t team) {
    shmem_ctx_t context;
    if (shmem_team_create_ctx(team, 0, &context) != 0) shmem_global_exit(4);
    return context;
}

static shmem_team_t split(int start, int stride, int size) {
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, NULL, 0, &team);
    return team;
}

// says: PE 1: race on halo[63]: the load at
// says: is not ordered after PE 0's shmem_double_put at
// says: does not complete puts; call shmem_quiet before it, or use shmem_barrier_all
PAIR(sync_completes_nothing) {
    double edge[64] = {0};
    if (me == 0) shmem_double_put(halo, edge, 64, 1);  // races
    if (right) shmem_quiet();
    shmem_sync_all();
    if (me == 1) USE((long)halo[63]);  // races
}

// says: race on x
// says: nothing synchronizes the two PEs
PAIR(no_barrier) {
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    shmem_quiet();
    if (right) shmem_barrier_all();
    if (me == 1) USE(x);  // races
}

PAIR(put_overwrites_what_is_being_read) {
    if (me == 1) USE(x);  // races
    if (right) shmem_sync_all();
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
}

PAIR(get_of_what_is_being_stored) {
    if (me == 1) x = 1;  // races
    if (right) shmem_sync_all();
    if (me == 0) USE(shmem_long_g(&x, 1));  // races
}

// says: does not complete atomics
PAIR(atomic_is_under_way) {
    if (me != 1) shmem_long_atomic_inc(&x, 1);  // races
    right ? shmem_barrier_all() : shmem_sync_all();
    if (me == 1) USE(x);  // races
}

PAIR(fetching_atomic_is_complete) {
    if (me == 0 && right) shmem_long_atomic_fetch_inc(&x, 1);
    if (me == 0 && !right) shmem_long_atomic_inc(&x, 1);  // races
    shmem_sync_all();
    if (me == 1) USE(x);  // races
}

// says: race on x on PE 1
// says: call shmem_quiet between the two
PAIR(get_after_own_put) {
    if (me != 0) return;
    shmem_long_p(&x, 1, 1);  // races
    if (right) shmem_quiet();
    USE(shmem_long_g(&x, 1));  // races
}

// says: call shmem_fence between the two
PAIR(two_puts_to_one_place) {
    if (me != 0) return;
    shmem_long_p(&x, 1, 1);  // races
    if (right) shmem_fence();
    shmem_long_p(&x, 2, 1);  // races
}

// says: acts on another context; call shmem_ctx_quiet
PAIR(barrier_completes_only_the_default_context) {
    shmem_ctx_t context = new_context(SHMEM_TEAM_WORLD);
    if (me == 0) shmem_ctx_long_p(context, &x, 1, 1);  // races
    if (right) shmem_ctx_quiet(context);
    shmem_barrier_all();
    if (me == 1) USE(x);  // races
}

PAIR(destroying_a_context_completes_it) {
    shmem_ctx_t context = new_context(SHMEM_TEAM_WORLD);
    shmem_ctx_t other = new_context(SHMEM_TEAM_WORLD);
    if (me == 0) shmem_ctx_long_p(context, &x, 1, 1);  // races
    shmem_ctx_destroy(right ? context : other);
    shmem_sync_all();
    if (me == 1) USE(x);  // races
}

PAIR(context_counts_pes_in_its_team) {
    shmem_team_t team = split(3, -2, 2);
    if (me == 3) shmem_ctx_long_p(new_context(team), &x, 1, 1);  // races
    if (right) shmem_team_destroy(team);
    shmem_sync_all();
    if (me == 1) USE(x);  // races
}

// says: completes only operations on the PEs that it names
PAIR(quiet_for_some_pes) {
    const int pes[] = {right ? 1 : 3, 2};
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    shmem_pe_quiet(pes, 2);
    shmem_sync_all();
    if (me == 1) USE(x);  // races
}

// says: can overtake earlier puts
PAIR(flag_needs_a_fence) {
    if (me == 0) {
        shmem_long_put(dest, source, 8, 1);  // races
        if (right) shmem_fence();
        set_flag(&flag, 1);
    } else if (me == 1) {
        await(&flag);
        USE(dest[7]);  // races
    }
}

// says: completes nothing, and orders only deliveries to one PE
PAIR(fence_orders_only_one_pe) {
    if (me == 0) {
        shmem_long_p(&x, 1, 2);  // races
        right ? shmem_quiet() : shmem_fence();
        set_flag(&flag, 1);
    } else if (me == 1) {
        await(&flag);
        USE(shmem_long_g(&x, 2));  // races
    }
}

PAIR(fence_completes_nothing) {
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    right ? shmem_quiet() : shmem_fence();
    shmem_sync_all();
    if (me == 1) USE(x);  // races
}

PAIR(fence_orders_only_its_context) {
    shmem_ctx_t context = new_context(SHMEM_TEAM_WORLD);
    if (me == 0) {
        shmem_ctx_long_p(context, &x, 1, 1);  // races
        shmem_ctx_fence(context);
        shmem_ctx_long_atomic_set(right ? context : SHMEM_CTX_DEFAULT, &flag, 1, 1);
    } else if (me == 1) {
        await(&flag);
        USE(x);  // races
    }
}

// says: does not order non-blocking fetches
PAIR(fence_does_not_order_a_get) {
    if (me != 0) return;
    shmem_long_get_nbi(&y, &x, 1, 1);  // races
    right ? shmem_quiet() : shmem_fence();
    shmem_long_p(&x, 1, 1);  // races
}

// says: race on a private buffer
// says: the buffer is the library's
PAIR(result_of_a_get_on_the_stack) {
    long array[4];
    long* volatile buffer = array;  // Clang does not report accesses that name a local array
    if (me != 0) return;
    shmem_long_get_nbi(buffer, source, 4, 1);  // races
    if (right) shmem_quiet();
    USE(buffer[3]);  // races
    shmem_quiet();
}

PAIR(source_of_a_put_from_malloc) {
    if (me != 0) return;
    long* buffer = calloc(9, sizeof *buffer);
    shmem_long_put_nbi(dest, buffer, 8, 1);  // races
    USE(buffer[0]);
    buffer[right ? 8 : 7] = 1;  // races
    shmem_quiet();
    free(buffer);
}

PAIR(source_of_a_blocking_put_is_free) {
    if (me != 0) return;
    if (right) shmem_long_put(dest, source, 8, 1);
    if (!right) shmem_long_put_nbi(dest, source, 8, 1);  // races
    source[2] = 1;                                       // races
}

PAIR(source_is_freed) {
    if (me != 0) return;
    long* buffer = calloc(8, sizeof *buffer);
    shmem_long_put_nbi(dest, buffer, 8, 1);  // races
    if (right) shmem_quiet();
    free(buffer);  // races
    shmem_quiet();
}

PAIR(result_of_a_nonblocking_atomic) {
    long old;
    shmem_long_atomic_fetch_add_nbi(&old, &x, 1, 0);  // races
    right ? shmem_quiet() : shmem_fence();
    USE(old);  // races
    shmem_quiet();
}

PAIR(signal_proves_only_its_own_data) {
    if (me == 0) {
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_fence();
        shmem_long_put_signal_nbi(dest, source, 8, &signal_word, 1, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(&signal_word, SHMEM_CMP_EQ, 1);
        USE(dest[0]);
        USE(x);  // races
    }
}

// says: can overtake earlier puts
PAIR(second_signal_proves_nothing_of_the_first) {
    if (me == 0) {
        shmem_long_put_signal(dest, source, 8, &signal_word, 1, SHMEM_SIGNAL_SET, 1);  // races
        if (right) shmem_fence();
        shmem_long_put_signal(dest + 8, source, 8, &signal_word, 2, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(&signal_word, SHMEM_CMP_GE, 2);
        USE(dest[8]);
        USE(dest[0]);  // races
    }
}

PAIR(sum_of_signals_proves_them_all) {
    const int second = right ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
    if (me == 0) {
        shmem_long_put_signal(dest, source, 8, &signal_word, 1, SHMEM_SIGNAL_SET, 1);  // races
        shmem_long_put_signal(dest + 8, source, 8, &signal_word, 2, second, 1);
    } else if (me == 1) {
        shmem_uint64_wait_until(&signal_word, SHMEM_CMP_EQ, right ? 3 : 2);
        USE(dest[0]);  // races
    }
}

PAIR(signal_must_be_seen) {
    if (me == 0) shmem_long_put_signal(dest, source, 8, &signal_word, 1, SHMEM_SIGNAL_ADD, 1);  // races
    if (me != 1) return;
    while (right && shmem_signal_fetch(&signal_word) == 0) continue;
    USE(dest[0]);  // races
}

PAIR(order_passes_through_a_third_pe) {
    if (me == 0) {
        shmem_long_p(&x, 1, 2);  // races
        if (right) shmem_quiet();
        set_flag(&flag, 1);
    } else if (me == 1) {
        while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 1)) continue;
        set_flag(&flag, 2);
    } else if (me == 2) {
        await(&flag);
        USE(x);  // races
    }
}

PAIR(atomic_sees_an_atomic) {
    if (me == 0) {
        x = 1;  // races
        shmem_long_atomic_inc(&flag, 3);
    } else if (me == 1) {
        while (right && shmem_long_atomic_compare_swap(&flag, 1, 2, 3) != 1) continue;
        USE(shmem_long_g(&x, 0));  // races
    }
}

PAIR(nonblocking_atomic_sees_an_atomic) {
    if (me == 0) {
        x = 1;  // races
        set_flag(&flag, 3);
    } else if (me == 1) {
        for (long seen = !right; seen == 0; shmem_quiet()) shmem_long_atomic_fetch_nbi(&seen, &flag, 3);
        USE(shmem_long_g(&x, 0));  // races
    }
}

PAIR(wait_for_any_tells_of_one) {
    const int left_out[4] = {1, right, 0, 1};
    if (me == 1 || me == 2) {
        if (me == 2) shmem_long_p(&x, 1, 0);  // races
        shmem_fence();
        if (me == 1 || right) set_flag(&flags[me], 0);
    } else if (me == 0) {
        shmem_long_wait_until_any(flags, 4, left_out, SHMEM_CMP_EQ, 1);
        USE(x);  // races
    }
}

PAIR(wait_for_all_leaves_out_the_masked) {
    const int left_out[2] = {0, !right};
    if (me == 1 || me == 2) {
        shmem_long_p(&dest[me], 1, 0);  // races
        shmem_fence();
        shmem_int_atomic_set(&narrow_flags[me - 1], 1, 0);
    }
    if (me != 0) return;
    shmem_int_wait_until_all(narrow_flags, 2, left_out, SHMEM_CMP_EQ, 1);
    USE(dest[1]);
    USE(dest[2]);  // races
}

PAIR(flag_set_by_a_put) {
    if (me == 0) {
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_fence();
        shmem_long_p(&flag, 1, 1);
    } else if (me == 1) {
        await(&flag);
        flag = 0;
        USE(x);  // races
    }
}

PAIR(flag_set_by_a_larger_put) {
    const long ones[4] = {1, 1, 1, 1};
    if (me == 0) {
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_fence();
        shmem_long_put(flags, ones, 4, 1);
    } else if (me == 1) {
        await(&flags[2]);
        USE(flags[2]);
        USE(x);  // races
    }
}

PAIR(flag_polled_as_volatile) {
    if (me == 0) {
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_fence();
        shmem_long_p(&flag, 1, 1);
    } else if (me == 1) {
        while (*(volatile long*)&flag == 0) continue;
        USE(x);  // races
    }
}

PAIR(lock_completes_and_orders) {
    if (me > 1) return;
    long* own_lock = right || me == 0 ? &lock : &second_flag;
    if (me == 0) shmem_set_lock(own_lock);
    while (me == 1 && shmem_test_lock(own_lock) != 0) continue;
    shmem_long_p(&x, 1, 2);  // races
    shmem_clear_lock(own_lock);
}

PAIR(team_orders_only_its_members) {
    shmem_team_t team = split(0, 1, right ? 3 : 2);
    if (me == 0) x = 1;  // races
    if (team != SHMEM_TEAM_INVALID) shmem_team_sync(team);
    if (me == 2) USE(shmem_long_g(&x, 0));  // races
}

PAIR(rows_and_columns) {
    shmem_team_t row;
    shmem_team_t column;
    shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column);
    if (me == 0) x = 1;  // races
    shmem_team_sync(row);
    if (right) shmem_team_sync(column);
    if (me == 3) USE(shmem_long_g(&x, 0));  // races
}

PAIR(active_set_orders_only_its_members) {
    if (me == 0) shmem_long_p(&x, 1, 2);  // races
    if (right && me % 2 == 0) shmem_barrier(0, 1, 2, sync_array);
    if (!right) shmem_barrier(me / 2 * 2, 0, 2, sync_array);
    if (me == 2) USE(x);  // races
}

PAIR(collective_reads_its_source) {
    if (me == 0) shmem_long_p(&source[7], 1, 1);  // races
    if (right) shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 8);  // races
}

PAIR(collective_writes_its_dest) {
    shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, 2);  // races
    USE(dest[7]);
    if (me == 0) USE(shmem_long_g(&dest[right ? 8 : 7], 1));  // races
}

PAIR(collect_writes_the_sum_of_the_parts) {
    shmem_long_collect(SHMEM_TEAM_WORLD, dest, source, me);   // races
    if (me == 0) USE(shmem_long_g(&dest[right ? 6 : 5], 1));  // races
}

PAIR(broadcast_reads_only_the_roots_source) {
    if (me == 0) shmem_long_p(source, 1, right ? 1 : 2);         // races
    shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, 2);  // races
}

PAIR(old_broadcast_leaves_the_roots_dest) {
    shmem_broadcast64(dest, source, 1, 2, 0, 0, 4, sync_array);  // races
    if (me == 0) USE(shmem_long_g(dest, right ? 2 : 1));         // races
}

PAIR(strided_alltoall_touches_only_its_elements) {
    shmem_long_alltoalls(SHMEM_TEAM_WORLD, dest, source, 3, 2, 1);  // races
    if (me == 0) USE(shmem_long_g(&dest[right ? 8 : 9], 1));        // races
}

PAIR(collective_orders_but_completes_nothing) {
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    if (right) shmem_quiet();
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, 1);
    if (me == 1) USE(x);  // races
}

PAIR(allocation_is_a_barrier_unless_empty) {
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    USE(shmem_malloc(right ? 8 : 0));
    if (me == 1) USE(x);  // races
}

PAIR(free_is_a_barrier_unless_null) {
    void* block = shmem_calloc(1, 8);
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    shmem_free(right ? block : NULL);
    if (me == 1) USE(x);  // races
}

// says: race on element 5 of the block from shmem_malloc at ordering.c:
PAIR(block_is_freed_under_a_put) {
    long* block = shmem_malloc(8 * sizeof *block);
    shmem_ctx_t context = new_context(SHMEM_TEAM_WORLD);
    if (me == 0) shmem_ctx_long_p(context, &block[5], 1, 1);  // races
    if (right) shmem_ctx_quiet(context);
    shmem_free(block);  // races
}

PAIR(reallocated_block_is_watched) {
    long* block = shmem_malloc(8 * sizeof *block);
    block[0] = 1;
    block = shmem_realloc(block, 1 << 20);
    if (me == 0) shmem_long_p(block, 1, 1);
    if (me == 0) shmem_long_p(&block[100000], 1, 1);  // races
    if (right) shmem_barrier_all();
    if (me == 1) USE(block[100000]);  // races
}

PAIR(inner_finalize_is_a_barrier) {
    shmem_init();
    if (me == 0) shmem_long_p(&x, 1, 1);  // races
    if (right) shmem_finalize();
    if (me == 1) USE(x);  // races
    if (!right) shmem_finalize();
}

PAIR(checked_again_after_finalize) {
    if (me == 0) shmem_long_p(&x, 1, 1);
    shmem_finalize();
    shmem_init();
    USE(x);
    if (me == 0) shmem_long_p(&y, 1, 1);  // races
    if (right) shmem_barrier_all();
    if (me == 1) USE(y);  // races
}
