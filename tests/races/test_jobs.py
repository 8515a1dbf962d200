"""How a checked job reports and ends, what its settings do, and where it can run."""

import re
import shutil

import pytest

from checked_jobs import HERE, RACE_STATUS, build_checked, reported_places
from harness import build, run
from test_hosts import cluster, run as run_on_hosts  # noqa: F401 (a fixture)

pytestmark = pytest.mark.no_sanitizer
PUT, SYNC, LOAD = "heat.c:17", "heat.c:18", "heat.c:19"
SUM = "the sum is 0\n"


@pytest.fixture
def heat():
    return build_checked("heat.c")


def test_the_report_in_full(heat):
    result = run(heat, launcher="none")
    assert (result.status, result.out) == (RACE_STATUS, SUM), result
    assert result.err == (
        f"quietus: PE 0: race on halo[63]: the load at {LOAD} is not ordered after the shmem_double_put at {PUT}\n"
        "quietus:   puts stay under way after their calls return; call shmem_quiet between the two\n")


@pytest.mark.parametrize("way, pes, launcher", [
    ("", 64, "oshrun"), ("no_finalize", 3, "oshrun"), ("global_exit", 3, "oshrun"), ("fork", 3, "oshrun"),
    ("", 3, "hydra")])
def test_one_report_and_a_failing_status(heat, way, pes, launcher):
    result = run(heat, way, pes=pes, launcher=launcher, limit=90)
    assert result.status == RACE_STATUS and (result.out.startswith(SUM) or way == "global_exit"), result
    assert "child" not in result.out and reported_places(result) == [{PUT, LOAD}], result
    assert f"shmem_sync_all at {SYNC} does not complete puts" in result.err


def test_a_right_program_on_64_pes(heat):
    result = run(heat, "right", pes=64, limit=90)
    assert (result.status, result.out, result.err) == (0, SUM, ""), result


def test_stop_at_the_first_race(heat):
    result = run(heat, pes=3, env={"SHMEM_RACE_STOP": " Yes\r"})
    assert (result.status, result.out, reported_places(result)) == (RACE_STATUS, "", [{PUT, LOAD}]), result


@pytest.mark.parametrize("way, sentence", [
    ("bad_pe", "shmem_double_put: PE 99 is out of range"), ("bad_count", "shmem_double_put: "),
    ("bad_stride", "shmem_double_iput: ")])
def test_a_mistake_keeps_its_sentence_and_its_line(heat, way, sentence):
    result = run(heat, way, env={"SHMEM_CHECK": 1})
    assert result.status == 1 and re.search(rf"{sentence}.*\(at heat\.c:\d+\)", result.err), result


@pytest.mark.parametrize("text, is_silenced", [
    (PUT, True), (f"{LOAD} {PUT}\n", True), ("heat.c", True), ("h*.c:1?", True),
    ("\ufeff# meant\r\n\r\n  src/HEAT.C:19\t# the halo\r\n", True), (f"other.c\r{PUT}\r", True),
    ("", False), ("heat.c:1", False), (f"{PUT} {SYNC}", False), (f"# {PUT}", False)])
def test_suppressions(heat, tmp_path, text, is_silenced):
    (tmp_path / "meant").write_bytes(text.encode())
    result = run(heat, env={"SHMEM_RACE_SUPPRESSIONS": tmp_path / "meant"})
    assert (result.status, len(reported_places(result))) == ((0, 0) if is_silenced else (RACE_STATUS, 1)), result


@pytest.mark.parametrize("contents, cause", [
    (None, "No such file"), (b"heat.c:17\nrace:halo\n", 'line 2 is "race:halo"'), (b"a.c b.c c.c", "line 1 is"),
    (PUT.encode("utf-16"), "save it as UTF-8"), (b"#" * (1 << 21), "larger than 1 MiB")],
    ids=lambda value: str(value)[:20])
def test_bad_suppressions_get_a_sentence(heat, tmp_path, contents, cause):
    if contents:
        (tmp_path / "meant").write_bytes(contents)
    result = run(heat, env={"SHMEM_RACE_SUPPRESSIONS": tmp_path / "meant"})
    assert (result.status, result.out) == (1, "") and result.err.count(cause) == 1, result


def test_fortran():
    program = build_checked("ring.f90")
    right = run(program, pes=3)
    assert (right.status, right.err) == (0, ""), right
    racy = run(program, "racy", pes=3)
    assert racy.status == RACE_STATUS and reported_places(racy) == [{"ring.f90:16", "ring.f90:18"}], racy
    assert "race on inbox[2]" in racy.err and "shmem_integer_put at" in racy.err


def test_order_from_mpi_is_assumed_but_completion_is_checked():
    if not shutil.which("mpicc.mpich"):
        pytest.skip("MPICH is not installed")
    program = build(HERE / "with_mpi.c", "-fsanitize=shmem", env={"OSHMEM_CC": "mpicc.mpich"})
    right = run(program, pes=3)
    assert right.status == 0 and right.err.count("\n") == 1, right
    assert "cannot see order that comes from MPI" in right.err, right
    assert reported_places(run(program, "racy", pes=3)) == [{"with_mpi.c:12", "with_mpi.c:15"}]


def test_several_hosts_get_a_sentence(heat, cluster):  # noqa: F811
    result = run_on_hosts(cluster, "2x2-block", heat)
    assert result.status != 0 and SUM not in result.out, result
    assert result.err.count("a program built with -fsanitize=shmem runs on one host") == 1, result
