import re
import shlex

import pytest

from harness import PREFIX, run
from toolchain import (CHECK_H, HERE, OSHCC, SOURCES, check_ring, copy_installation, has_startup_object,
                       needed_libraries, needs_static, succeed)

pytestmark = pytest.mark.no_sanitizer
SONAME = "libquietus.so.1"
STARTUP = str(PREFIX.resolve() / "lib/quietus/startup.o")


def shown(*arguments, wrapper=OSHCC, env=None):
    return shlex.split(succeed(wrapper, "-show", *arguments, env=env))


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    directory = tmp_path_factory.mktemp("parts")
    succeed(OSHCC, CHECK_H, "-fPIC", "-c", *SOURCES, cwd=directory)
    succeed("ar", "rcs", "libneighbour.a", "neighbour.o", cwd=directory)
    return directory


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fopenmp"])
def test_shared_link_runs_without_a_library_path(tmp_path, flags):
    succeed(OSHCC, CHECK_H, flags, *SOURCES, "-o", tmp_path / "ring")
    assert SONAME in needed_libraries(tmp_path / "ring")
    check_ring(tmp_path / "ring")


@pytest.mark.parametrize("flag", ["-static-libquietus", PREFIX / "lib/libquietus.a"], ids=["flag", "path"])
def test_archive_with_a_dynamic_libc(tmp_path, parts, flag):
    succeed(OSHCC, flag, "ring.o", "neighbour.o", "-o", tmp_path / "ring", cwd=parts)
    needed = needed_libraries(tmp_path / "ring")
    assert "libc.so.6" in needed and SONAME not in needed
    check_ring(tmp_path / "ring")


@needs_static
@pytest.mark.parametrize("arguments", [
    "-static ring.o libneighbour.a",
    "-L. -lneighbour -lquietus -lm ring.o -lc -l pthread -static",
    "-static -Wl,--start-group libneighbour.a ring.o -Wl,--end-group",
    "-static-pie neighbour.o ring.o",
])
def test_static_link_in_any_order(tmp_path, parts, arguments):
    succeed(OSHCC, *arguments.split(), f"-Wl,-Map={tmp_path}/map", "-o", tmp_path / "ring", cwd=parts)
    assert needed_libraries(tmp_path / "ring") == []
    check_ring(tmp_path / "ring")
    # What lies before the start-up object's marks is shared between PEs, which libc's data must never be.
    layout = (tmp_path / "map").read_text().split("Linker script and memory map")[1]
    for section in ("data", "bss"):
        owners = re.findall(rf"^ \.{section}\S*\s+0x\w+\s+0x\w+ (\S+)$", layout.split(f"\n.{section} ")[1], re.M)
        before = owners[:len(owners) - owners[::-1].index(STARTUP)]
        assert "ring.o" in before
        assert not [owner for owner in before if re.search(r"lib(c|quietus)\.a", owner)]


@pytest.mark.parametrize("flags", ["-pie", pytest.param("-static", marks=needs_static)])
@pytest.mark.parametrize("wrapper, variable, compiler, language", [
    ("oshcc", "OSHMEM_CC", "clang", "c"),
    ("oshc++", "OSHMEM_CXX", "clang++", "c++"),
    ("oshc++", "OSHMEM_CXX", "env g++", "c++"),
])
def test_other_compilers_and_a_named_language(tmp_path, wrapper, variable, compiler, language, flags):
    env = {variable: compiler}
    command = [PREFIX / "bin" / wrapper, CHECK_H, "-Wall", "-Werror", "-x", language]
    assert shlex.split(succeed(*command, "--showme:command", env=env)) == compiler.split()
    succeed(*command, "-c", SOURCES[0], env=env, cwd=tmp_path)
    succeed(*command, SOURCES[1], "-Wl,ring.o", flags, "-o", "ring", env=env, cwd=tmp_path)
    check_ring(tmp_path / "ring")


def test_only_executables_get_the_startup_object(tmp_path, parts):
    succeed(OSHCC, "-shared", "-Wl,--no-undefined", parts / "neighbour.o", "-o", tmp_path / "libneighbour.so")
    succeed(OSHCC, parts / "ring.o", tmp_path / "libneighbour.so", "-o", tmp_path / "ring")
    assert not has_startup_object(tmp_path / "libneighbour.so")
    assert has_startup_object(tmp_path / "ring")
    check_ring(tmp_path / "ring")


@pytest.mark.parametrize("mode", ["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"])
def test_steps_before_the_link_get_no_link_flags(tmp_path, mode):
    # Clang, unlike GCC, objects to each flag that it does not use.
    succeed(OSHCC, "-Werror", mode, HERE / "neighbour.c", env={"OSHMEM_CC": "clang"}, cwd=tmp_path)
    assert "-lquietus" not in shown(mode, "a.c")


@pytest.mark.parametrize("arguments", ["-MD a.c", "-o -c a.c", "-Xlinker -E a.c", "-MF -S a.c"])
def test_values_of_options_are_not_taken_for_modes(arguments):
    assert STARTUP in shown(*arguments.split())


def test_response_files_are_understood(tmp_path):
    (tmp_path / "arguments").write_text("-shared\n'a b.o'\n")
    command = shown(f"@{tmp_path}/arguments")
    assert "-lquietus" in command and STARTUP not in command


def test_source_on_standard_input(tmp_path):
    source = "#include <shmem.h>\nint main(void) { shmem_init(); return shmem_n_pes() + 6; }"
    assert run(OSHCC, "-xc", "-", launcher="none", stdin=source, cwd=tmp_path).status == 0
    assert run(tmp_path / "a.out", launcher="none").status == 7


@pytest.mark.parametrize("arguments", ["-v", "--version", "-dumpversion", f"{HERE}/neighbour.h -o header.gch"])
def test_nothing_is_linked_without_an_input_for_the_linker(tmp_path, arguments):
    succeed(OSHCC, *arguments.split(), cwd=tmp_path)


def test_the_compilers_failure_is_passed_on():
    result = run(OSHCC, launcher="none", env={"OSHMEM_CC": "gcc"})
    assert result.status == 1 and "no input files" in result.err


@pytest.mark.parametrize("argument, compiler, status, message", [
    ("a.c", "no-such-compiler", 127, "cannot find the compiler no-such-compiler"),
    ("a.c", " ", 1, "OSHMEM_CC names no compiler"),
    ("a.c", OSHCC, 1, "not oshcc itself"),
    ("--showme:everything", "gcc", 1, "takes compile, link"),
])
def test_a_mistake_gets_one_line(argument, compiler, status, message):
    result = run(OSHCC, argument, launcher="none", env={"OSHMEM_CC": compiler})
    assert result.status == status
    assert re.fullmatch(f"oshcc: .*{message}.*\n", result.err)


def test_shown_flags_build_a_program(tmp_path):
    compile_flags, link_flags = (shlex.split(succeed(OSHCC, f"--showme:{part}")) for part in ("compile", "link"))
    assert "-D_REENTRANT" in compile_flags and "-lquietus" not in compile_flags
    assert succeed(OSHCC, "--showme") == succeed(OSHCC, "-show")
    succeed("gcc", *compile_flags, CHECK_H, *SOURCES, *link_flags, "-o", tmp_path / "ring")
    check_ring(tmp_path / "ring")


def test_moved_to_a_prefix_with_a_space_and_called_through_a_link(tmp_path):
    prefix = copy_installation(tmp_path / "my prefix")
    (tmp_path / "cc").symlink_to(prefix / "bin/oshcc")
    succeed("sh", "-c", succeed(tmp_path / "cc", "-show", CHECK_H, *SOURCES, "-o", tmp_path / "shown"))
    succeed(tmp_path / "cc", CHECK_H, *SOURCES, "-o", tmp_path / "ring")
    for program in (tmp_path / "shown", tmp_path / "ring"):
        assert f"{prefix}/lib/{SONAME}" in succeed("ldd", program)
        check_ring(program)


def test_open_mpis_header_never_replaces_ours():
    theirs = succeed("mpicc.openmpi", "--showme:compile")
    for flags, compiler in ((theirs, "gcc"), ("", "mpicc.openmpi")):
        headers = succeed(OSHCC, *flags.split(), "-M", HERE / "neighbour.c", env={"OSHMEM_CC": compiler})
        assert "quietus-shmem/shmem.h" in headers and "openmpi" not in headers


def test_our_header_never_replaces_open_mpis():
    # As if Quietus were installed under /usr/local, whose include directory every compiler searches.
    headers = succeed("mpicc.openmpi", f"-I{PREFIX}/include", "-M", HERE / "neighbour.c")
    assert "openmpi/include/shmem.h" in headers and "quietus-shmem" not in headers


@pytest.mark.skipif(not (PREFIX / "bin/oshfort").exists(), reason="built without Fortran")
def test_oshfort_accepts_old_fortran(tmp_path):
    lines = ["PROGRAM OLD", "INTEGER I", "REAL R", "POINTER (P, R)", "CALL ANY(I)", "CALL ANY(R)", "END"]
    (tmp_path / "old.f").write_text("".join(f"      {line}\n" for line in lines))
    assert run("gfortran", "-c", "old.f", launcher="none", cwd=tmp_path).status != 0
    succeed(PREFIX / "bin/oshfort", "-c", "old.f", cwd=tmp_path)
    assert "-fcray-pointer" not in shown("-c", "old.f", wrapper=PREFIX / "bin/oshfort", env={"OSHMEM_FC": "clang"})
