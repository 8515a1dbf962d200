"""A Fortran job ends as a C job does, keeps its buffered output, and is told of its mistakes in Fortran's names."""

import re

import pytest

from fortran_support import HERE, LINKS, needs_fortran, program
from harness import run

pytestmark = needs_fortran

PES = 3
EVERYONE, LAST = range(PES), [PES - 1]

# The job's status, and the PEs whose output must survive: the launcher may end the others at any moment.
ENDINGS = {
    "end": (0, EVERYONE),
    "stop": (0, EVERYONE),
    "early_stop": (0, EVERYONE),
    "init_without_finalize": (0, EVERYONE),
    "stop_3": (3, LAST),
    "stop_3_after_finalize": (3, EVERYONE),
    "stop_3_after_the_others": (3, EVERYONE),
    "error_stop": (1, LAST),
    "error_stop_4": (4, LAST),
    "exit_5": (5, LAST),
    "global_exit_0": (0, EVERYONE),
    "global_exit_6": (6, EVERYONE),
    "mistake": (1, LAST),
    "runtime_error": (2, LAST),
    # These end with a unit locked, which a flush must not wait for.
    "mistake_in_print": (1, []),
    "runtime_error_in_write": (2, []),
}

MISTAKES = {
    "before_init": ("shmem_barrier_all", "init"),
    "bad_pe": ("shmem_integer_put", r"\b7\b"),
    "not_symmetric": ("shmem_put4", "symmetric"),
    "negative_count": ("shmem_get8", "the number of elements is -2"),
    "bad_comparison": ("shmem_int4_wait_until", r"\b77\b"),
    "bad_set": ("shmem_real16_sum_to_all", r"\b9\b"),
    "lock_not_held": ("shmem_clear_lock", "does not hold"),
    "lock_twice": ("shmem_set_lock", "already holds"),
    "private_lock": ("shmem_set_lock", "symmetric"),
    "no_length": ("shpalloc", "the length is 0 words"),
    "no_room": ("shpclmove", "no room for 2147483647 words"),
    "outside_heap": ("shpdeallc", "outside the symmetric heap"),
    "inside_block": ("shpdeallc", "not the start of a block"),
    "freed_twice": ("shpdeallc", "already free"),
}


def assert_files_are_whole(directory, pe):
    """One was opened with a number, and one with NEWUNIT=."""
    assert [(directory / name).read_text() for name in (f"{pe}", f"new{pe}")] == [f"file of PE {pe}\n"] * 2


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("case", ENDINGS)
def test_ending(case, link, path, tmp_path):
    status, survivors = ENDINGS[case]
    result = run(program("endings.f90", link), case, tmp_path, pes=PES, path=path,
                 env={"GFORTRAN_ERROR_BACKTRACE": "n"})
    assert result.status == status, result
    for pe in survivors:
        assert result.out.count(f"output of PE {pe}\n") == 1, result
        assert_files_are_whole(tmp_path, pe)


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("case, status, survivors", [
    ("global_exit_during_print", 6, EVERYONE), ("mistake_in_print", 1, LAST)])
def test_files_are_flushed_while_standard_output_is_in_use(case, status, survivors, path, tmp_path):
    assert run(program("endings.f90"), case, tmp_path, pes=PES, path=path).status == status
    for pe in survivors:
        assert_files_are_whole(tmp_path, pe)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("case", ["stop", "stop_3", "error_stop", "global_exit_6", "mistake"])
def test_ending_without_a_launcher(case, link, tmp_path):
    """Standard output is a file here, so it is buffered too."""
    result = run(program("endings.f90", link), case, tmp_path, launcher="none", env={"GFORTRAN_ERROR_BACKTRACE": "n"})
    assert (result.status, result.out) == (ENDINGS[case][0], "output of PE 0\n"), result
    assert_files_are_whole(tmp_path, 0)


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("case", MISTAKES)
def test_a_message_names_the_fortran_routine_and_line(case, path):
    routine, cause = MISTAKES[case]
    lines = (HERE / "mistakes.f90").read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.endswith(f"! {case}"))
    result = run(program("mistakes.f90"), case, path=path, env={"SHMEM_CHECK": 1, "SHMEM_SYMMETRIC_SIZE": "64m"})
    assert result.status == 1, result
    place = "" if case == "before_init" else rf"\(at \S*mistakes\.f90:{number}\)"  # settings are read at init
    assert re.search(rf"^quietus: (PE \d: )?{routine}: .*{cause}.*{place}$", result.err, re.M), result
