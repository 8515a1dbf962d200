"""The programs that check their own results, on every path."""

import platform
import re
import subprocess

import pytest

from api_jobs import HERE, everywhere, passes, program
from harness import PATHS, PREFIX, build, run

sanitize = pytest.mark.sanitize
direct_and_ucx = pytest.mark.parametrize("path", ["direct", "sm"])


@everywhere(sanitize)
@pytest.mark.parametrize("name", ["routines", "memory", "teams", "contexts", "synchronization", "collectives"])
def test_program(name, path, pes):
    passes(program(f"{name}.c"), pes=pes, path=path)


@pytest.mark.no_sanitizer  # which turns inlining off
@everywhere()
def test_inlined_routines_and_streams(path, pes):
    passes(program("inlined.c"), pes=pes, path=path)


@pytest.mark.no_sanitizer
def test_that_program_has_every_inlined_routine():
    """Only an inlined routine refers to its profiling twin."""
    header = subprocess.check_output([PREFIX / "bin/oshcc", "-O1", "-E", "-P", "-xc", "-"], input=b"#include <shmem.h>")
    twins = set(re.findall(rb"\bpshmem_\w+", header))
    assert twins and twins == set(re.findall(rb"\bpshmem_\w+", subprocess.check_output(["nm", program("inlined.c")])))


@everywhere(sanitize, pytest.mark.threads)
def test_threads(path, pes):
    passes(program("threads.c"), pes=pes, path=path)


@everywhere(sanitize, marked_paths=PATHS)
def test_model(path, pes):
    seed = 10 * list(PATHS).index(path) + pes
    passes(program("model.c"), seed, pes=pes, path=path)


@pytest.mark.slow
@everywhere()
def test_model_at_length(path, pes):
    passes(program("model.c"), 1000 + pes, 500, pes=pes, path=path, limit=600)


@pytest.mark.parametrize("path, pes", [("direct", 1), ("direct", 3), ("mixed", 2), ("sm", 3), ("tcp", 3)])
@pytest.mark.parametrize("name", ["routines", "synchronization", "model"])
def test_atomics_executed_by_ucx(name, path, pes):
    passes(program(f"{name}.c"), pes=pes, path=path, env={"SHMEM_ATOMICS": "ucx"})


@pytest.mark.parametrize("path, pes", [("direct", 11), ("direct", 20), ("mixed", 11), ("sm", 20), ("tcp", 11)])
def test_collectives_on_many_pes(path, pes):
    passes(program("collectives.c"), pes=pes, path=path, limit=180)


@pytest.mark.parametrize("path, pes", [("direct", 3), ("direct", 11), ("mixed", 5), ("tcp", 5), ("sm", 11)])
def test_reductions_give_the_same_bits_in_every_run(path, pes):
    first, second = (passes(program("same_bits.c"), pes=pes, path=path).out for _ in range(2))
    assert re.fullmatch(r"[0-9a-f]{16}\n", first)
    assert first == second


@pytest.mark.parametrize("path, pes", [("direct", 1), ("direct", 3), ("mixed", 2), ("tcp", 2), ("native-sm", 5)])
def test_setup_and_queries(path, pes):
    passes(program("setup.c"), pes=pes, path=path)


@direct_and_ucx
def test_global_exit(path):
    assert run(program("setup.c"), 7, pes=3, path=path).status == 7


@direct_and_ucx
@pytest.mark.parametrize("name", ["teams", "contexts"])
def test_running_out(name, path):
    passes(program(f"{name}.c"), "exhaust", pes=2, path=path)


@direct_and_ucx
def test_c11_generics(path):
    passes(program("routines.c", "-std=gnu11", "-DGENERIC"), pes=3, path=path)


@direct_and_ucx
def test_cxx_overloads(path, tmp_path_factory):
    source = tmp_path_factory.getbasetemp() / "routines.cpp"
    source.write_text(f'#include "{HERE}/routines.c"\n')
    passes(build(source, "-std=c++11", "-O0", "-g0", "-DGENERIC"), pes=3, path=path)


@direct_and_ucx
def test_std_complex_and_a_programs_own_overloads(path):
    passes(program("overloads.cpp", "-O0"), pes=3, path=path)


@direct_and_ucx
@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie", "-fcommon"]], ids=["pie", "fixed"])
def test_globals_however_linked(flags, path):
    passes(program("memory.c", *flags), pes=2, path=path)


@pytest.mark.no_sanitizer
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the medium code model")
@pytest.mark.parametrize("model", ["medium", "large"])
@pytest.mark.parametrize("path", ["direct", "mixed", "tcp"])
def test_gigabytes_of_globals(path, model):
    passes(program("large_bss.c", f"-mcmodel={model}"), pes=3, path=path)


MIB = 1 << 20


@direct_and_ucx
@pytest.mark.parametrize("env, fits, too_much", [
    ({"SHMEM_SYMMETRIC_SIZE": "20M"}, 20 * MIB, 24 * MIB),
    ({"SHMEM_SYMMETRIC_SIZE": ".5gigabytes"}, 512 * MIB, 516 * MIB),
    ({"SHMEM_SYMMETRIC_SIZE": "3000001"}, 3000001, 8 * MIB),
    ({"SHMEM_SYMMETRIC_SIZE": "0"}, 0, 4 * MIB),
    ({"SMA_SYMMETRIC_SIZE": "10240k"}, 10 * MIB, 14 * MIB),
    ({"SMA_SYMMETRIC_SIZE": "1G", "SHMEM_SYMMETRIC_SIZE": "8m"}, 8 * MIB, 12 * MIB),
])
def test_heap_size(env, fits, too_much, path):
    passes(program("heap_size.c"), fits, too_much, pes=2, path=path, env=env)


@direct_and_ucx
def test_swap_before_c11(path):
    passes(program("old_swap.c", "-std=c99"), pes=3, path=path)
