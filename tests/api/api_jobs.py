"""Builds and runs the programs of this directory."""

from collections.abc import Collection
from pathlib import Path

import pytest

from harness import PATHS, Result, Settings, Word, build, run

HERE = Path(__file__).parent
PE_COUNTS = (1, 2, 3, 5)

# Optimizing thousands of expanded checks would take most of the suite's time.
_FLAGS = {"routines.c": ["-O0", "-g1"], "inlined.c": ["-O1", "-g1"], "same_bits.c": ["-lm"]}


def program(source: str, *flags: Word) -> Path:
    return build(HERE / source, *_FLAGS.get(source, []), *flags)


def passes(executable: Path, *args: Word, pes: int, path: str, env: Settings | None = None,
           limit: float = 90) -> Result:
    """Runs a program that checks itself. Nothing but the note on a failed allocation may be said."""
    __tracebackhide__ = True
    result = run(executable, *args, pes=pes, path=path, env=env, limit=limit)
    assert result.status == 0, result
    assert [line for line in result.err.splitlines() if "SHMEM_SYMMETRIC_SIZE" not in line] == [], result
    return result


def everywhere(*marks: pytest.MarkDecorator,
               marked_paths: Collection[str] = ("direct", "tcp", "native-sm")) -> pytest.MarkDecorator:
    """Runs a test on every path and number of PEs. A few of the runs on 3 PEs get `marks`."""
    return pytest.mark.parametrize("path, pes", [
        pytest.param(path, pes, marks=marks if pes == 3 and path in marked_paths else ())
        for path in PATHS for pes in PE_COUNTS
    ])
