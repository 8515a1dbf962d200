"""SHMEM_CHECK, AddressSanitizer and valgrind know where heap blocks end."""
import re
import shutil
from pathlib import Path

import pytest

from harness import build, run

SOURCE = Path(__file__).parent / "bounds.c"
CHECK = {"SHMEM_CHECK": "1"}
SMALL_HEAP = {"SHMEM_SYMMETRIC_SIZE": "8M"}
STORES = ["store_past", "store_before", "store_past_a_shrunk", "store_after_free"]

MISTAKES = [
    ("put_past", CHECK, r"shmem_long_p: .* 0 bytes past the end of the block of 8000 bytes, allocated at \S*bounds.c"),
    ("get_before", CHECK, "shmem_long_g: .* 8 bytes before the block of 8000 bytes"),
    ("put_before_the_first", CHECK, "shmem_long_p: .* 16 bytes before the block of 64 bytes"),
    ("put_past_a_resized", CHECK, "shmem_long_p: .* 0 bytes past the end of the block of 8064 bytes"),
    ("put_after_reuse", CHECK, "shmem_long_p: .* its block was freed"),
    ("put_far_beyond", {"SHMEM_SYMMETRIC_SIZE": "1G"}, "shmem_long_p: .* is in no allocated block"),
    ("unreadable_source", CHECK, "shmem_putmem: the source, .* cannot all be read"),
    ("unwritable_destination", CHECK, "shmem_getmem: the destination, .* cannot all be written"),
]


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("name, env, sentence", MISTAKES, ids=[row[0] for row in MISTAKES])
def test_the_mistake_gets_its_sentence(name, env, sentence, path):
    result = run(build(SOURCE), name, path=path, env=env)
    assert result.status == 1 and re.fullmatch(f"quietus: PE 1: {sentence}.*\n", result.err), result


@pytest.mark.sanitize
@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_checking_spares_a_right_program(path):
    result = run(build(SOURCE), "right_program", path=path, env={**CHECK, **SMALL_HEAP})
    assert result.status == 0 and re.fullmatch(".*left over at finalize: 1 heap block.*\n", result.err), result


def test_pes_agree_on_the_gaps_when_only_one_checks():
    script = '[ $PMI_RANK = 1 ] && export SHMEM_CHECK=1; exec "$0" right_program'
    assert run("sh", "-c", script, build(SOURCE), env=SMALL_HEAP).status == 0


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("name, path", [*((name, "direct") for name in STORES), ("store_past", "tcp"),
                                        ("right_program", "direct"), ("right_program", "tcp")])
def test_address_sanitizer(name, path):
    result = run(build(SOURCE, "-fsanitize=address"), name, path=path, env=SMALL_HEAP)
    if name in STORES:
        assert result.status != 0, result
        assert re.search(r"use-after-poison.*\n.*WRITE of size 8.*\n.* in store ", result.err), result
    else:
        assert (result.status, result.err) == (0, ""), result


@pytest.mark.no_sanitizer
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
@pytest.mark.parametrize("name, finding", [
    ("store_past", "0 bytes after a block of size 8,000 alloc'd"), ("right_program", ""),
    pytest.param("store_after_free", "0 bytes inside a block of size 8,000 free'd", marks=pytest.mark.slow)])
def test_valgrind_on_one_pe(name, finding):
    script = '[ $PMI_RANK = 1 ] && set -- valgrind -q --leak-check=full --error-exitcode=9 "$@"; exec "$@"'
    result = run("sh", "-c", script, "sh", build(SOURCE), name, env=SMALL_HEAP, limit=90)
    assert result.status == (9 if finding else 0) and finding in result.err, result
