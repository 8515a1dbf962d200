"""SHMEM_TRACE, from real jobs."""

import re
import time
from collections import Counter

import pytest

from harness import TESTS, build, run

BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])
LINE = re.compile(r"(?P<time>\d+\.\d{9}) pe=(?P<pe>\d+) thread=(?P<thread>\d+) (?P<name>\w+)"
                  r"( target=(?P<target>\d+))?( bytes=(?P<bytes>\d+))?( address=(?P<address>0x[0-9a-f]+))?")


def workload(*args, **how):
    return run(build(TESTS / "observe/workload.c"), *args, **how)


def parse(lines):
    calls = [LINE.fullmatch(line) for line in lines]
    assert all(calls), lines[calls.index(None)]
    return calls


def read(file, pe):
    header, *lines, rest = file.read_text().split("\n")
    assert (header, rest) == (f"# quietus-trace version=1 pe={pe}", "")
    calls = parse(lines)
    assert {call["pe"] for call in calls} == {str(pe)}
    return calls


def check_ring_on_pe_1(calls):
    queries = ("shmem_my_pe", "shmem_n_pes", "shmem_init_thread")
    assert [call.group("name", "target", "bytes") for call in calls if call["name"] not in queries] == [
        *[("shmem_putmem", "2", "1024")] * 2, *[("shmem_long_g", "0", "8")] * 3, ("shmem_barrier_all", None, None),
        ("shmem_finalize", None, None)]


@pytest.mark.sanitize
@BOTH_PATHS
def test_each_call_gets_a_line_in_its_pes_file(path, tmp_path):
    (tmp_path / "trace.1").write_text("from an earlier job\n")
    started = time.time()
    result = workload("ring", pes=3, path=path, env={"SHMEM_TRACE": "trace"}, cwd=tmp_path)
    assert (result.status, result.err) == (0, ""), result
    assert sorted(file.name for file in tmp_path.iterdir()) == ["trace.0", "trace.1", "trace.2"]
    calls = read(tmp_path / "trace.1", 1)
    check_ring_on_pe_1(calls)
    assert all(started < float(call["time"]) < time.time() for call in calls)
    assert all(f"word 1 {call['address']}\n" in result.out for call in calls if call["name"] == "shmem_long_g")


def test_the_sample_means_what_it_did():
    check_ring_on_pe_1(read(TESTS / "observe/fixtures/trace-1.txt", 1))


@pytest.mark.threads
@BOTH_PATHS
def test_lines_stay_whole_when_all_threads_share_standard_error(path):
    result = workload("threaded", path=path, env={"SHMEM_TRACE": "Yes"})
    assert result.status == 0, result
    lines = result.err.splitlines()
    assert sorted(line for line in lines if line.startswith("#")) == [
        "# quietus-trace version=1 pe=0", "# quietus-trace version=1 pe=1"]
    calls = parse([line for line in lines if not line.startswith("#")])
    adds = Counter(call.group("pe", "thread") for call in calls if call["name"] == "shmem_long_atomic_add")
    assert list(adds.values()) == [2000] * 8


@BOTH_PATHS
def test_the_last_line_is_the_call_that_crashed(path, tmp_path):
    assert workload("crash", path=path, env={"SHMEM_TRACE": tmp_path / "trace"}).status == 139
    assert read(tmp_path / "trace.0", 0)[-1].group("name", "target", "bytes") == ("shmem_putmem", "0", "1024")


@BOTH_PATHS
def test_a_second_init_appends(path, tmp_path):
    assert workload("again", path=path, env={"SHMEM_TRACE": tmp_path / "trace"}).status == 0
    assert [call["name"] for call in read(tmp_path / "trace.0", 0)].count("shmem_long_atomic_inc") == 2


def test_off_is_not_a_file_name(tmp_path):
    result = workload(env={"SHMEM_TRACE": "OFF"}, cwd=tmp_path)
    assert (result.status, result.err, list(tmp_path.iterdir())) == (0, "", [])


def test_a_file_that_cannot_be_written_stops_the_job(tmp_path):
    result = workload(pes=1, env={"SHMEM_TRACE": tmp_path / "missing/trace"})
    assert result.status == 1, result
    [line] = result.err.splitlines()
    assert f"SHMEM_TRACE: cannot write {tmp_path}/missing/trace.0: No such file or directory" in line
