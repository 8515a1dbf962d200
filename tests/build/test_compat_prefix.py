"""Builds that expect another OpenSHMEM library. The ring works only if it got the start-up object."""

import shlex
from pathlib import Path

import pytest

from harness import PREFIX
from toolchain import CHECK_H, HERE, SOURCES, check_ring, copy_installation, needed_libraries, needs_static, succeed

pytestmark = pytest.mark.no_sanitizer


@pytest.fixture(scope="module")
def compat(tmp_path_factory):
    moved = copy_installation(tmp_path_factory.mktemp("installed") / "my prefix")
    printed = Path(succeed(moved / "bin/oshinfo", "--compat-prefix").removesuffix("\n"))
    assert printed.is_relative_to(moved)
    return printed


def test_nothing_lies_where_open_mpi_has_its_own():
    assert [*PREFIX.glob("include/*shmem*.h"), *PREFIX.glob("lib/liboshmem*"), *PREFIX.glob("lib/*/oshmem*.pc")] == []


@pytest.mark.parametrize("libraries", [
    ["-lsma", "-lpmi_simple"], ["-loshmem"], ["-fuse-ld=gold", "-lsma"]], ids=" ".join)
def test_a_link_by_name(libraries, compat, tmp_path):
    succeed("gcc", "-O2", CHECK_H, f"-I{compat}/include", *SOURCES, f"-L{compat}/lib", f"-Wl,-rpath,{compat}/lib",
            *libraries, "-o", tmp_path / "ring")
    assert "libquietus.so.1" in needed_libraries(tmp_path / "ring")
    check_ring(tmp_path / "ring")


@needs_static
def test_a_static_link_needs_no_other_library(compat, tmp_path):
    succeed("gcc", "-static", CHECK_H, f"-I{compat}/include", *SOURCES, f"-L{compat}/lib", "-lsma",
            "-o", tmp_path / "ring")
    assert needed_libraries(tmp_path / "ring") == []
    check_ring(tmp_path / "ring")


@pytest.mark.parametrize("package", ["sandia-openshmem", "oshmem", "oshmem-c"])
def test_pkg_config(package, compat, tmp_path):
    flags = succeed("pkg-config", "--cflags", "--libs", package, env={"PKG_CONFIG_PATH": compat / "lib/pkgconfig"})
    succeed("gcc", CHECK_H, *SOURCES, *shlex.split(flags), "-o", tmp_path / "ring")
    check_ring(tmp_path / "ring")


def test_cmake(compat, tmp_path):
    succeed("cmake", "-S", HERE / "foreign", "-B", tmp_path, f"-DSHMEM_ROOT={compat}")
    succeed("cmake", "--build", tmp_path)
    check_ring(tmp_path / "ring")


def test_the_handles_are_variables_too(compat, tmp_path):
    names = ["SHMEM_TEAM_WORLD", "SHMEM_TEAM_SHARED", "SHMEM_CTX_DEFAULT"]
    checks = "".join(f"const void* macro_{name} = {name};\n#undef {name}\nif ({name} != macro_{name}) return 1;\n"
                     for name in names)
    (tmp_path / "handles.c").write_text(f"#include <shmem.h>\nint main(void) {{\n{checks}}}\n")
    succeed("gcc", f"-I{compat}/include", "handles.c", f"-L{compat}/lib", "-lsma", "-loshmem", cwd=tmp_path)
    succeed(tmp_path / "a.out", env={"LD_LIBRARY_PATH": compat / "lib"})


def test_every_header_and_tool_is_there(compat):
    headers = sorted((compat / "include").rglob("*.h"))
    assert len(headers) == 7
    succeed("gcc", "-fsyntax-only", "-std=c89", "-pedantic-errors", *headers)
    assert all(tool.resolve().is_file() for tool in (compat / "bin").iterdir())
    assert "Quietus" in succeed(compat / "bin/oshCC", "--showme:version")
