"""Under `ulimit -f` and `ulimit -d` a job runs, or stops with one line that names the limit."""
import re
from pathlib import Path

import pytest

from harness import build, run

pytestmark = pytest.mark.no_sanitizer


def under(limit, name, path="direct", env=None):
    program = build(Path(__file__).parent / "globals.c")
    return run("bash", "-c", f'ulimit {limit}; exec "$0" {name}', program, path=path, env=env)


@pytest.mark.parametrize("path", ["direct", "sm", "tcp"])
@pytest.mark.parametrize("limit", ["-f 20000", "-Sf 1", "-d 400000", "-Sd 26000 -s 32768"])
def test_the_job_runs(limit, path):
    result = under(limit, "exchange", path)
    assert (result.status, result.err) == (0, ""), result
    assert result.out == ("mapped mapped\n" if path == "direct" else "unmapped unmapped\n") * 2


def test_a_soft_file_limit_binds_the_program_and_not_the_heap():
    result = under("-Sf 100", "file_limit")
    assert (result.status, result.out, result.err) == (0, "100 allocated\n" * 2, ""), result


def test_a_hard_file_limit_is_named_when_the_heap_is_full():
    result = under("-f 50000", "file_limit")
    assert (result.status, result.out) == (0, "50000 refused\n" * 2), result
    assert re.fullmatch(r".*returns NULL.*`ulimit -f` limits its size\n", result.err), result


def test_globals_beyond_the_file_limit_take_the_slow_path():
    result = under("-f 9000", "exchange", env={"UCX_TLS": "tcp,self"})
    assert (result.status, result.out) == (0, "mapped unmapped\n" * 2), result
    assert re.fullmatch(r".*warning: .*through UCX.*`ulimit -f`\n", result.err), result


@pytest.mark.parametrize("limit, path, env", [
    ("-f 100", "direct", {}), ("-f 20000", "direct", {"SHMEM_SYMMETRIC_SIZE": "1G"}), ("-f 4100", "sm", {}),
    ("-d 26000 -s 32768", "direct", {}), ("-d 50000", "tcp", {})])
def test_the_limit_is_named(limit, path, env):
    result = under(limit, "exchange", path, env)
    said = [line for line in result.err.splitlines() if "also said" not in line]
    assert result.status == 1 and len(said) == 1 and f"`ulimit {limit[:2]}`" in said[0], result
