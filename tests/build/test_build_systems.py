import shlex
import shutil

import pytest

from harness import run
from toolchain import (CHECK_H, HERE, OSHCC, SOURCES, check_ring, copy_installation, has_startup_object,
                       needed_libraries, needs_static, succeed)

pytestmark = pytest.mark.no_sanitizer


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return copy_installation(tmp_path_factory.mktemp("installed") / "my prefix")


def pkg_config(prefix, *options):
    return shlex.split(succeed("pkg-config", *options, "quietus", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}))


def test_pkg_config(tmp_path, prefix):
    succeed("gcc", CHECK_H, *SOURCES, *pkg_config(prefix, "--cflags", "--libs"), "-o", tmp_path / "ring")
    check_ring(tmp_path / "ring")


@needs_static
def test_pkg_config_static(tmp_path, prefix):
    flags = pkg_config(prefix, "--static", "--cflags", "--libs")
    succeed("gcc", "-static", CHECK_H, *SOURCES, *flags, "-o", tmp_path / "ring")
    assert needed_libraries(tmp_path / "ring") == []
    check_ring(tmp_path / "ring")


def test_pkg_config_flags_do_no_harm_in_a_shared_library(tmp_path, prefix):
    flags = pkg_config(prefix, "--cflags", "--libs")
    succeed("gcc", "-shared", "-fPIC", SOURCES[1], *flags, "-o", tmp_path / "libneighbour.so")
    succeed("gcc", CHECK_H, SOURCES[0], tmp_path / "libneighbour.so", *flags, "-o", tmp_path / "ring")
    check_ring(tmp_path / "ring")


def cmake_command(prefix, directory, version):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED_VERSION={version}"]
    return ["cmake", "-S", HERE / "cmake", "-B", directory, *settings]


def test_cmake(tmp_path, prefix):
    succeed(*cmake_command(prefix, tmp_path, "1.0"))
    succeed("cmake", "--build", tmp_path)
    assert not has_startup_object(tmp_path / "libneighbour.so")
    check_ring(tmp_path / "ring")
    succeed("ctest", "--no-tests=error", env={"EXPECTED_PES": 2}, cwd=tmp_path)


@needs_static
def test_cmake_static(tmp_path, prefix):
    succeed(*cmake_command(prefix, tmp_path, "1"))
    succeed("cmake", "--build", tmp_path, "--target", "ring_static")
    assert needed_libraries(tmp_path / "ring_static") == []
    check_ring(tmp_path / "ring_static")


def test_cmake_refuses_another_major_version(tmp_path, prefix):
    result = run(*cmake_command(prefix, tmp_path, "99"), launcher="none", limit=120)
    assert result.status != 0 and "not accepted" in result.err


def test_oshcc_as_cc_under_autoconf_and_libtool(tmp_path):
    for file in [*(HERE / "autotools").iterdir(), *SOURCES, HERE / "neighbour.h"]:
        shutil.copyfile(file, tmp_path / file.name)
    succeed("autoreconf", "-i", cwd=tmp_path)
    succeed("./configure", f"--prefix={tmp_path}/installed", f"CC={OSHCC}", f"CPPFLAGS={CHECK_H}", cwd=tmp_path)
    succeed("make", "install", cwd=tmp_path)
    assert not has_startup_object(tmp_path / "installed/lib/libneighbour.so")
    check_ring(tmp_path / "installed/bin/ring")
