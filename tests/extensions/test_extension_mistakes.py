"""Wrong uses of the extensions get a sentence."""
import re

import pytest

from harness import build, run
from mistake_jobs import PATHS, only_message

OF_PE_1 = {
    "no_room_for_the_handle": ("shmemx_sync_nb", "the pointer to the request is NULL"),
    "no_handle_to_await": ("shmemx_req_wait", "the pointer to the request is NULL"),
    "invalid_team": ("shmemx_sync_nb", "SHMEM_TEAM_INVALID"),
    "root_out_of_range": ("shmemx_long_broadcast_nb", "the root 2 is out of range"),
    "made_up_handle": ("shmemx_req_test", "was never started"),
    "awaited_twice": ("shmemx_req_wait", "has been completed already"),
    "started_by_one": ("shmemx_req_wait", "PE 0 has finalized or exited without entering this collective"),
    "never_awaited": ("shmemx_sync_nb", "the program ends without having completed this collective"),
    "no_counts": ("shmemx_long_exchange", "NULL"),
    "nowhere_for_the_counts": ("shmemx_long_exchange", "NULL"),
    "negative_count": ("shmemx_long_exchange", "count"),
    "counts_that_overflow": ("shmemx_exchangemem", "count"),
    "private_word": ("shmemx_double_atomic_add", "not symmetric"),
    "destroyed_context": ("shmemx_ctx_local_complete", "has been destroyed"),
}
OF_EITHER = {
    "different_collectives": ["different collective", "shmemx_long_sum_reduce_nb", "shmemx_long_fcollect_nb"],
    "different_types": ["another size", "shmemx_exchangemem", "shmemx_long_exchange"],
}


def mistake(name, path):
    return run(build("tests/extensions/mistakes.c"), name, pes=2, path=path, limit=20)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", OF_PE_1)
def test_one_pe_errs(name, path):
    pe, call, cause = only_message(mistake(name, path))
    assert (pe, call) == (1, OF_PE_1[name][0]) and OF_PE_1[name][1] in cause, cause


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", OF_EITHER)
def test_they_disagree(name, path):
    result = mistake(name, path)
    only_message(result)
    assert all(part in result.err for part in OF_EITHER[name]), result


@pytest.mark.parametrize("path", PATHS)
def test_a_deadlock_names_the_pending_collective(path):
    result = mistake("blocking_on_the_other", path)
    assert result.status == 1 and ": deadlock: " in result.err, result
    assert re.search(r"PE 0: in shmem_team_sync, waiting for PE 1 \(at ", result.err, re.M), result
    assert re.search(r"PE 1: in shmemx_req_wait, waiting for PE 0 in shmemx_sync_nb \(at ", result.err, re.M), result
