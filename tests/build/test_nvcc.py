"""nvcc knows few of GCC's options, and hands some of them to a shell."""

import os
import shlex
import shutil

import pytest

from harness import PREFIX
from toolchain import HERE, check_ring, copy_installation, has_startup_object, needed_libraries, needs_static, succeed

NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
pytestmark = [pytest.mark.no_sanitizer, pytest.mark.skipif(NVCC is None, reason="nvcc is not installed")]
OSHCXX = PREFIX / "bin/oshc++"
WITH_NVCC = {"OSHMEM_CXX": NVCC}


@pytest.fixture(scope="module")
def ring_object(tmp_path_factory):
    output = tmp_path_factory.mktemp("nvcc") / "ring.o"
    succeed(OSHCXX, "-c", HERE / "ring.cu", "-o", output, env=WITH_NVCC)
    return output


def check_program(program):
    assert has_startup_object(program)
    check_ring(program)


def test_the_wrapper_in_a_prefix_with_a_space(tmp_path):
    prefix = copy_installation(tmp_path / "my prefix")
    shutil.copy(HERE / "ring.cu", tmp_path / "ring.cpp")
    succeed(prefix / "bin/oshc++", "-x", "cu", "ring.cpp", env=WITH_NVCC, cwd=tmp_path)
    assert f"{prefix}/lib/libquietus" in succeed("ldd", tmp_path / "a.out")
    check_program(tmp_path / "a.out")


@pytest.mark.parametrize("flag", ["-static-libquietus", pytest.param("-static", marks=needs_static)])
def test_static_links(flag, ring_object, tmp_path):
    succeed(OSHCXX, flag, ring_object, env=WITH_NVCC, cwd=tmp_path)
    assert "libquietus.so.1" not in needed_libraries(tmp_path / "a.out")
    check_program(tmp_path / "a.out")


@pytest.mark.parametrize("mode", ["-dc", "-dlink", "-ptx", "--compile", "-lib"])
def test_its_steps_before_the_link_get_no_link_flags(mode):
    assert "-lquietus" not in succeed(OSHCXX, "-show", mode, "a.cu", env=WITH_NVCC)


@pytest.mark.parametrize("asked", [["pkg-config", "--cflags", "--libs", "quietus"], [OSHCXX, "--showme"]],
                         ids=["pkg-config", "showme"])
def test_exported_flags(asked, ring_object, tmp_path):
    words = shlex.split(succeed(*asked, env={"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"}))
    succeed(NVCC, ring_object, *(words[1:] if OSHCXX in asked else words), cwd=tmp_path)
    check_program(tmp_path / "a.out")


@pytest.mark.slow
def test_cmake(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(ring CUDA)
        find_package(Quietus REQUIRED)
        add_executable(ring "{HERE}/ring.cu")
        set_target_properties(ring PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_link_libraries(ring PRIVATE Quietus::shmem)""")
    succeed("cmake", f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=75",
            "-B", "b", cwd=tmp_path)
    succeed("cmake", "--build", "b", cwd=tmp_path)
    check_program(tmp_path / "b/ring")
