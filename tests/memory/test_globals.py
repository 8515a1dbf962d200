"""Globals stay on the direct path, or the user is told why not."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import build, run

HERE = Path(__file__).parent
SLOW_PATH = r"quietus: PE \d: warning: \w+: \w+ on PE \d of this host is reached through UCX, .*"


@pytest.mark.parametrize("flags, path, globals_are", [
    pytest.param((), "direct", "mapped", marks=pytest.mark.sanitize), (("-static",), "direct", "mapped"),
    ((), "tcp", "unmapped")])
def test_threads_before_init_lose_nothing(flags, path, globals_are):
    result = run(build(HERE / "early_threads.c", *flags), path=path)
    assert (result.status, result.out, result.err) == (0, f"{globals_are}\n" * 2, ""), result


@pytest.mark.no_sanitizer
def test_one_warning_where_threads_cannot_be_paused():
    result = run(build(HERE / "early_threads.c"), "untraceable", pes=3)
    assert (result.status, result.out) == (0, "unmapped\n" * 3), result
    assert re.fullmatch(SLOW_PATH + "threads were running at init.*\n", result.err), result


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_constants_are_accessible(path):
    result = run(build(HERE / "globals.c"), "constants", path=path)
    assert (result.status, result.err) == (0, ""), result


def mixed_job(name, path, *flags):
    programs = build(HERE / "globals.c", *flags), build(HERE / "globals.c", "-DOTHER", *flags)
    return run("sh", "-c", f'[ $PMI_RANK = 2 ] && shift; exec "$1" {name}', "sh", *programs, pes=3, path=path)


@pytest.mark.parametrize("path, flags", [("direct", ()), ("tcp", ()), ("direct", ("-Wl,--build-id=none",))])
def test_different_executables_share_the_heap(path, flags):
    result = mixed_job("mixed_job", path, *flags)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("name", ["put", "constant", "atomic", "lock", "signal"])
def test_another_executables_global_is_refused(name, path):
    result = mixed_job(f"foreign_{name}", path)
    assert result.status == 1, result
    assert re.fullmatch(r"quietus: PE 1: shmem_\w+: \w+ is a global .* PE 2 runs another executable.*\n", result.err)


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("pes", [2, 9])
def test_user_namespaces_keep_the_direct_path(pes):
    if subprocess.run(["unshare", "-Ur", "true"], capture_output=True).returncode != 0:
        pytest.skip("user namespaces are not allowed")
    result = run("unshare", "-Ur", build(HERE / "globals.c"), "exchange", pes=pes)
    assert (result.status, result.out, result.err) == (0, "mapped mapped\n" * pes, ""), result
