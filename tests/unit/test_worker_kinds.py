"""The wait loop progresses, and teardown flushes, default, live, idle and internal workers alike."""

import pytest

from harness import BUILD_DIR, run


@pytest.mark.sanitize
@pytest.mark.parametrize("path", ["mixed", "sm", "tcp"])
def test_no_kind_of_worker_is_left_out(path):
    result = run(BUILD_DIR / "worker_kinds", pes=3, path=path)
    assert (result.status, result.out.splitlines(), result.err) == (0, ["done"] * 3, "")
