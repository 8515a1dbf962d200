"""Programs that declare SHMEM_PE_ACCESSIBLE and SHMEM_ADDR_ACCESSIBLE, and those that leave it to shmem.fh."""

import pytest

from fortran_support import needs_fortran
from harness import build, run

pytestmark = [needs_fortran, pytest.mark.no_sanitizer]

NAMES = "shmem_pe_accessible, shmem_addr_accessible"


@pytest.mark.parametrize("name, before, after", [
    ("open_mpi.f90", "implicit none", ""), ("implicit.F", "", ""), ("external.f", "implicit none", f"external {NAMES}"),
    ("specified.f", "implicit none", f"logical {NAMES}"), ("first.f90", f"logical, external :: {NAMES}", ""),
])
def test_both_styles_compile_and_get_the_answers(name, before, after, tmp_path):
    statements = [before, "include 'shmem.fh'", after, "integer word", "common /c/ word", "call shmem_init()",
                  "print *, shmem_pe_accessible(1), shmem_pe_accessible(2)", "print *, shmem_addr_accessible(word, 1)",
                  "end", "block data", "include 'mpp/shmem.fh'", "end"]
    (tmp_path / name).write_text("".join(f"      {statement}\n" for statement in statements))
    result = run(build(tmp_path / name))
    assert (result.status, sorted(result.out.splitlines())) == (0, [" T", " T", " T F", " T F"]), result
