"""What SHMEM_CHECK adds, and the warnings that need no setting."""
import re

import pytest

from harness import ROOT, build, run
from mistake_jobs import CHECK, PATHS, only_message, scenario, told, without_callers

pytestmark = pytest.mark.sanitize

COSTLY = [
    ("put_overrun", "shmem_putmem", r"104 bytes at ADDRESS overrun the block of 100 bytes, allocated at \S+:9, by 4"),
    ("get_overrun", "shmem_long_get", "136 bytes at ADDRESS overrun the block of 128 bytes"),
    ("overrun_of_last_block", "shmem_putmem", "4100 bytes at ADDRESS overrun the block of 4096 bytes"),
    ("strided_overrun", "shmem_long_iput", "136 bytes at ADDRESS overrun the block of 128 bytes"),
    ("collective_overrun", "shmem_long_fcollect", "24 bytes at ADDRESS overrun the block of 16 bytes"),
    ("put_after_free", "shmem_long_p", "ADDRESS is in no allocated block of the symmetric heap"),
    ("atomic_after_free", "shmem_long_atomic_inc", "ADDRESS is in no allocated block of the symmetric heap"),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name, call, cause", COSTLY, ids=[row[0] for row in COSTLY])
def test_heap_blocks_are_guarded(name, call, cause, path):
    result = scenario("checked", name, path, env=CHECK)
    pe, blamed, text = only_message(result)
    assert blamed == call
    text = without_callers(text)
    assert re.match(cause.replace("ADDRESS", told(result, pe, "address")), text)
    assert text.endswith(f"checked.c:{told(result, pe, 'line')})")


@pytest.mark.parametrize("path", PATHS)
def test_private_context_in_another_thread(path):
    pe, call, text = only_message(scenario("checked", "private_context_in_other_thread", path, env=CHECK))
    assert (pe, call) == (1, "shmem_ctx_long_p") and "private to the thread that created it" in text


@pytest.mark.parametrize("path", PATHS)
def test_leftovers_are_listed_with_their_places(path):
    result = scenario("checked", "leftovers", path, env=CHECK)
    assert result.status == 0, result
    lines = re.sub(r"at \S*checked.c:", "at ", without_callers(result.err))
    lines = lines.replace("quietus: PE 0: warning: left over at finalize", "")
    assert sorted(lines.splitlines()) == sorted([
        f": 1 heap block (1.205 KiB) allocated at {told(result, 0, 'block')}",
        f" on PEs 0-2: 1 context created at {told(result, 0, 'context')}",
        f": 1 team created at {told(result, 0, 'team')}",
        f" on PE 1: the lock lock, acquired at {told(result, 1, 'lock')}"])


def test_leftovers_of_one_place_share_a_line():
    result = scenario("checked", "many_leftovers", "direct", env=CHECK)
    assert result.status == 0 and len(result.err.splitlines()) == 1 and " 300 heap blocks " in result.err, result


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name, env", [("tidy", CHECK), ("leftovers", {}), ("tolerated", {})])
def test_silence(name, env, path):
    result = scenario("checked", name, path, env=env)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name, env, size", [("heap_too_small", {"SHMEM_SYMMETRIC_SIZE": "1M"}, "28.61 MiB"),
                                             ("beyond_all_memory", {}, "1 EiB")])
def test_the_first_failed_allocation_names_the_setting(name, env, size, path):
    result = scenario("checked", name, path, env=env)
    assert result.status == 0, result
    assert re.fullmatch(rf"quietus: PE 0: warning: shmem_malloc: returns NULL: no room for {size} .*"
                        r"SHMEM_SYMMETRIC_SIZE sets its size\n", result.err)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.no_sanitizer  # under which a freed block is not reused at once
def test_a_pointer_aligned_by_hand_frees_its_block_unless_checked(path):
    result = scenario("checked", "free_of_aligned_pointer", path)
    assert result.status == 0, result
    assert re.fullmatch(r"quietus: PE 0: warning: shmem_free: \S+ is 64 bytes into a block, which is freed.*\n",
                        result.err)
    _, call, text = only_message(scenario("checked", "free_of_aligned_pointer", path, env=CHECK))
    assert call == "shmem_free" and "64 bytes into the block" in text


def place_of_the_mistake(source):
    lines = (ROOT / "tests/mistakes" / source).read_text().splitlines()
    numbers = [number for mark in ("the mistake", "its caller") for number, line in enumerate(lines, 1)
               if mark in line and ";" in line]
    return "(at " + ", from ".join(f"{source}:{number}" for number in numbers) + ")"


@pytest.mark.parametrize("flags, argument", [((), ""), ((), "reap"), ((), "ignore"), (("-no-pie",), ""),
                                             (("-static",), "")])
def test_place_in_a_program(flags, argument):
    result = run(build("tests/mistakes/places.c", *flags), argument, env=CHECK)
    assert only_message(result)[2].endswith(place_of_the_mistake("places.c")) and result.out == ""


def test_place_in_a_shared_library():
    library = build("tests/mistakes/places.c", "-shared", "-fPIC", "-DWITHOUT_MAIN")
    result = run(build("tests/mistakes/places.c", "-DWITHOUT_MISTAKE", library), env=CHECK)
    assert only_message(result)[2].endswith(place_of_the_mistake("places.c"))


def test_place_behind_an_overload():
    result = run(build("tests/mistakes/overload.cpp", "-O0"), env=CHECK)
    assert only_message(result)[2].endswith(place_of_the_mistake("overload.cpp"))


def test_place_without_debug_information():
    result = run(build("tests/mistakes/places.c", "-g0", "-s"), env=CHECK)
    assert re.search(r"\(at \S*places\+0x[0-9a-f]+\)$", only_message(result)[2])
