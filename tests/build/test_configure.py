import shutil

import pytest

from harness import BUILD_DIR, ROOT, run
from toolchain import succeed


def configure(directory, *options, env=None):
    if (ROOT / "config.status").exists():
        pytest.skip("a source tree that is configured in place cannot be configured elsewhere")
    return run(ROOT / "configure", *options, launcher="none", env=env, cwd=directory, limit=180)


def test_missing_dependencies_are_named_as_debian_packages(tmp_path):
    shutil.copy(succeed("pkg-config", "--path", "libevent_core").strip(), tmp_path)
    result = configure(tmp_path, env={"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": None})
    assert result.status == 1
    assert result.err.endswith("install ucx-devel hwloc-devel elfutils-devel; "
                               "or, on Debian: apt install libucx-dev libhwloc-dev libdw-dev\n")


def test_a_compiler_without_cxx20_is_named(tmp_path):
    result = configure(tmp_path, "CXX=false")
    assert result.status == 1 and "install the Debian package g++" in result.err, result


@pytest.mark.parametrize("arguments", [[], ["deploy"]])
def test_bootstrap_explains_itself(arguments):
    result = run(ROOT / "bootstrap", *arguments, launcher="none")
    assert result.status == 2 and result.err.startswith("usage: ./bootstrap demo|test")


def test_install_into_a_directory_with_a_space_and_uninstall(tmp_path):
    destination = tmp_path / "my root"
    succeed("make", "-C", BUILD_DIR, "install-am", f"DESTDIR={destination}")
    installed = {file.name for file in destination.rglob("*")}
    assert {"oshrun", "oshcc", "libquietus.so", "startup.o", "shmem.h"} <= installed
    succeed("make", "-C", BUILD_DIR, "uninstall", f"DESTDIR={destination}")
    assert [file for file in destination.rglob("*") if not file.is_dir()] == []
