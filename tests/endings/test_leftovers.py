"""What a program never released neither hangs finalize nor leaks."""

import pytest

from ending_cases import HERE, run_apart
from harness import SANITIZER, build

SLOW = pytest.mark.slow
# glibc otherwise keeps freed blocks, and an arena and a stack for as many threads as ever happened to overlap.
KEEP_NOTHING = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0"
ALLOCATED_SLACK_KIB = 16  # a block can be larger than was asked for
RESIDENT_SLACK_KIB = 1024  # what stays allocated comes to lie on other pages, and rare paths fault their code in


@pytest.mark.parametrize("launcher, path", [
    ("none", "direct"), pytest.param("oshrun", "direct", marks=pytest.mark.sanitize),
    pytest.param("oshrun", "tcp", marks=pytest.mark.sanitize), pytest.param("oshrun", "mixed", marks=SLOW),
    pytest.param("oshrun", "native-sm", marks=SLOW), pytest.param("hydra", "direct", marks=SLOW),
    pytest.param("mpirun", "direct", marks=SLOW)])
def test_cycles_of_init_and_finalize_leave_nothing(launcher, path):
    result = run_apart(build(HERE / "cycles.c"), 20 if SANITIZER else 200, launcher=launcher, path=path, limit=180,
                       env={"GLIBC_TUNABLES": KEEP_NOTHING})
    assert (result.status, result.err) == (0, ""), result
    assert len(result.out.splitlines()) == (1 if launcher == "none" else 2)
    for line in result.out.splitlines():
        words = line.split()
        before, after = (dict(zip(words[::3], map(int, words[column::3]))) for column in (1, 2))
        assert after["descriptors"] == before["descriptors"], line
        assert after["threads"] == before["threads"], line
        assert after["threads"] == 1 or launcher == "mpirun" or SANITIZER, line  # PMIx keeps one until exit
        if not SANITIZER:  # which holds freed memory back, and finds leaks by itself
            assert after["mapped_kib"] == before["mapped_kib"], line
            assert after["resident_kib"] <= before["resident_kib"] + RESIDENT_SLACK_KIB, line
        if not SANITIZER and launcher != "mpirun":  # PMIx keeps every key that it was given
            assert after["allocated_kib"] <= before["allocated_kib"] + ALLOCATED_SLACK_KIB, line


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["sm", "tcp", "native-tcp"])
def test_nothing_is_sent_once_endpoints_close(path):
    result = run_apart(build(HERE / "closing.c", "-rdynamic"), pes=3, path=path)
    assert (result.status, result.out, result.err) == (0, "", ""), result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("launcher, path", [("oshrun", "direct"), ("oshrun", "tcp"), ("mpirun", "direct")])
def test_a_users_address_sanitizer_works(launcher, path):
    program = build(HERE / "address_error.c", "-fsanitize=address")
    defaults = {"ASAN_OPTIONS": None}
    right = run_apart(program, 3, pes=3, launcher=launcher, path=path, env=defaults)
    assert (right.status, right.out, right.err) == (0, "done\n", ""), right
    wrong = run_apart(program, 4, pes=3, launcher=launcher, path=path, env=defaults)
    assert wrong.status == 1 and "global-buffer-overflow" in wrong.err, wrong
