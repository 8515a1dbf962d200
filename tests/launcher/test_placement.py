"""Where oshrun puts PEs. placement_test.cpp has the rules; these are the jobs."""

import os

import pytest

from harness import PREFIX, run, start
from test_oshrun import await_lines

PRINT_CPU_COUNT = ["env", "-u", "OMP_NUM_THREADS", "nproc"]


def machine(first_cpu):
    """Two NUMA nodes of two cores, with numbers that no other test's job uses at the same time."""
    numbers = ",".join(str(first_cpu + cpu) for cpu in range(4))
    return {"HWLOC_SYNTHETIC": f"package:1 numa:2 core:2 pu:1(indexes={numbers})", "OMP_NUM_THREADS": None}


@pytest.mark.parametrize("options, threads", [
    ([], "2"), ([], " 2\r"), (["-c", 2], None), (["--map-by", "slot:PE=2"], 1)])
def test_threads_get_cores(options, threads):
    if len(run(PREFIX / "bin/oshrun", "echo", launcher="none").out) < 2:
        pytest.skip("needs two cores")
    one = int(run(*PRINT_CPU_COUNT, pes=1, env={"OMP_NUM_THREADS": None}).out)
    two = int(run(*PRINT_CPU_COUNT, pes=1, options=options, env={"OMP_NUM_THREADS": threads}).out)
    assert one < two <= len(os.sched_getaffinity(0))


def test_the_report():
    result = run("true", options=["-c", 2, "--report-bindings"], env=machine(2000))
    assert result.err == ("oshrun: PE 0: socket 0; NUMA node 0; cores 0-1; CPUs 2000-2001\n"
                          "oshrun: PE 1: socket 0; NUMA node 1; cores 2-3; CPUs 2002-2003\n"), result
    result = run("true", pes=3, options=["-c", 2, "--report-bindings"], env=machine(2000))
    assert "warning: there are fewer cores" in result.err and "PEs 0-2: not bound" in result.err, result


def test_jobs_that_start_together_take_different_cores_until_they_end():
    def job():
        return start("sleep", 100, pes=1, options=["--report-bindings"], env=machine(2100))

    with job() as first, job() as second, job() as third:
        cpus = [await_lines(lambda: each.err, 1)[0].split()[-1] for each in (first, second, third)]
        assert sorted(cpus) == ["2100", "2101", "2102"]
        second.process.terminate()
        second.wait()
        assert run("true", pes=1, options=["--report-bindings"], env=machine(2100)).err.split()[-1] == cpus[1]


def test_pes_for_each_host():
    assert run(PREFIX / "bin/oshrun", "-ppn", 3, "echo", launcher="none").out == "\n" * 3
