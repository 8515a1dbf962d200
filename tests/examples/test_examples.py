"""Every example builds as its README says, and reports the right answer."""

import re
import shutil

import pytest

from harness import PREFIX, ROOT, build, run

EXAMPLES = ROOT / "examples"

# The last word of an example's own check, with what it computed where that is known beforehand.
VERDICTS = {
    "bucket_sort.c": lambda pes: rf"{pes}00000 keys from \d+ to \d+ on {pes} PEs: correct",
    "conjugate_gradient.c": lambda pes: rf"\d{{2,3}} iterations on {pes} PEs: correct",
    "forall.c": lambda pes: rf"{pes}0000 nodes found their roots: correct",
    "remote_calls.cpp": lambda pes: rf"{pes}00000 k-mers counted, 4096 distinct: correct",
    "pagerank.cpp": lambda pes: rf"vertex 0 leads with 1\.052936e-03 on {pes} PEs: correct",
    "heat.f90": lambda pes: r"total heat 1000\.000: correct",
    "histogram.c": lambda pes: rf"{pes}000000 atomic increments in .*: correct",
    "start_pes.c": lambda pes: rf"pi is 3\.141592654 on {pes} PEs: correct",
    "start_pes.f": lambda pes: rf"The sum is {sum(range(1000 * pes + 1))} on {pes} PEs: correct",
    "stencil.c": lambda pes: rf"200 steps on {pes} PEs: correct",
    "teams.c": lambda pes: rf"The total is {sum(range(pes + 1))} on {pes} PEs: correct",
    "threads.c": lambda pes: rf"9592 primes below 100000, found by 3 threads on each of {pes} PEs: correct",
}
JOBS = [("direct", 1), ("direct", 4), ("direct", 5), ("sm", 2), ("tcp", 3)]


def test_every_example_is_tested_listed_and_installed():
    names = {file.name for file in EXAMPLES.iterdir() if file.suffix in (".c", ".cpp", ".f", ".f90")}
    assert names == {*VERDICTS, "hello.c", "with_mpi.c"}
    assert names == set(re.findall(r"\]\((.*?)\)", (EXAMPLES / "README.md").read_text()))
    assert names <= {file.name for file in PREFIX.glob("share/doc/*/examples/*")}


@pytest.mark.sanitize
@pytest.mark.parametrize("path, pes", JOBS)
def test_hello(path, pes):
    result = run(build(EXAMPLES / "hello.c"), pes=pes, path=path)
    assert (result.status, result.err) == (0, ""), result
    assert sorted(result.out.splitlines()) == [
        f"Hello from PE {pe} of {pes}, greeted by PE {(pe - 1) % pes}" for pe in range(pes)]


@pytest.mark.parametrize("path, pes", JOBS)
@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.threads] * (name == "threads.c"))
                                  for name in VERDICTS])
def test_example_is_correct(name, path, pes):
    if name.endswith(".f90") and not (PREFIX / "include/quietus-shmem/shmem.mod").exists():
        pytest.skip("built without gfortran 12 or later")
    result = run(build(EXAMPLES / name), pes=pes, path=path, limit=60)
    assert (result.status, result.err) == (0, ""), result
    assert re.search(f"^{VERDICTS[name](pes)}$", result.out, re.M), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("compiler, launcher, path", [
    ("mpicc.mpich", "oshrun", "direct"), ("mpicc.mpich", "oshrun", "sm"),  # its own finalize can hang over TCP
    *(("mpicc.openmpi", "mpirun", path) for path in ("direct", "sm", "tcp"))])
def test_with_mpi(compiler, launcher, path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    result = run(build(EXAMPLES / "with_mpi.c", env={"OSHMEM_CC": compiler}), pes=3, path=path, launcher=launcher)
    assert result.status == 0, result
    assert "The tickets add up to 6 on 3 PEs: correct\n" in result.out, result
