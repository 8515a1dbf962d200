"""Options and compilers with which a program would go wrong silently are made to work, or are refused."""

import re
import shlex

import pytest

from fortran_support import needs_module
from harness import PREFIX, ROOT, run

pytestmark = [needs_module, pytest.mark.no_sanitizer]

OSHFORT = PREFIX / "bin/oshfort"
EXAMPLE = ROOT / "examples/heat.f90"
OLD = {
    "included.f90": "include 'shmem.fh'\ncall shmem_init()\nend",
    "implicit.f90": "real, save :: x(4)\ncall shmem_real_put(x, x, 4, 0)\nend",
    "function.f90": "integer shmem_my_pe\nprint *, shmem_my_pe()\nend",
    "beside.f90": "use shmem, only: shmem_init\nreal, save :: x\ncall shmem_init()\ncall SHMEM_PUT4(x, x, 1, 0)\nend",
}


def command(*words, **options):
    return run(*words, launcher="none", limit=120, **options)


def check_example(program):
    result = run(program)
    assert (result.status, result.out) == (0, "total heat 1000.000: correct\n"), result


@pytest.mark.parametrize("name, option", [
    *((name, "-fdefault-integer-8") for name in OLD), ("included.f90", "-fdefault-real-8"),
    *(("implicit.f90", option) for option in ["-fdefault-real-8", "-fdefault-real-16", "-freal-4-real-8",
                                              "-finteger-4-integer-8"])])
def test_the_old_interface_is_refused_with_wide_kinds(name, option, tmp_path):
    (tmp_path / name).write_text(OLD[name])
    result = command(OSHFORT, option, "-c", name, cwd=tmp_path)
    assert result.status == 1 and not list(tmp_path.glob("*.o")), result
    assert re.fullmatch(rf"oshfort: {option} does not go with the old Fortran interface \(shmem\S+\); .*\n", result.err)


def test_options_that_come_with_the_compiler_are_refused_too(tmp_path):
    (tmp_path / "a.f90").write_text(OLD["implicit.f90"])
    for option in "-fdefault-real-8", "-fno-underscoring":
        result = command(OSHFORT, "-c", "a.f90", cwd=tmp_path, env={"OSHMEM_FC": f"gfortran {option}"})
        assert result.status == 1 and re.fullmatch(f"oshfort: (with )?{option}.*\n", result.err), result


def test_bindings_to_c_are_not_taken_for_the_old_interface(tmp_path):
    (tmp_path / "c.f90").write_text(
        "interface\nsubroutine shmem_init() bind(c)\nend\nend interface\ncall shmem_init()\nend")
    assert command(OSHFORT, "-fdefault-integer-8", "c.f90", cwd=tmp_path).status == 0


def test_a_programs_own_names_are_not_taken_for_the_old_interface(tmp_path):
    (tmp_path / "own.f90").write_text("call shmem_of_my_own()\ncall shuffle(my_pe())\nend")
    assert command(OSHFORT, "-fdefault-integer-8", "-c", "own.f90", cwd=tmp_path).status == 0


@pytest.mark.parametrize("option", ["-fdefault-integer-8", "-fdefault-real-8"])
def test_the_include_file_refuses_wide_kinds_without_the_wrapper(option, tmp_path):
    (tmp_path / "a.f90").write_text(OLD["included.f90"])
    result = command("gfortran", f"-I{PREFIX}/include/quietus-shmem", option, "-c", "a.f90", cwd=tmp_path)
    assert result.status == 1 and re.search(r"shmem\.fh:.*Kind 0", result.err, re.S), result


@pytest.mark.parametrize("option, undone", [("-fno-underscoring", "-funderscoring"), ("-ff2c", "-fno-f2c"),
                                            ("-fsecond-underscore", "-fno-second-underscore")])
def test_other_names_for_externals_are_refused(option, undone, tmp_path):
    (tmp_path / "a.f90").write_text(OLD["implicit.f90"])
    (tmp_path / "options").write_text(option)
    for given in option, "@options":
        result = command(OSHFORT, given, "a.f90", cwd=tmp_path)
        assert result.status == 1 and re.fullmatch(f"oshfort: with {option}, .*\n", result.err), result
    assert command(OSHFORT, option, undone, "a.f90", cwd=tmp_path).status == 0


def gfortran_as(version, directory):
    """Few systems have two versions, so this is the installed one under another number."""
    script = directory / f"gfortran-{version}"
    script.write_text(f'#!/bin/sh\ncase "$*" in *-dumpversion) echo {version}.1.0 ;; *) exec gfortran "$@" ;; esac\n')
    script.chmod(0o755)
    return script


def test_another_gfortran_gets_a_module_of_its_own(tmp_path):
    compiler = gfortran_as(99, tmp_path)
    env = {"OSHMEM_FC": compiler, "XDG_CACHE_HOME": tmp_path / "my cache"}
    # One user's options must not reach the module that all share.
    listed = command(OSHFORT, "-cpp", "-M", EXAMPLE, env={**env, "OSHMEM_FC": f"{compiler} -freal-8-real-16"},
                     cwd=tmp_path)
    [module] = [file for file in (tmp_path / "my cache").rglob("*") if file.is_file()]
    assert f"{module.parent.name}/shmem.mod" in listed.out, listed
    made = module.stat().st_mtime_ns

    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(heat Fortran)
        find_package(Quietus REQUIRED)
        add_executable(heat "{EXAMPLE}")
        target_link_libraries(heat PRIVATE Quietus::shmem)""")
    env["OSHMEM_FC"] = None
    result = command("cmake", f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_Fortran_COMPILER={compiler}", "-B", "b",
                     env=env, cwd=tmp_path)
    assert result.status == 0, result
    result = command("cmake", "--build", "b", "-v", cwd=tmp_path)
    assert re.search(rf"{module.parent.name}.*-I\S*quietus-shmem", result.out) and module.stat().st_mtime_ns == made
    check_example(tmp_path / "b/heat")


@pytest.mark.parametrize("version, message", [(11, "needs gfortran 12 or later"), (99, "set XDG_CACHE_HOME")])
def test_where_there_can_be_no_module_only_its_users_are_refused(version, message, tmp_path):
    env = {"OSHMEM_FC": gfortran_as(version, tmp_path), "XDG_CACHE_HOME": EXAMPLE}
    result = command(OSHFORT, "-c", EXAMPLE, env=env, cwd=tmp_path)
    assert result.status == 1 and re.fullmatch(f"oshfort: .*{message}.*\n", result.err), result
    assert command(OSHFORT, "-c", ROOT / "examples/start_pes.f", env=env, cwd=tmp_path).status == 0


def test_the_module_through_pkg_config_with_every_warning(tmp_path):
    flags = command("pkg-config", "--cflags", "--libs", "quietus", env={"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"})
    result = command("gfortran", "-std=f2008", "-pedantic", "-Wall", "-Wextra", "-Wimplicit-interface", "-Werror",
                     "-fcheck=all", "-fdefault-real-8", EXAMPLE, *shlex.split(flags.out), cwd=tmp_path)
    assert (result.status, result.err) == (0, ""), result
    check_example(tmp_path / "a.out")


def test_pkg_config_beside_another_package_with_linker_options(tmp_path):
    (tmp_path / "other.pc").write_text("Name: other\nDescription: other\nVersion: 1\nLibs: -Xlinker --no-undefined\n")
    flags = command("pkg-config", "--cflags", "--libs", "quietus", "other",
                    env={"PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig:{tmp_path}"})
    result = command("gfortran", EXAMPLE, *shlex.split(flags.out), cwd=tmp_path)
    assert result.status == 0, result
    check_example(tmp_path / "a.out")
