"""The checker inside allocators and signal handlers, and among threads that pass memory and work around."""

import pytest

from checked_jobs import COMPILERS, HERE, RACE_STATUS, build_checked, reported_places
from harness import run

pytestmark = pytest.mark.no_sanitizer
SOURCE = "hard_places.cpp"
BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])


def marked(mark):
    lines = enumerate((HERE / SOURCE).read_text().splitlines(), 1)
    return [f"{SOURCE}:{number}" for number, line in lines if mark in line.partition(";  // ")[2]]


def job(name, *flags, **how):
    return run(build_checked(SOURCE, "-fopenmp", *flags), name, **how)


@BOTH_PATHS
@pytest.mark.parametrize("name", ["own_buffers", "reuse", "handlers", "stacks", "unwinding"])
def test_a_right_program_gets_no_report(name, path):
    result = job(name, path=path)
    assert (result.status, result.out, result.err) == (0, f"{name}\n", ""), result


@BOTH_PATHS
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["firstprivate", "taskloop", "reduction"])
def test_openmps_own_copies_may_be_buffers(name, compiler, path):
    program = build_checked(SOURCE, "-fopenmp", "-std=c++17", compiler=compiler)
    result = run(program, name, path=path, env={"OMP_WAIT_POLICY": "passive"})
    assert (result.status, result.out, result.err) == (0, f"{name}\n", ""), result


@BOTH_PATHS
def test_a_postponed_free_gets_a_notice_and_no_report(path):
    result = job("postponed", path=path)
    assert result.status == 0 and result.err.count("\n") == 1 and "an exception has put off" in result.err, result


@BOTH_PATHS
@pytest.mark.parametrize("name, status", [("racy_allocator", RACE_STATUS), ("racy_handler", RACE_STATUS),
                                          ("racy_sections", RACE_STATUS), ("racy_abort", 134), ("racy_exit", 5)])
def test_a_race_is_reported_wherever_it_is_found(name, status, path):
    result = job(name, path=path)
    assert (result.status, reported_places(result)) == (status, [set(marked(name))]), result


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=str)
def test_a_report_names_the_callers_that_race(flags):
    result = job("racy_callers", *flags)
    assert reported_places(result) == [set(marked("racy_callers"))], result
    assert f"quietus:   the store is reached from {', from '.join(marked('the caller'))}\n" in result.err, result


@pytest.mark.parametrize("lines_away, is_silenced", [(0, True), (-1, False)])
def test_a_suppression_may_name_a_caller(lines_away, is_silenced, tmp_path):
    line = int(marked("the caller")[0].partition(":")[2])
    (tmp_path / "meant").write_text(f"{SOURCE}:{line + lines_away}")
    result = job("racy_callers", env={"SHMEM_RACE_SUPPRESSIONS": tmp_path / "meant"})
    assert result.status == (0 if is_silenced else RACE_STATUS), result
