"""A right program is not ended by its surroundings, or it is told which limit to raise."""

import os
import re
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from ending_cases import HERE, Case, check_cases, check_together
from harness import LAUNCHERS, PREFIX, build, run, start
from lingering import wait_until_ready

CASES = [Case("surroundings.c", "closed_descriptors"),
         Case("surroundings.c", "cleared_environment"),
         Case("surroundings.c", "cleared_environment_at_exit"),
         Case("surroundings.c", "cleared_environment_and_second_init"),
         Case("surroundings.c", "cleared_environment_and_global_exit", status=7)]
paths = pytest.mark.parametrize("path", ["direct", "tcp"])


def surroundings():
    return build(HERE / "surroundings.c")


@pytest.mark.parametrize("launcher, path", [("none", "direct"), ("oshrun", "direct"), ("oshrun", "tcp"),
                                            ("hydra", "tcp"), ("mpirun", "direct")])
def test_closed_descriptors_and_cleared_environment(launcher, path):
    check_cases(CASES, launcher, path)


@pytest.mark.parametrize("launcher, path", [("oshrun", "direct"), ("oshrun", "tcp"), ("mpirun", "tcp")])
def test_a_pe_that_is_stopped_in_finalize_is_waited_for(launcher, path):
    with start(surroundings(), "pe_0_finalizes_on_a_signal", pes=3, path=path, launcher=launcher,
               env={"SHMEM_FENCE_TIMEOUT": 1}) as job:
        pids = wait_until_ready(job, 3)
        time.sleep(0.3)
        os.kill(pids[1], signal.SIGSTOP)
        os.kill(pids[0], signal.SIGUSR2)
        time.sleep(3)
        os.kill(pids[1], signal.SIGCONT)
        result = job.wait()
    assert (result.status, result.err) == (0, "") and result.out.endswith("done\n"), result


def runs_or_names(limit, result):
    """What is wrong with the result, if anything."""
    lines = [line for line in result.err.splitlines() if "also said" not in line]
    if result.status == 0:
        return "" if (result.out, lines) == ("done\n", []) else repr(result)
    # PEs that have not met yet cannot agree on who speaks.
    is_named = lines and all(re.match(rf"(quietus: PE \d+|oshrun): .*ulimit -H?{limit}", line) for line in lines)
    return "" if result.status == 1 and is_named and not result.out else repr(result)


@paths
def test_a_soft_limit_on_open_files_is_raised(path):
    result = run("prlimit", "--nofile=12:", surroundings(), "many_contexts", pes=4, path=path)
    assert (result.status, result.out, result.err) == (0, "done\n", ""), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path, limits", [
    ("direct", range(7, 32)), ("tcp", [*range(7, 24), *range(32, 160, 12)]),
    *(pytest.param(path, range(7, 200), marks=pytest.mark.slow) for path in ("direct", "tcp", "sm"))])
def test_a_hard_limit_on_open_files_is_named(path, limits):
    program, statuses = surroundings(), set()

    def check(limit):
        result = run("prlimit", f"--nofile={limit}", program, "many_contexts", pes=3, path=path)
        statuses.add(result.status)
        return runs_or_names("n", result) and f"{limit}: {result!r}"

    check_together(check, limits)
    assert statuses == {0, 1}


@pytest.fixture
def as_stranger():
    """Runs a job as a user who has no other process, from copies that this user can read. Root escapes the limit."""
    if os.geteuid() != 0:
        pytest.skip("changing the user needs root")
    user = 2_000_000_000 + os.getpid()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o755)
        for file in (*LAUNCHERS["oshrun"], surroundings(), PREFIX / "lib/libquietus.so.1"):
            shutil.copy(file, directory)
        yield lambda limit, path: run(
            "prlimit", f"--nproc={limit}", "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
            "./oshrun", "-n", 2, "./surroundings", "many_contexts", launcher="none", path=path, cwd=directory,
            env={"EXPECTED_PES": 2, "LD_LIBRARY_PATH": directory, "HOME": directory})


@pytest.mark.no_sanitizer
@paths
def test_a_limit_on_processes_is_raised_or_named(path, as_stranger):
    result = as_stranger("1:100", path)
    assert (result.status, result.out, result.err) == (0, "done\n", ""), result
    results = {limit: as_stranger(limit, path) for limit in range(1, 12)}
    assert {limit: fault for limit, result in results.items() if (fault := runs_or_names("u", result))} == {}
    assert {result.status for result in results.values()} == {0, 1}
