"""The exchange of uneven parts."""
import pytest

from harness import PATHS, build, run


@pytest.mark.parametrize("path, pes", [("direct", 1), ("direct", 2), ("direct", 11), ("tcp", 2), ("tcp", 5),
                                       *(pytest.param(path, 3, marks=[pytest.mark.sanitize] * (path == "tcp"))
                                         for path in PATHS)])
def test_parts_arrive_in_order_or_not_at_all(path, pes):
    result = run(build("tests/extensions/exchange.c", "-O0"), pes=pes, path=path, limit=90)
    assert (result.status, result.err) == (0, ""), result
