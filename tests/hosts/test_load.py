"""Atomics with no quiet, aimed at a slow target, are neither lost nor piled up."""

from pathlib import Path

import pytest

from harness import build, run

FLOOD = Path(__file__).with_name("flood.c")


def flood(count, path, limit):
    """Returns by how many KiB each PE's peak memory grew."""
    result = run(build(FLOOD), count, pes=3, path=path, limit=limit)
    assert (result.status, result.err) == (0, "") and len(result.out.split()) == 3, result
    return [int(growth) for growth in result.out.split()]


@pytest.mark.parametrize("path, count", [
    ("direct", 10**6), pytest.param("tcp", 3 * 10**6, marks=pytest.mark.sanitize), ("sm", 3 * 10**6),
    ("native-tcp", 30000), ("native-sm", 30000)])
def test_no_atomic_is_lost(path, count):
    flood(count, path, limit=60)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path, count", [("native-sm", 10**6), *(
    pytest.param(*case, marks=pytest.mark.slow) for case in [("tcp", 10**8), ("sm", 10**8), ("native-tcp", 10**6)])])
def test_memory_stays_bounded(path, count):
    assert max(flood(count, path, limit=600)) < 64 * 1024
