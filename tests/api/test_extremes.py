"""One rule for NaN and signed zeros in maxima and minima."""

import pytest

from api_jobs import passes, program


@pytest.mark.parametrize("path, pes", [("direct", 2), ("direct", 4), ("direct", 11), ("tcp", 3), ("tcp", 4)])
def test_a_nan_wins_wherever_it_is(path, pes):
    passes(program("extremes.c"), pes=pes, path=path)
