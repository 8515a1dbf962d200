"""Every ending in ending_cases.py, by launcher, path and link mode."""

import itertools

import pytest

from ending_cases import EXITS, HANDLER_EXITS, THREAD_EXITS, check_cases, named
from harness import PATHS

SANITIZE = pytest.mark.sanitize


def matrix(default):
    """Every combination; those not in `default` are slow. Its values are further marks."""
    for launcher, path, link in itertools.product(["none", "oshrun", "mpirun", "hydra"], PATHS, ["shared", "static"]):
        if (launcher, link) == ("mpirun", "static") or (launcher != "oshrun" and path not in ("direct", "tcp")):
            continue
        marks = default.get((launcher, path, link), [pytest.mark.slow])
        yield pytest.param(launcher, path, link, marks=marks + [pytest.mark.no_sanitizer] * (link == "static"))


@pytest.mark.parametrize("launcher, path, link", matrix({
    ("none", "direct", "shared"): [],
    ("none", "direct", "static"): [],
    ("none", "tcp", "static"): [],
    ("oshrun", "direct", "shared"): [SANITIZE],
    ("oshrun", "direct", "static"): [],
    ("oshrun", "tcp", "shared"): [SANITIZE],
    ("oshrun", "tcp", "static"): [],
    ("oshrun", "native-sm", "shared"): [],
    ("mpirun", "direct", "shared"): [],
    ("mpirun", "tcp", "shared"): [],
    ("hydra", "direct", "static"): [],
    ("hydra", "tcp", "shared"): [],
}))
def test_thirty_endings(launcher, path, link):
    check_cases(EXITS, launcher, path, link)


@pytest.mark.parametrize("launcher, path, link", matrix({
    ("none", "direct", "shared"): [],
    ("oshrun", "direct", "static"): [],
    ("oshrun", "tcp", "shared"): [SANITIZE],
}))
def test_threads_and_signal_handlers(launcher, path, link):
    check_cases(THREAD_EXITS, launcher, path, link)


@pytest.mark.parametrize("launcher, path, link", matrix({
    ("none", "direct", "shared"): [],
    ("oshrun", "direct", "static"): [],
    ("oshrun", "tcp", "shared"): [SANITIZE],
}))
def test_destructors_and_exit_handlers(launcher, path, link):
    check_cases(HANDLER_EXITS, launcher, path, link)


@pytest.mark.threads
@pytest.mark.parametrize("path", ["direct", "tcp", "native-sm"])
def test_teardown_beside_running_threads(path):
    check_cases(named("thread_in_call", "thread_in_wait", "thread_exits_while_main_waits", "threads_in_transfers",
                      "threads_making_contexts", "thread_never_quiets", "thread_queued_for_lock",
                      "thread_fails_while_main_waits", "two_threads_global_exit"), "oshrun", path)
