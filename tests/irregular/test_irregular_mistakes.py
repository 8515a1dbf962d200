"""Each wrong use of shmemx_forall or of remote calls gets its error message."""

import re
import signal

import pytest

from harness import TESTS, build, run
from mistake_jobs import only_message

pytestmark = pytest.mark.parametrize("path", ["direct", "tcp"])

IN_ITERATION = "a collective cannot be called inside an iteration of shmemx_forall"
IN_HANDLER = "a collective cannot be called inside a handler"


def mistake(name, path, env=None):
    return run(build(TESTS / "irregular/mistakes.c"), name, path=path, env=env)


@pytest.mark.parametrize("name, call, cause", [
    ("barrier_in_iteration", "shmem_barrier_all", IN_ITERATION),
    ("malloc_in_iteration", "shmem_malloc", IN_ITERATION),
    ("split_in_iteration", "shmem_team_split_strided", IN_ITERATION),
    ("finalize_in_iteration", "shmem_finalize", IN_ITERATION),
    ("reduce_in_handler", "shmem_long_sum_reduce", IN_HANDLER),
    ("drain_in_handler", "shmemx_drain", IN_HANDLER),
    ("register_in_handler", "shmemx_register", IN_HANDLER),
    ("deep_iteration", "shmemx_forall", "overflowed its stack of 256 KiB; raise SHMEM_FORALL_STACK_SIZE"),
    ("endless_recursion", "shmemx_forall", "an iteration has overflowed its stack"),
    ("lock_twice_in_iteration", "shmem_set_lock", "already holds the lock"),
    ("no_body", "shmemx_forall", "the body is NULL"),
    ("no_function", "shmemx_register", "the handler is NULL"),
    ("nothing_registered", "shmemx_call", "the handler 0 is unknown"),
    ("unknown_handler", "shmemx_call", "the handler 2 is unknown"),
    ("no_data", "shmemx_call", "NULL"),
    ("too_much_data", "shmemx_call", "at most 16777216 bytes, not 16777217"),
    ("no_such_pe", "shmemx_call", "PE 2"),
    ("empty_items", "shmemx_register_items", "an item has from 1 to 16777216 bytes, not 0"),
    ("item_of_another_size", "shmemx_call", "the handler 1 takes items of 8 bytes, not 4"),
    ("calls_left", "shmem_finalize", "3 remote calls to this PE never ran, the first from PE 0"),
])
def test_message(name, call, cause, path):
    said = only_message(mistake(name, path))
    assert said[:2] == (1, call) and cause in said[2], said


def test_pes_that_register_items_of_different_sizes(path):
    said = only_message(mistake("items_of_two_sizes", path))
    assert said[1] == "shmemx_register_items" and "all PEs must pass the same size" in said[2], said


def test_the_setting_gives_an_iteration_more_stack(path):
    result = mistake("deep_iteration", path, {"SHMEM_FORALL_STACK_SIZE": " 4m "})
    assert (result.status, result.err) == (0, ""), result


def test_another_fault_is_not_called_an_overflow(path):
    result = mistake("crash_in_iteration", path)
    assert (result.status, "overflow" in result.err) == (128 + signal.SIGSEGV, False), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("name, where", [
    ("iterations_deadlock", r"shmem_long_wait_until.*variable flag.*in shmemx_forall \(10 waiting, 0 not started\)"),
    ("drain_meets_barrier", r"(?s)shmemx_drain.*for PE 1.*shmem_barrier_all"),
    ("target_never_polls", r"shmemx_call.*for PE 1 to run earlier calls"),
])
def test_the_deadlock_report(name, where, path):
    result = mistake(name, path)
    assert result.status == 1 and "deadlock" in result.err and re.search(where, result.err), result
