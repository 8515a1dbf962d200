"""Messages name the user's own lines, the kind of an address, and let the program's own error out."""
import re
import shutil

import pytest

from harness import TESTS, build, run
from mistake_jobs import CHECK, PATHS, only_message
from toolchain import succeed

CALLERS = TESTS / "mistakes/callers.cpp"


def lines(*marks):
    numbers = {line.rpartition("// ")[2]: number for number, line in enumerate(CALLERS.read_text().splitlines(), 1)}
    return ", from ".join(f"callers.cpp:{numbers[mark]}" for mark in marks)


def build_callers(compiler, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    return build(CALLERS, *flags, env={"OSHMEM_CXX": "clang++"} if compiler == "clang++" else None)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("compiler, flags, path", [
    ("g++", [], "direct"), ("g++", [], "tcp"), ("g++", ["-O0"], "direct"), ("g++", ["-static"], "direct"),
    ("g++", ["-flto", "-gz", "-gdwarf-4"], "direct"), ("clang++", [], "direct")], ids=str)
def test_the_first_line_is_the_users_and_its_callers_follow(compiler, flags, path):
    program = build_callers(compiler, *flags)
    text = only_message(run(program, "overrun", path=path, env=CHECK))[2]
    assert f"allocated at {lines('allocate', 'construct')};" in text
    assert text.endswith(f"(at {lines('put', 'lambda', 'overrun')})")
    crash = run(program, "crash", path=path)
    assert crash.status == 139 and f"on address 0x0 (at {lines('crash')})\n" in crash.err, crash


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=str)
def test_a_mistake_in_an_iteration(flags):
    text = only_message(run(build_callers("g++", *flags), "iteration", path="tcp", env=CHECK))[2]
    assert re.search(rf"\(at {lines('put', 'body')}(, from callers.cpp:\d+)?\)$", text)


def test_a_deadlock_has_callers():
    result = run(build_callers("g++"), "deadlock")
    assert result.status == 1 and f"(at {lines('await', 'deadlock')})\n" in result.err, result


def test_a_recursion_does_not_hide_main():
    text = only_message(run(build_callers("g++", "-O0"), "recursion", env=CHECK))[2]
    assert text.endswith(f"(at {lines('put', 'recurse', 'recursion')})")


def test_debug_information_in_a_file_of_its_own(tmp_path):
    shutil.copy(build_callers("g++"), tmp_path / "my program")
    succeed("objcopy", "--only-keep-debug", "my program", "symbols", cwd=tmp_path)
    succeed("objcopy", "--strip-all", "--add-gnu-debuglink=symbols", "my program", cwd=tmp_path)
    text = only_message(run(tmp_path / "my program", "overrun", env=CHECK))[2]
    assert text.endswith(f"(at {lines('put', 'lambda', 'overrun')})")


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name, kind", [
    ("library", r"the variable library_table\+720000 of the shared library asymmetric"),
    ("thread_local_of_main", "a thread-local variable"), ("thread_local_of_another", "a thread-local variable"),
    ("large_block", "in .* from malloc or new"), ("unmapped", "in unmapped memory"),
    ("local_of_iteration", "on the stack")])
def test_an_address_is_described_by_what_it_is(name, kind, path):
    library = build("tests/mistakes/asymmetric.c", "-shared", "-fPIC", "-DAS_LIBRARY")
    pe, call, text = only_message(run(build("tests/mistakes/asymmetric.c", library), name, path=path))
    assert (pe, call) == (1, "shmem_long_p") and re.match(rf"0x\w+ is {kind}, which is not symmetric; ", text)


def test_fortrans_copy_of_a_section():
    text = only_message(run(build("tests/mistakes/section.f90")))[2]
    assert "the copy that Fortran makes of an array section" in text


def unwind(who, then, path):
    return run(build("tests/mistakes/unwinding.cpp"), who, then, pes=3, path=path)


@pytest.mark.sanitize
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("who, then", [("one", "return"), ("one_awaited", "return"), ("one", "global_exit"),
                                       ("one", "finalize")])
def test_the_programs_own_error_comes_out(who, then, path):
    result = unwind(who, then, path)
    assert result.status == 3 and "cannot open the mesh" in result.err and "quietus:" not in result.err, result


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("then", ["go_on", "succeed"])
def test_a_pe_that_goes_on_out_of_step_ends_the_job(then, path):
    result = unwind("one", then, path)
    assert result.status == 1 and re.search(r"(?s)cannot open the mesh.*in a different collective", result.err), result
    assert "shmem_free" in result.err, result


# In "one_in_step" the other PEs free the same blocks without an exception.
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("who, then", [("all", "go_on"), ("all", "succeed"), ("all", "init"), ("one_in_step", "go_on"),
                                       ("one_in_step", "succeed"), ("one_in_step", "poll"), ("all", "get")])
def test_pes_that_stay_in_step_may_go_on(who, then, path):
    result = unwind(who, then, path)
    assert result.status == 0 and "quietus:" not in result.err, result
    assert result.err.count("cannot open the mesh") == (3 if who == "all" else 1), result
