"""The ways to build a checked program, and what other programs are spared."""

import re
import shlex

import pytest

from checked_jobs import HERE, RACE_STATUS, reported_places
from harness import PREFIX, run
from toolchain import OSHCC, copy_installation, needed_libraries, succeed

pytestmark = pytest.mark.no_sanitizer
HEAT = HERE / "heat.c"

# Routines that neither touch symmetric memory nor give order.
UNCHECKED = re.compile(
    r"shmem_(my_pe|n_pes|query_\w+|\w+_accessible|info_\w+|pcontrol|team_(my_pe|n_pes|get_config|translate_pe)|"
    r"ctx_(get_team|session_\w+)|\w+_cache_\w+|udcflush\w*)|_my_pe|_num_pes|"
    r"shmemx_(wtime|region_\w+|forall_break|query_generation)")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return copy_installation(tmp_path_factory.mktemp("installed") / "my prefix")


def finds_the_race(program):
    assert not any("tsan" in library for library in needed_libraries(program))
    result = run(program)
    assert (result.status, len(reported_places(result))) == (RACE_STATUS, 1), result


def test_every_routine_is_checked_or_needs_no_check():
    library, checker = (set(re.findall(r" [TW] (\w*[^_\W])\b", succeed("nm", "-D", PREFIX / "lib" / file)))
                        for file in ("libquietus.so", "libquietus-races.so"))
    routines = {name for name in library if f"p{name}" in library}
    assert "shmem_long_p" in routines
    assert {name for name in routines if not ({name, f"p{name}"} <= checker or UNCHECKED.fullmatch(name))} == set()


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O0"]), ("gcc", ["-O3", "-flto"]), ("clang", ["-O3", "-Werror"]),
    ("gcc", ["-fsanitize=undefined,shmem"])])
def test_compiled_and_linked_apart(tmp_path, prefix, compiler, flags):
    command = [prefix / "bin/oshcc", "-fsanitize=shmem", *flags]
    succeed(*command, "-c", HEAT, cwd=tmp_path, env={"OSHMEM_CC": compiler})
    succeed(*command, "heat.o", cwd=tmp_path, env={"OSHMEM_CC": compiler})
    finds_the_race(tmp_path / "a.out")


def test_in_a_shared_library(tmp_path):
    succeed(OSHCC, "-fsanitize=shmem", "-shared", "-fPIC", HEAT, "-o", tmp_path / "libheat.so")
    succeed(OSHCC, "-fsanitize=shmem", tmp_path / "libheat.so", "-o", tmp_path / "checked")
    succeed(OSHCC, "-Wl,--no-as-needed", tmp_path / "libheat.so", "-o", tmp_path / "unchecked")
    assert "is not symmetric" in run(tmp_path / "checked").err  # a library's variables are not
    unchecked = run(tmp_path / "unchecked")
    assert unchecked.status == 1 and "link the program itself with -fsanitize=shmem" in unchecked.err, unchecked


@pytest.mark.parametrize("compiler, package", [("gcc", "quietus-races"), ("clang", "quietus-races-clang")])
def test_pkg_config(tmp_path, prefix, compiler, package):
    flags = succeed("pkg-config", "--cflags", "--libs", package, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    succeed(compiler, "-O2", HEAT, *shlex.split(flags), "-o", tmp_path / "heat")
    finds_the_race(tmp_path / "heat")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cmake(tmp_path, prefix, compiler):
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(heat C)\nfind_package(Quietus REQUIRED)\n"
        f'add_executable(heat "{HEAT}")\ntarget_link_libraries(heat PRIVATE Quietus::races)\n')
    succeed("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_COMPILER={compiler}", cwd=tmp_path)
    succeed("cmake", "--build", tmp_path)
    finds_the_race(tmp_path / "heat")


@pytest.mark.parametrize("flag, cause", [
    ("-static", "needs the shared library"), ("-static-libquietus", "needs the shared library"),
    ("-fsanitize=address", "does not go with -fsanitize=address")])
def test_refusals(tmp_path, flag, cause):
    result = run(OSHCC, "-fsanitize=shmem", flag, HEAT, launcher="none", cwd=tmp_path)
    assert result.status == 1 and cause in result.err, result


def test_other_programs_get_nothing_of_it():
    plain = succeed(OSHCC, "--showme", HEAT)
    assert "races" not in plain.replace(str(HEAT), "").replace(str(OSHCC.resolve().parent.parent), "")
    assert succeed(OSHCC, "--showme", "-fsanitize=shmem", "-fno-sanitize=shmem", HEAT) == plain
    assert "libquietus-races.so" not in needed_libraries(PREFIX / "lib/libquietus.so")
