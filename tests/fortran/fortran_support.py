"""What the Fortran tests share."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, Result, build

HERE = Path(__file__).parent
needs_fortran = pytest.mark.skipif(not (PREFIX / "bin/oshfort").exists(), reason="built without Fortran")
MODULE = PREFIX / "include/quietus-shmem/shmem.f90"
needs_module = pytest.mark.skipif(not MODULE.with_suffix(".mod").exists(), reason="built without gfortran 12 or later")
LINKS = ["shared", pytest.param("static", marks=pytest.mark.no_sanitizer)]


def program(name: str, link: str = "shared") -> Path:
    # Without optimization each call has its own line, and compiling is quick.
    return build(HERE / name, "-O0", *(["-static"] if link == "static" else []))


def assert_passed(result: Result, pes: int) -> None:
    assert result.status == 0, result
    assert sorted(line for line in result.out.splitlines() if line.startswith("passed")) == [
        f"passed on PE {pe}" for pe in range(pes)], result


def symbols(file, *options):
    """Maps each name to nm's letter for it."""
    listing = subprocess.run(["nm", "-P", *options, file], capture_output=True, text=True, check=True).stdout
    return {name.split("@")[0]: kind for name, kind in re.findall(r"^(\S+) (\w)\b", listing, re.M)}
