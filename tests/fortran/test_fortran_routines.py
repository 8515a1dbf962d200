"""Every Fortran routine is exported, is called, and gives the right result."""

import platform
import re
import subprocess

import pytest

from fortran_support import HERE, LINKS, MODULE, assert_passed, needs_fortran, program, symbols
from harness import PREFIX, build, run

pytestmark = needs_fortran

ROUTINES = {line for line in (HERE / "routines.txt").read_text().splitlines() if not line.startswith("#")}
FAMILIES = ["setup.f90", "transfers.f90", "atomics.f90", "locks.f90", "collectives.f90", "reductions.f90", "heap.f90",
            "copies.f90"]
SMALL_HEAP = {"SHMEM_SYMMETRIC_SIZE": "64m"}


@pytest.mark.sanitize
@pytest.mark.parametrize("path", ["direct", "sm", "tcp", "native-tcp"])
@pytest.mark.parametrize("name", FAMILIES)
def test_family(name, path):
    result = run(program(name), pes=3, path=path, env=SMALL_HEAP)
    assert_passed(result, 3)
    if name == "setup.f90":
        assert ("the neighbour is mapped" in result.out) == (path == "direct"), result


@pytest.mark.parametrize("name", FAMILIES)
def test_costly_checks_accept_a_right_program(name):
    result = run(program(name), pes=3, env={**SMALL_HEAP, "SHMEM_CHECK": 1})
    assert_passed(result, 3)
    assert [line for line in result.err.splitlines() if "SHMEM_SYMMETRIC_SIZE" not in line] == [], result


@pytest.mark.parametrize("path, pes", [("direct", 1), ("direct", 2), ("direct", 7), ("mixed", 5)])
def test_locks_with_other_pe_counts(path, pes):
    assert_passed(run(program("locks.f90"), pes=pes, path=path), pes)


@pytest.mark.parametrize("path", ["direct", "mixed", "tcp"])
@pytest.mark.parametrize("link", LINKS)
def test_common_blocks_and_saved_variables_are_symmetric(link, path):
    assert_passed(run(program("storage.f", link), pes=3, path=path), 3)


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("flags", [["-no-pie"], ["-static-libquietus"], ["-mcmodel=medium"]], ids=lambda f: f[0])
def test_storage_with_other_options(flags, path):
    if flags == ["-mcmodel=medium"] and platform.machine() != "x86_64":
        pytest.skip("an option for x86-64")
    assert_passed(run(build(HERE / "storage.f", *flags), path=path), 2)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("name", ["reductions.f90", "heap.f90"])
def test_static_link(name, path):
    assert_passed(run(program(name, "static"), pes=3, path=path, env=SMALL_HEAP), 3)


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("link", LINKS)
def test_a_tool_can_replace_a_routine(link, path):
    assert_passed(run(program("profiled.f90", link), path=path), 2)


def test_exported_names_are_the_specifications():
    exported = symbols(PREFIX / "lib/libquietus.so", "-D", "--defined-only")
    of_module = re.findall(r"(?:function|subroutine) (quietus_\w+)", MODULE.read_text())
    of_module += re.findall(r"name='(\w+)_'", MODULE.read_text())
    assert {name: kind for name, kind in exported.items() if name.endswith("_")} == {
        **{f"{name}_": "W" for name in ROUTINES}, **{f"p{name}_": "T" for name in ROUTINES},
        **{f"{name}_": "T" for name in of_module}}


def test_every_routine_is_used_by_a_test():
    used = {name for source in [*FAMILIES, "endings.f90"] for name in symbols(program(source), "-u")}
    assert {name for name in ROUTINES if f"{name}_" not in used} == set()


def test_the_library_does_not_need_fortrans():
    library = PREFIX / "lib/libquietus.so"
    dynamic = subprocess.run(["readelf", "-d", library], capture_output=True, text=True, check=True).stdout
    assert "libucp" in dynamic and "gfortran" not in dynamic and "quadmath" not in dynamic


def test_constants_equal_those_of_c(tmp_path):
    header = (PREFIX / "include/quietus-shmem/shmem.fh").read_text()
    numbers = re.findall(r"^ +INTEGER (\w+)$", header, re.M)
    assert len(numbers) == header.count("PARAMETER") - 1 == 18

    (tmp_path / "in_c.c").write_text(
        "#include <shmem.h>\n#include <stdio.h>\nint main(void) {\nputs(SHMEM_VENDOR_STRING);\n"
        + "".join(f'printf("{name} %ld\\n", (long){name});\n' for name in numbers) + "}\n")
    statements = ["implicit none", "include 'mpp/shmem.fh'", "print '(a)', trim(SHMEM_VENDOR_STRING)"]
    for name in numbers:
        statements += [f"write (*, 1, advance='no') '{name}'", f"print '(1x, i0)', {name}"]
    for form in "f", "f90":
        (tmp_path / f"in_fortran.{form}").write_text(
            "".join(f"      {statement}\n" for statement in statements) + "    1 format (a)\n      end\n")

    expected = run(build(tmp_path / "in_c.c"), launcher="none").out
    assert len(expected.splitlines()) == len(numbers) + 1
    for form in "f", "f90":
        assert run(build(tmp_path / f"in_fortran.{form}", "-std=f95"), launcher="none").out == expected
