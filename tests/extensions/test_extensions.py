"""Non-blocking collectives, the exchange of uneven parts, the further atomics and local completion."""
import json
import re

import pytest

from api_jobs import passes
from extension_jobs import extension_program
from harness import PATHS, build, run

sanitize = pytest.mark.sanitize
everywhere = pytest.mark.parametrize("path, pes", [
    ("direct", 1), ("direct", 2), ("direct", 11), ("tcp", 2), ("tcp", 5),
    *(pytest.param(path, 3, marks=[sanitize] * (path in ("direct", "tcp"))) for path in PATHS)])


@everywhere
@pytest.mark.parametrize("name", ["exchange", "atomics"])
def test_program(name, path, pes):
    passes(extension_program(name), pes=pes, path=path)


@pytest.mark.parametrize("path", ["direct", "native-sm", "native-tcp"])
def test_atomics_when_ucx_executes_them(path):
    passes(extension_program("atomics"), pes=3, path=path, env={"SHMEM_ATOMICS": "ucx"})


@everywhere
def test_nonblocking(path, pes):
    passes(extension_program("nonblocking"), "types", "hundreds", "in_turn", "while_computing", "left_pending",
           pes=pes, path=path)


@pytest.mark.threads
@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_nonblocking_on_threads(path):
    passes(extension_program("nonblocking"), "threads", "while_computing", pes=3, path=path)


@pytest.mark.parametrize("path", [pytest.param(path, marks=[sanitize] * ("tcp" in path)) for path in PATHS])
def test_sources_may_be_reused(path):
    passes(extension_program("local_complete"), pes=2, path=path)


@pytest.mark.parametrize("path", ["tcp", "native-tcp"])
def test_local_completion_needs_no_answer(path):
    passes(extension_program("local_complete"), "stopped", pes=2, path=path, limit=20)


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_overloads(path):
    passes(build("tests/extensions/overloads.cpp"), pes=3, path=path)


def test_the_trace_and_the_profile_know_them(tmp_path):
    env = {"SHMEM_TRACE": tmp_path / "trace", "SHMEM_PROFILE": tmp_path / "profile"}
    assert run(build("tests/extensions/overloads.cpp"), pes=2, path="tcp", env=env).status == 0
    trace = "".join(file.read_text() for file in tmp_path.glob("trace*"))
    profile = json.dumps(json.loads(next(tmp_path.glob("profile*.json")).read_text()))
    for name in ["shmemx_complexd_sum_reduce_nb", "shmemx_req_wait", "shmemx_int_exchange", "shmemx_long_atomic_min",
                 "shmemx_ctx_double_atomic_fetch_add", "shmemx_local_complete"]:
        assert re.search(rf"\b{name}\b", trace) and f'"{name}"' in profile, name
