"""A mistake in one call ends the job with one line: the PE, the call as it was written, the values, and the cure."""
import re

import pytest

from harness import build, run
from mistake_jobs import CHECK, FROM_MAIN, PATHS, messages, only_message, scenario, told

DEAD_CONTEXT = "the context 0x.* has been destroyed"
DEAD_TEAM = "the team 0x.* has been destroyed"

# The scenario, the call that is blamed, and the cause. ADDRESS stands for the one that the PE printed.
OF_PE_1 = [
    ("pe_too_high", "shmem_long_p", "PE 3 is out of range: the job has 3 PEs; pass a number from 0 to 2"),
    ("pe_negative", "shmem_getmem", "PE -7 is out of range"),
    ("pe_of_atomic", "shmem_long_atomic_fetch_add", "PE 1000000 is out of range"),
    ("pe_of_old_name", "shmem_long_fadd", "PE 77 is out of range"),
    ("pe_of_generic", "shmem_long_put_nbi", "PE 77 is out of range"),
    ("pe_outside_team", "shmem_ctx_long_p", "PE 2 is out of range: the context's team has 2 PEs"),
    ("stack_address", "shmem_long_put", "ADDRESS is (on the stack, which is )?not symmetric; use memory from"),
    ("malloc_address", "shmem_long_g", "ADDRESS is in .* from malloc or new, which is not symmetric"),
    ("null_address", "shmem_long_atomic_inc", "the address is NULL"),
    ("stack_signal", "shmem_putmem_signal", "ADDRESS is .*not symmetric"),
    ("stack_lock", "shmem_set_lock", "ADDRESS is .*not symmetric"),
    ("past_the_globals", "shmem_putmem", "4000000000 bytes at ADDRESS run past the end of the global variables"),
    ("count_that_overflows", "shmem_long_put", "2305843009213693953 elements of 8 bytes are more than memory"),
    ("stride_past_the_globals", "shmem_long_iput", "24000000008 bytes at .* run past the end"),
    ("put_after_finalize", "shmem_long_p", "called after shmem_finalize"),
    ("barrier_after_finalize", "shmem_barrier_all", "called after shmem_finalize"),
    ("misaligned_atomic", "shmem_long_atomic_add", "ADDRESS is misaligned: .* a multiple of 8"),
    ("misaligned_fetch", "shmem_int_atomic_compare_swap", "ADDRESS is misaligned: .* a multiple of 4"),
    ("misaligned_signal", "shmem_putmem_signal", "ADDRESS is misaligned"),
    ("destroyed_context", "shmem_ctx_long_p", DEAD_CONTEXT),
    ("destroyed_context_with_successor", "shmem_ctx_quiet", DEAD_CONTEXT),
    ("context_destroyed_twice", "shmem_ctx_destroy", DEAD_CONTEXT),
    ("context_of_destroyed_team", "shmem_ctx_long_atomic_inc", DEAD_CONTEXT),
    ("invalid_context", "shmem_ctx_long_p", "the context is SHMEM_CTX_INVALID"),
    ("destroyed_team", "shmem_team_sync", DEAD_TEAM),
    ("team_destroyed_twice", "shmem_team_destroy", DEAD_TEAM),
    ("invalid_team", "shmem_long_sum_reduce", "the team is SHMEM_TEAM_INVALID"),
    ("world_destroyed", "shmem_team_destroy", "a predefined team cannot be destroyed"),
    ("lock_not_held", "shmem_clear_lock", "this PE does not hold the lock lock;"),
    ("lock_of_another_pe", "shmem_clear_lock", "this PE does not hold the lock lock;"),
    ("lock_taken_twice", "shmem_set_lock", "this PE already holds the lock lock;"),
    ("comparison_of_wait", "shmem_long_wait_until", "42 is not a valid comparison"),
    ("comparison_of_test", "shmem_long_test_any", "42 is not a valid comparison"),
    ("comparison_of_signal", "shmem_signal_wait_until", "42 is not a valid comparison"),
    ("signal_operation", "shmem_putmem_signal", "42 is not a signal operator"),
    ("not_in_active_set", "shmem_barrier", r"this PE is not in the active set \(PE_start 0, logPE_stride 1, PE_size 2"),
]
OF_EVERY_PE = [
    ("pe_everywhere", "shmem_long_p", "PE 3 is out of range"),
    ("free_of_a_global", "shmem_free", "ADDRESS is not in the symmetric heap and was never allocated"),
    ("free_inside_a_block", "shmem_free", "ADDRESS is 64 bytes into the block"),
    ("free_twice", "shmem_free", "ADDRESS is not an allocated block: it was freed already"),
    ("realloc_after_free", "shmem_realloc", "ADDRESS is not an allocated block"),
    ("odd_alignment", "shmem_align", "the alignment is 48; it must be a power of two"),
    ("root_too_high", "shmem_long_broadcast", "the root 77 is out of range"),
    ("root_of_active_set", "shmem_broadcast64", "the root -7 is out of range"),
    ("active_set_too_large", "shmem_barrier", r"the active set \(.*PE_size 77\) does not fit in the job's 3 PEs"),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name, call, cause", OF_PE_1 + OF_EVERY_PE, ids=[row[0] for row in OF_PE_1 + OF_EVERY_PE])
def test_one_line_explains(name, call, cause, path):
    result = scenario("arguments", name, path)
    pe, blamed, text = only_message(result)
    assert blamed == call
    assert pe == 1 or (name, call, cause) in OF_EVERY_PE
    assert re.match(cause.replace("ADDRESS", told(result, pe, "address")) if "ADDRESS" in cause else cause, text)


@pytest.mark.parametrize("name, call", [("put_before_init", "shmem_long_p"), ("malloc_before_init", "shmem_malloc"),
                                        ("barrier_before_init", "shmem_barrier_all")])
def test_call_before_init(name, call):
    for _, blamed, text in messages(scenario("arguments", name, "direct")):
        assert (blamed, text) == (call, "called before init; call shmem_init or start_pes first")


@pytest.mark.parametrize("name, most_lines", [("pe_everywhere", 1), ("put_before_init", 2)])
def test_the_mistake_of_many_pes_is_not_repeated(name, most_lines):
    result = scenario("arguments", name, "direct", pes=32)
    assert messages(result) and len(result.err.splitlines()) <= most_lines, result


@pytest.mark.parametrize("launcher", ["mpirun", "hydra"])
def test_other_launchers_show_the_line(launcher):
    result = run(build("tests/mistakes/arguments.c"), "pe_everywhere", pes=3, launcher=launcher)
    assert result.status == 1 and result.err.count("shmem_long_p: PE 3 is out of range") == 1, result


@pytest.mark.sanitize
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", ["pe_too_high", "free_twice", "destroyed_team", "lock_not_held"])
def test_check_adds_the_place(name, path):
    result = scenario("arguments", name, path, env=CHECK)
    pe, _, text = only_message(result)
    assert re.search(rf"\(at \S*arguments.c:{told(result, pe, 'line')}{FROM_MAIN}\)$", text)
