"""What the Fortran tests share."""

from pathlib import Path

import pytest

from harness import PREFIX, Result, build

HERE = Path(__file__).parent
needs_fortran = pytest.mark.skipif(not (PREFIX / "bin/oshfort").exists(), reason="built without Fortran")
LINKS = ["shared", pytest.param("static", marks=pytest.mark.no_sanitizer)]


def program(name: str, link: str = "shared") -> Path:
    # Without optimization each call has its own line, and compiling is quick.
    return build(HERE / name, "-O0", *(["-static"] if link == "static" else []))


def assert_passed(result: Result, pes: int) -> None:
    assert result.status == 0, result
    assert sorted(line for line in result.out.splitlines() if line.startswith("passed")) == [
        f"passed on PE {pe}" for pe in range(pes)], result
