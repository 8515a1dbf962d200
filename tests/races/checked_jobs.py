"""Builds programs with -fsanitize=shmem, and reads the checker's reports."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import build

HERE = Path(__file__).parent
RACE_STATUS = 66
COMPILERS = {"gcc": None, "clang": {"OSHMEM_CC": "clang", "OSHMEM_CXX": "clang++"}}

_PLACE = r" at (\S+:\d+)"
_REPORT = re.compile(rf"^quietus: PE \d+: race on .*?: .*?{_PLACE} is not ordered after .*?{_PLACE}\nquietus:   \S.*$",
                     re.M)


def build_checked(source, *flags, compiler="gcc"):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    return build(HERE / source, "-fsanitize=shmem", *flags, env=COMPILERS[compiler])


def reported_places(result):
    """The set of source lines in each report."""
    places = [frozenset(pair) for pair in _REPORT.findall(result.err)]
    assert len(places) == result.err.count("race on"), result
    return places


@dataclass
class Pair:
    source: str
    name: str
    places: frozenset
    phrases: list


def pairs_in(source):
    """See pairs.h. A line marked "always races" counts for each pair that marks none of its own."""
    pairs, phrases, common = [], [], frozenset()
    for number, line in enumerate((HERE / source).read_text().splitlines(), 1):
        place = {f"{source}:{number}"}
        if line.startswith("// says: "):
            phrases.append(line.removeprefix("// says: "))
        elif start := re.match(r"PAIR\((\w+)\)", line):
            pairs.append(Pair(source, start[1], frozenset(), phrases))
            phrases = []
        elif line.endswith("// races"):
            pairs[-1].places |= place
        elif line.endswith("// always races"):
            common |= place
    return [Pair(source, pair.name, pair.places or common, pair.phrases) for pair in pairs]
