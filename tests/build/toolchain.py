"""What the tests of the wrappers and build systems share."""

import shutil
from pathlib import Path

import pytest

from harness import LINKS_STATICALLY, PREFIX, SANITIZER, TESTS, Settings, Word, run

HERE = Path(__file__).parent
OSHCC = PREFIX / "bin/oshcc"
CHECK_H = f"-I{TESTS}/programs"
SOURCES = [HERE / "ring.c", HERE / "neighbour.c"]
needs_static = pytest.mark.skipif(bool(SANITIZER) or not LINKS_STATICALLY, reason="cannot link fully statically")


def succeed(*command: Word, env: Settings | None = None, cwd: Path | None = None) -> str:
    result = run(*command, launcher="none", env=env, cwd=cwd, limit=180)
    assert result.status == 0, result
    return result.out


def check_ring(program: Path, launcher: str = "oshrun") -> None:
    for path in ("direct", "tcp"):
        result = run(program, pes=2, path=path, launcher=launcher)
        assert (result.status, result.err) == (0, ""), result
        assert sorted(result.out.splitlines()) == ["PE 0 heard PE 1", "PE 1 heard PE 0"]


def needed_libraries(file: Path) -> list[str]:
    return [line.split()[1] for line in succeed("objdump", "-p", file).splitlines() if "NEEDED" in line]


def has_startup_object(file: Path) -> bool:
    return "quietus_startup" in succeed("nm", file)


def copy_installation(destination: Path) -> Path:
    shutil.copytree(PREFIX, destination, symlinks=True)
    return destination
