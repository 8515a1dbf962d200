"""Quiet and its kin complete operations, and a fence orders them, on every channel and between channels."""

import pytest

from harness import PATHS, TESTS, build, run


@pytest.mark.parametrize("path, env", [
    *((path, {}) for path in PATHS), ("tcp", {"SHMEM_ATOMICS": "ucx"}), ("direct", {"SHMEM_ATOMICS": "ucx"})])
def test_completion_and_order(path, env):
    result = run(build(TESTS / "api/completion.c", "-pthread"), path=path, env=env, limit=60)
    assert (result.status, result.err) == (0, ""), result
