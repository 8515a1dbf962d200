"""oshcheck passes on a right library, and finds each fault that is put in on purpose."""

import re
from pathlib import Path

import pytest

from harness import PREFIX, build, run
from test_hosts import cluster, run as run_on_hosts  # noqa: F401

OSHCHECK = PREFIX / "bin/oshcheck"
QUICK = ["--seconds", 0.3]


def faulty(fault):
    library = build(Path(__file__).with_name("faulty.c"), "-shared", "-fPIC")
    return ["env", f"LD_PRELOAD={library}", f"FAULT={fault}", OSHCHECK, *QUICK]


def failing(result):
    return re.findall(r"^  (\w.*?) +FAILS", result.out, re.M)


@pytest.mark.parametrize("pes, path", [(1, "direct"), (3, "direct"), (2, "tcp"), (3, "native-sm")])
def test_a_right_library_passes(pes, path):
    result = run(OSHCHECK, *QUICK, pes=pes, path=path)
    assert (result.status, result.err, result.out.count(" holds, in ")) == (0, "", 7), result
    assert f"on {pes} PE" in result.out and result.out.endswith("No fault was found.\n"), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("fault, check", [
    ("fence", "a put before a fence"), ("quiet", "a quiet seen by a third PE"), ("atomics", "atomics from all sides")])
def test_a_fault_is_found(fault, check, path):
    result = run(*faulty(fault), pes=3, path=path)
    assert (result.status, failing(result)) == (1, [check]) and "FAULT" in result.out, result


@pytest.mark.slow
@pytest.mark.no_sanitizer
def test_a_hang_is_ended_within_a_minute():
    result = run(*faulty("hang"), pes=3, limit=60)
    assert result.status == 124 and "PE 2: after SHMEM_TIMEOUT" in result.err, result


@pytest.mark.no_sanitizer
def test_the_page_names_devices_limits_and_a_slow_host(cluster):  # noqa: F811
    """PE 2 is alone on host3, and its quiets are slow."""
    script = '[ "$PMI_RANK" != 2 ] || ulimit -n 105; exec "$@"'
    result = run_on_hosts(cluster, "uneven-round-robin", "sh", "-c", script, "sh", *faulty("slow"), limit=60)
    assert (result.status, result.err) == (0, ""), result
    assert re.search(r"host1, host2\n +devices +tcp/eth0\n +transfers +UCX with batches", result.out), result
    assert re.search(r"host3\n(    .*\n)*    change: +raise `ulimit -n` to 109", result.out), result
    assert "between hosts, median of 6" in result.out and "stands out: host3 to host1" in result.out, result


@pytest.mark.parametrize("arguments, env, cause", [
    (["--seconds", "0"], {}, "--seconds"), (["--seconds=nan"], {}, "--seconds"), (["now"], {}, "--seconds"),
    ([], {"SHMEM_SYMMETRIC_SIZE": "4M"}, "SHMEM_SYMMETRIC_SIZE")])
def test_a_wrong_call_gets_one_line(arguments, env, cause):
    result = run(OSHCHECK, *arguments, env=env)
    [line] = [line for line in result.err.splitlines() if line.startswith("oshcheck: ")]
    assert (result.status, result.out) == (2, "") and cause in line, result
