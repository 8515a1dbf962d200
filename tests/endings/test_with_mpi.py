"""MPI and OpenSHMEM in one program, started and ended in every order."""

import itertools
import subprocess

import pytest

from ending_cases import HERE, check_together, run_apart
from harness import build

pytestmark = pytest.mark.no_sanitizer  # neither MPI is free of leaks

PES = 3
ORDERS = [
    (*starts, *ends)
    for shmem_start, all_ends in [("shmem_init", ["shmem_finalize", "MPI_Finalize"]), ("start_pes", ["MPI_Finalize"])]
    for starts in itertools.permutations([shmem_start, "MPI_Init"])
    for ends in itertools.permutations(all_ends)
]


def expected_lines(order):
    running: set[str] = set()
    lines = []
    for step in order:
        running ^= {"mpi" if step.startswith("MPI") else "shmem"}
        lines += [f"{library} {PES * (PES + 1) // 2}" for library in running]
    return sorted(lines)


# MPICH obeys UCX_TLS too, and over TCP its MPI_Finalize can hang in a program with nothing but MPI in it.
@pytest.mark.parametrize("package, launcher, path", [
    ("ompi-c", "mpirun", "direct"), ("ompi-c", "mpirun", "tcp"),
    *itertools.product(["mpich"], ["hydra", "oshrun"], ["direct", "sm"])])
def test_every_order_of_init_and_finalize(package, launcher, path):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True).split()
    program = build(HERE / "with_mpi.c", "-lquietus", *flags)  # first, so that both use the UCX that it was built for

    def check(order):
        result = run_apart(program, *order, pes=PES, launcher=launcher, path=path, limit=60)
        right = (result.status, sorted(result.out.splitlines()), result.err) == (0, expected_lines(order), "")
        return "" if right else f"{' '.join(order)}: {result!r}"

    check_together(check, ORDERS)
