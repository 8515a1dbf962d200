"""exit from inside UCX, PMIx or the writing of a message, while the library holds its locks."""

import re

import pytest

from ending_cases import HERE, LIMIT, check_together, is_failure, run_apart
from harness import build

pytestmark = pytest.mark.no_sanitizer  # which would interpose the same functions

IN_UCX = [
    ("ucp_worker_create", "init"),
    ("ucp_init_version", "init"),
    ("ucp_worker_create", "running"),
    ("ucp_ep_create", "running"),
    ("ucp_worker_progress", "running"),
    ("ucp_worker_progress", "background"),
    ("ucp_worker_progress", "finalize"),
    ("ucp_ep_close_nbx", "finalize"),
    ("ucp_worker_destroy", "finalize"),
    ("ucp_worker_progress", "exit"),
    ("ucp_ep_close_nbx", "exit"),
]
IN_PMIX = [("pmix", "init"), ("pmix", "finalize"), ("pmix", "exit")]


def check_traps(places, status, **keywords):
    program = build(HERE / "trapped.c", "-rdynamic")

    def check(place):
        result = run_apart(program, *place, status, pes=3, limit=LIMIT, aborts=True, **keywords)
        if place[1] == "mistake":  # the job was already ending
            right = is_failure(result.status) and "shmem_long_p" in result.err
        elif status == 0:
            right = is_failure(result.status) and bool(re.search("quietus: PE 2: .*exit", result.err))
        else:
            right = result.status == status
        return "" if right and "trapped" in result.out else f"{place}: {result!r}"

    check_together(check, places)


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("path", ["tcp", "native-sm"])
def test_exit_inside_ucx(path, status):
    check_traps(IN_UCX, status, path=path)


@pytest.mark.parametrize("status", [0, 3])
def test_exit_inside_pmix(status):
    check_traps(IN_PMIX, status, path="tcp", launcher="mpirun")


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_exit_while_writing_a_message(path, status):
    check_traps([("message", "mistake")], status, path=path)


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_exit_while_writing_the_trace(path, status):
    check_traps([("message", "running")], status, path=path, env={"SHMEM_TRACE": "on"})
