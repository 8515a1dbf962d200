"""The checker agrees with a separate model of the rules about generated programs."""

import itertools

import pytest

from checked_jobs import RACE_STATUS, build_checked, reported_places
from harness import run
from race_model import generate

pytestmark = pytest.mark.no_sanitizer


@pytest.mark.parametrize("seeds, path", [
    (range(30), "direct"), (range(30, 34), "tcp"), pytest.param(range(100, 700), "direct", marks=pytest.mark.slow)],
    ids=str)
def test_verdicts_agree(seeds, path):
    interpreter = build_checked("interpreter.c")
    for seed in seeds:
        right, racy = (run(interpreter, *map(str, itertools.chain(*program)), pes=3, path=path)
                       for program in generate(seed, with_locks=path == "direct"))
        assert (right.status, right.err) == (0, ""), (seed, right)
        assert racy.status == RACE_STATUS and reported_places(racy), (seed, racy)
