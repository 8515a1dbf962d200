"""A deadlock is explained, and a slow program is not accused. These jobs mostly sleep, so they run side by side."""
import contextlib
import os
import re
import shutil
import signal
import time

import pytest

from harness import build, run, start
from mistake_jobs import PATHS, told, without_callers

# Twice what it takes to report a deadlock, and less than a standstill takes.
PATIENCE = 6

WAITS_FOR_42 = "in shmem_long_wait_until, waiting for the variable flag to be == 42 (it is 17)"
DEADLOCKS = {
    "all_wait": [f"PEs 0-3: {WAITS_FOR_42}"],
    "no_other_thread": [f"PEs 0-3: {WAITS_FOR_42}"],
    "waiting_thread_is_joined": [f"PEs 0-3: {WAITS_FOR_42}"],
    "child_is_gone": [f"PEs 0-3: {WAITS_FOR_42}"],
    "all_wait_on_the_heap": [
        "PEs 0-3: in shmem_signal_wait_until, waiting for the variable at heap offset 0x0 to be >= 42 (it is 17)"],
    "one_misses_the_barrier": [
        "PEs 0-1, 3: in shmem_barrier_all, waiting for PE 2",
        "PE 2: in shmem_long_wait_until_any, waiting for element 0 of the 4 in the array flags, or another, "
        "to be > 42 (it is 0)"],
    "crossed_locks": [
        "PE 0: in shmem_set_lock, waiting for the lock second_lock, which PE 1 holds",
        "PE 1: in shmem_set_lock, waiting for the lock first_lock, which PE 0 holds",
        "PEs 2-3: in shmem_barrier_all, waiting for PEs 0-1"],
    "barrier_under_a_lock": [
        "PEs 0-1, 3: in shmem_set_lock, waiting for the lock first_lock, which PE 2 holds",
        "PE 2: in shmem_barrier_all, waiting for PEs 0-1, 3"],
    "lock_taken_to_finalize": [
        "PEs 0, 2-3: finalized, and waiting for the others to do so",
        "PE 1: in shmem_set_lock, waiting for the lock first_lock, which PE 2 holds"],
    "crossed_teams": [
        "PEs 0, 2-3: in shmem_barrier_all, waiting for PE 1",
        "PE 1: in shmem_team_sync, waiting for PEs 0, 2-3"],
}
DEADLOCKS["handler_and_locks"] = DEADLOCKS["barrier_under_a_lock"]
INNOCENT = ["long_computation", "long_computation_before_finalize", "lock_held_for_long", "polling_with_test",
            "endless_ring", "helper_thread", "helper_that_only_stores", "alarm_signal", "posix_timer",
            "signal_from_outside", "orphaned_grandchild", "helper_born_in_init_from_one_born_before_init",
            "helper_in_a_timed_wait"]


def run_together(program, names, limit, **options):
    with contextlib.ExitStack() as stack:
        jobs = {name: stack.enter_context(start(program, name, **options)) for name in names}
        return {name: job.wait(limit) for name, job in jobs.items()}


@pytest.mark.parametrize("path", [*PATHS, "mixed", "native-tcp"])
def test_each_wait_is_described(path):
    for name, result in run_together(build("tests/mistakes/deadlocks.c"), DEADLOCKS, 20, pes=4, path=path).items():
        headline, *lines = result.err.splitlines()
        assert result.status == 1 and re.match(r"quietus: PE \d: shmem_\w+: deadlock: ", headline), (name, result)
        assert [re.sub(r" \(at \S+:\d+.*\)$", "", line) for line in lines] == [
            f"quietus:   {line}" for line in DEADLOCKS[name]], name


@pytest.mark.parametrize("launcher", ["none", "mpirun", "hydra"])
def test_deadlock_under_other_launchers_and_with_its_place(launcher):
    result = run(build("tests/mistakes/deadlocks.c"), "all_wait", launcher=launcher, limit=15)
    assert result.status == 1, result
    assert re.search(rf"{re.escape(WAITS_FOR_42)} \(at \S*deadlocks.c:{told(result, 0, 'line')}\b", result.err)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("compiler, path", [("gcc", "direct"), ("gcc", "tcp"), ("clang", "direct")])
def test_an_idle_openmp_pool_hides_no_deadlock(compiler, path):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    program = build("tests/mistakes/deadlocks.c", "-fopenmp", env={"OSHMEM_CC": compiler})
    result = run(program, "idle_pool", path=path, env={"OMP_WAIT_POLICY": None}, limit=15)
    assert result.status == 1 and "deadlock" in result.err and f"PEs 0-1: {WAITS_FOR_42}" in result.err, result


def test_a_standstill_is_reported_once_and_the_job_goes_on():
    program = build("tests/mistakes/deadlocks.c")
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(start(program, "standstill", pes=3, path=path)) for path in PATHS]
        for job in jobs:
            job.wait_for_output("standstill", "err")
        time.sleep(2)
        for job in jobs:
            os.kill(int(job.wait_for_output(r"^1 ready (\d+)")[1]), signal.SIGUSR2)
            result = job.wait()
            wait_line = re.findall(r"^1 line (\d+)", result.out, re.M)[0]
            assert result.status == 0 and without_callers(result.err).splitlines() == [
                "quietus: PE 0: warning: standstill: every PE has been waiting for 10 s or more; the job goes on, "
                "since PE 1 has a signal handler, which may yet end a wait",
                "quietus:   PEs 0, 2: in shmem_barrier_all, waiting for PE 1 "
                f"(at deadlocks.c:{told(result, 0, 'line')})",
                f"quietus:   PE 1: {WAITS_FOR_42} (at deadlocks.c:{wait_line})"], result


@pytest.mark.parametrize("path", PATHS)
def test_slow_programs_are_not_accused(path):
    results = run_together(build("tests/mistakes/innocent.c"), INNOCENT, 40, pes=3, path=path,
                           env={"PATIENCE": PATIENCE})
    for name, result in results.items():
        assert (result.status, result.err) == (0, ""), name


@pytest.mark.parametrize("path", PATHS)
def test_a_stopped_pe_is_not_accused(path):
    with start(build("tests/mistakes/innocent.c"), "stopped_pe", pes=3, path=path) as job:
        pid = int(job.wait_for_output(r"^1 ready (\d+)")[1])
        time.sleep(1)
        os.kill(pid, signal.SIGSTOP)
        time.sleep(PATIENCE)
        os.kill(pid, signal.SIGCONT)
        result = job.wait()
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["direct", "sm"])  # MPICH's own finalize can hang over TCP
def test_waiting_in_mpi_is_not_accused(path):
    program = build("tests/mistakes/innocent.c", "-DWITH_MPI", env={"OSHMEM_CC": "mpicc.mpich"})
    result = run(program, "waiting_in_mpi", pes=3, path=path, env={"PATIENCE": PATIENCE}, limit=40)
    assert result.status == 0 and "quietus" not in result.err, result


def test_the_setting_turns_it_off_and_a_timeout_gives_the_place():
    results = run_together(build("tests/mistakes/deadlocks.c"), ["all_wait", "all_others_finalize"], 20,
                           options=["--timeout", PATIENCE], env={"SHMEM_DEADLOCK": "off"})
    for result in results.values():
        assert result.status == 124 and "deadlock:" not in result.err, result
        assert f"1: {WAITS_FOR_42} (at deadlocks.c:{told(result, 1, 'line')})" in without_callers(result.err), result


@pytest.mark.parametrize("path", PATHS)
def test_a_signal_shows_where_the_pes_are(path):
    with start(build("tests/mistakes/deadlocks.c"), "one_never_calls", pes=3, path=path) as job:
        job.wait_for_output(r"(?s)(^\d ready.*){3}")
        time.sleep(1)
        job.process.send_signal(signal.SIGUSR1)
        job.wait_for_output(r"PE 2: in shmem_barrier_all, waiting for ", "err")
        assert "PE 0: outside the library" in job.err and f"PE 1: {WAITS_FOR_42}" in job.err
        assert job.process.poll() is None


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", PATHS)
def test_a_timeout_gives_the_place_of_a_pe_that_polls(path):
    result = run(build("tests/mistakes/deadlocks.c"), "all_poll", path=path, options=["--timeout", 2])
    assert result.status == 124, result
    for pe in range(2):
        assert re.search(rf"PE {pe}: outside the library.* \(at deadlocks.c:{told(result, pe, 'line')}\b", result.err)


def test_timeout_setting_serves_other_launchers():
    result = run(build("tests/mistakes/deadlocks.c"), "one_never_calls", pes=3, launcher="hydra",
                 env={"SHMEM_TIMEOUT": 1.5})
    assert result.status == 124 and f"PE 1: after SHMEM_TIMEOUT of 1.5 s: {WAITS_FOR_42} (at " in result.err, result
