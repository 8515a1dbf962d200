"""`use shmem`: every routine gives the right result, and every wrong argument a clear error."""

import re

import pytest

from fortran_support import HERE, LINKS, MODULE, assert_passed, needs_module, symbols
from harness import PREFIX, ROOT, build, run

pytestmark = needs_module

PROGRAMS = {"types.F90": ["-O0", "-ffree-line-length-none"], "sections.f90": ["-O0"], "words.F90": [],
            "management.f90": ["-std=f2018", "-fopenmp"]}
WIDE = ["-fdefault-integer-8", "-fdefault-real-8"]
SMALL_HEAP = {"SHMEM_SYMMETRIC_SIZE": "64m"}


def program(name, *flags):
    return build(HERE / "module" / name, *PROGRAMS.get(name, ["-O0"]), *flags)


@pytest.mark.parametrize("path", ["direct", "tcp", "native-sm"])
@pytest.mark.parametrize("name", [
    # ThreadSanitizer cannot see the barriers of libgomp.
    pytest.param(name, marks=pytest.mark.no_sanitizer if "-fopenmp" in flags else pytest.mark.sanitize)
    for name, flags in PROGRAMS.items()])
def test_routines(name, path):
    assert_passed(run(program(name), pes=3, path=path, env=SMALL_HEAP), 3)


@pytest.mark.parametrize("name", ["types.F90", "sections.f90"])
def test_costly_checks_accept_the_copies_of_collectives(name):
    assert_passed(run(program(name), pes=3, env={**SMALL_HEAP, "SHMEM_CHECK": 1}), 3)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("name", [name if name == "types.F90" else pytest.param(name, marks=pytest.mark.slow)
                                  for name in PROGRAMS])
def test_wide_default_kinds(name, path):
    assert_passed(run(program(name, *WIDE), path=path, env=SMALL_HEAP), 2)


def test_every_routine_is_called_by_a_test():
    routines = set(re.findall(r"^  interface (shmem\w+)$", MODULE.read_text(), re.M))
    called = {name for source in [*PROGRAMS, "mistakes.f90"] for name in symbols(program(source), "-u")}
    assert len(routines) > 100
    assert routines - {name.removeprefix("quietus_").rsplit("_", 2)[0] for name in called} == set()


def test_the_module_has_every_routine_of_the_specification():
    """Those without a context or a type in their names, and the generic ones; none that is deprecated."""
    headers = PREFIX / "include/quietus-shmem/quietus"
    plain = re.findall(r"QUIETUS_NAME\((shmem\w+)\)", (headers / "routines.h").read_text().split("Deprecated")[0])
    generic = re.findall(r"^#define (shmem_\w+)\(", (headers / "generics.h").read_text(), re.M)
    deprecated = {f"shmem_{name}" for name in "fetch set swap cswap finc inc fadd add wait".split()}
    assert len(plain) > 40 and len(generic) > 60
    assert {*plain, *generic} - deprecated <= set(re.findall(r"^  interface (\w+)$", MODULE.read_text(), re.M))


def test_constants_equal_those_of_c(tmp_path):
    names = re.findall(r"integer\(c_int\), parameter, public :: (\w+)", MODULE.read_text())
    assert "SHMEM_CTX_NOSTORE" in names
    (tmp_path / "in_c.c").write_text("#include <shmem.h>\n#include <stdio.h>\nint main(void) {\n"
                                     + "".join(f'printf("%ld\\n", (long){name});\n' for name in names) + "}\n")
    (tmp_path / "in_fortran.f90").write_text(
        "use shmem\n" + "".join(f"print '(i0)', {name}\n" for name in names) + "end")
    in_c, in_fortran = (run(build(tmp_path / name), launcher="none").out for name in ("in_c.c", "in_fortran.f90"))
    assert in_c == in_fortran and len(in_c.split()) == len(names)


DECLARATIONS = """use shmem
implicit none
real :: x(4)
real(8) :: d(4)
integer :: k(4), n
complex :: z
real, allocatable :: owned(:)
type(shmem_ctx_t) :: ctx
type(shmem_signal_t) :: signal
""".splitlines()
WRONG_CALLS = """call shmem_put(x, k, 4, 0)
call shmem_put(x, d, 4, 0)
call shmem_put(x, x, 4., 0)
call shmem_put(x, x, 4)
call shmem_put(x, x, k, 0)
call shmem_put(x + 1, x, 4, 0)
call shmem_get_nbi(x(k), x, 4, 0)
call shmem_put(SHMEM_TEAM_WORLD, x, x, 4, 0)
call shmem_put_signal(x, x, 4, signal, SHMEM_SIGNAL_SET, 1, 0)
call shmem_put_signal(x, x, 4, n, 1, SHMEM_SIGNAL_SET, 0)
call shmem_p(x, 1., 0)
call shmem_p(d(1), 1., 0)
call shmem_atomic_add(x(1), 1., 0)
call shmem_atomic_fetch_nbi(1, n, 0)
call shmem_sum_reduce(ctx, x, x, 4)
call shmem_sum_reduce(x, x, 4)
call shmem_max_reduce(SHMEM_TEAM_WORLD, z, z, 1)
call shmem_xor_reduce(SHMEM_TEAM_WORLD, x, x, 4)
call shmem_wait_until(x(1), SHMEM_CMP_EQ, 1.)
call shmem_set_lock(n)
call shmem_team_destroy(1)
call shmem_barrier_all(1)
call shmemx_allocate(owned, [4])
n = shmem_team_my_pe(ctx)
if (ctx == SHMEM_TEAM_WORLD) stop
""".splitlines()


def test_wrong_arguments_do_not_compile(tmp_path):
    lines = [*DECLARATIONS, *WRONG_CALLS, "call shmem_put(ctx, x, x, 4, 0)", "end"]
    (tmp_path / "wrong.f90").write_text("\n".join(lines))
    result = run(PREFIX / "bin/oshfort", "-fsyntax-only", "-fmax-errors=0", "-fno-diagnostics-show-caret", "wrong.f90",
                 launcher="none", cwd=tmp_path, env={"LC_ALL": "C"})
    refused = {lines[int(number) - 1] for number in re.findall(r"^wrong.f90:(\d+):\S* Error", result.err, re.M)}
    assert refused == set(WRONG_CALLS), result


MISTAKES = {
    "short_dest": ("shmem_put", "needs 11 elements of dest, which has 10"),
    "short_source": ("shmem_get_nbi", "needs 6 elements of source, which has 5"),
    "element": ("shmem_put", r"which has 1; .* a section such as a\(i:\)"),
    "empty": ("shmem_put", "of dest, which has 0"),
    "bytes": ("shmem_putmem", "needs 41 bytes of dest, which has 40"),
    "negative": ("shmem_get", "nelems is -2"),
    "huge": ("shmem_get", "more of source than any array"),
    "bad_pe": ("shmem_p", r"\b7\b"),
    "wide_pe": ("shmem_p", "pe is 4294967296"),
    "wide_value": ("shmem_atomic_add", "value is 2147483648, which does not fit"),
    "unallocated": ("shmem_get", "dest is not allocated"),
    "expression": ("shmem_get", "not symmetric"),
    "component": ("shmem_put", "not symmetric"),
    "private_components": ("shmem_put", "where the elements of source are"),
    "lengths": ("shmem_put", "length 3 and those of source 4"),
    "strides": ("shmem_iput", "needs 13 elements of dest"),
    "zero_stride": ("shmem_iget", "sst is 0"),
    "strided_gaps": ("shmem_iput", "section with gaps"),
    "wait_gaps": ("shmem_wait_until_all", "section with gaps"),
    "indices": ("shmem_test_some", "4 elements of indices"),
    "fcollect": ("shmem_fcollect", "needs 12 elements of dest"),
    "collect": ("shmem_collect", "needs 11 elements of dest"),
    "no_team": ("shmem_fcollect", "SHMEM_TEAM_INVALID"),
    "no_context": ("shmem_put", "SHMEM_CTX_INVALID"),
    "no_stat": ("shmem_team_split_strided", "pass stat"),
    "rank": ("shmemx_allocate", "rank 2, but the size of extents is 1"),
    "local_rank": ("shmemx_allocate", "rank 1, but the size of extents is 2"),
    "no_room": ("shmemx_allocate", "no room"),
    "not_heap": ("shmemx_deallocate", "not an array from shmemx_allocate"),
    "twice": ("shmemx_deallocate", "has been deallocated"),
    "before_init": ("shmem_sum_reduce", "before init"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_ends_the_job_with_its_cause(case):
    routine, cause = MISTAKES[case]
    if case == "local_rank" and not run("gfortran", "-dumpversion", launcher="none").out.startswith("12"):
        pytest.skip("this gfortran may not mark a local pointer that is undefined")
    result = run(program("mistakes.f90"), case, env=SMALL_HEAP)
    assert result.status == 1 and re.search(rf"^quietus: (PE \d: )?{routine}: .*{cause}", result.err, re.M), result


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("case", ["short_dest", "bad_pe", "wide_pe", "wide_value", "no_team"])
def test_a_message_gives_the_fortran_line(case, path):
    lines = (HERE / "module/mistakes.f90").read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.endswith(f"! {case}"))
    result = run(program("mistakes.f90"), case, path=path, env={"SHMEM_CHECK": 1})
    assert re.search(rf": {MISTAKES[case][0]}: .*\(at \S*mistakes\.f90:{number}\)$", result.err, re.M), result


def test_global_exit():
    assert run(program("mistakes.f90"), "global_exit").status == 6


EXAMPLE = ROOT / "examples/heat.f90"


@pytest.mark.parametrize("path, pes", [("direct", 1), ("direct", 3), ("tcp", 2)])
@pytest.mark.parametrize("link", LINKS)
def test_the_example(link, path, pes):
    result = run(build(EXAMPLE, *(["-static"] if link == "static" else [])), pes=pes, path=path)
    assert (result.status, result.out, result.err) == (0, "total heat 1000.000: correct\n", ""), result


def test_the_manual_shows_the_example():
    assert EXAMPLE.read_text() in (ROOT / "docs/fortran.md").read_text()


def line_of(text):
    return EXAMPLE.read_text().split(text)[0].count("\n") + 1


def test_the_trace_and_the_profile_know_the_call(tmp_path):
    result = run(build(EXAMPLE), env={"SHMEM_TRACE": 1, "SHMEM_PROFILE": 1}, cwd=tmp_path)
    assert len(re.findall(r"pe=0 thread=\d+ shmem_put target=1 bytes=256 ", result.err)) == 200, result
    report = (tmp_path / "quietus-profile.json").read_text()
    assert f'''"routine": "shmem_put", "place": "heat.f90:{line_of('call shmem_put(u(0')}"''' in report


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("source", [EXAMPLE, pytest.param(HERE / "module/sections.f90", marks=pytest.mark.slow)],
                         ids=lambda source: source.name)
def test_the_race_checker_accepts_a_right_program(source):
    result = run(build(source, "-O0", "-fsanitize=shmem"), env=SMALL_HEAP)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.no_sanitizer
def test_the_race_checker_finds_a_missing_barrier(tmp_path):
    (tmp_path / "heat.f90").write_text(EXAMPLE.read_text().replace("call shmem_barrier_all()", "", 1))
    result = run(build(tmp_path / "heat.f90", "-fsanitize=shmem"))
    lines = f"({line_of('call shmem_put(u(rows')}|{line_of('call shmem_put(u(0')})"
    assert result.status != 0 and re.search(rf"shmem_put\b.*heat\.f90:{lines}\b", result.err), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("case", ["source", "dest", "strides", "quadruple", "gaps"])
def test_the_race_checker_sees_through_the_copies_of_collectives(case):
    result = run(program("races.f90", "-fsanitize=shmem"), case)
    if case == "gaps":
        assert (result.status, result.err) == (0, ""), result
    else:
        lines = (HERE / "module/races.f90").read_text().splitlines()
        number = next(number for number, line in enumerate(lines, 1) if line.endswith(f"! {case}"))
        assert result.status != 0 and re.search(rf"race on .*races\.f90:{number}\b", result.err), result


@pytest.mark.parametrize("link", LINKS)
def test_both_interfaces_in_one_program(link, tmp_path):
    (tmp_path / "old.f").write_text("".join(f"      {line}\n" for line in [
        "SUBROUTINE OLD(K)", "INCLUDE 'shmem.fh'", "INTEGER K(2), SHMEM_MY_PE", "INTEGER*8 L", "SAVE L",
        "CALL SHMEM_PUT(L, 5_8, 1, 0)", "CALL SHMEM_INTEGER_PUT(K(2), 7, 1, 1 - SHMEM_MY_PE())",
        "CALL SHMEM_BARRIER_ALL", "END"]))
    (tmp_path / "new.f90").write_text("\n".join([
        "use shmem", "integer, save :: k(2)", "call shmem_init()", "call shmem_put(k, [6], 1, 1 - shmem_my_pe())",
        "call old(k)", "print '(2i2)', k", "end"]))
    result = run(build(tmp_path / "new.f90", tmp_path / "old.f", *(["-static"] if link == "static" else ["-flto"])))
    assert (result.status, result.out) == (0, " 6 7\n" * 2), result
