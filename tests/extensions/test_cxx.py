"""The generic names on any type, shmemx.hpp, and the routines behind it."""
import contextlib
import json
import re

import pytest

from api_jobs import passes
from extension_jobs import cxx_program as program
from harness import ROOT, build, run
from mistake_jobs import messages
from test_hosts import make_cluster, start

sanitize = pytest.mark.sanitize
both_paths = pytest.mark.parametrize("path", ["direct", "tcp"])
jobs = pytest.mark.parametrize("path, pes, env", [
    ("direct", 1, {}), pytest.param("direct", 3, {}, marks=sanitize), pytest.param("tcp", 3, {}, marks=sanitize),
    ("mixed", 2, {"SHMEM_CHECK": 1}), ("native-sm", 2, {})])


@jobs
@pytest.mark.parametrize("name", ["any_type", "cxx_collectives"])
def test_program(name, path, pes, env):
    passes(program(name), pes=pes, path=path, env=env)


@pytest.mark.parametrize("layout", ["uneven-round-robin", pytest.param("uneven-block", marks=pytest.mark.slow)])
def test_the_members_order_holds_across_hosts(layout):
    with contextlib.closing(make_cluster(3)) as cluster, start(cluster, layout, program("cxx_collectives")) as job:
        result = job.wait(90)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.slow
@both_paths
def test_collectives_on_many_pes(path):
    passes(program("cxx_collectives"), pes=11, path=path)


@jobs
def test_objects(path, pes, env):
    passes(program("cxx_objects"), "arrays", "no_room", "handlers", "one_goes_on", "one_leaves_an_inner_session",
           "a_free_is_a_barrier", "all_throw", pes=pes, path=path, env=env)


@both_paths
@pytest.mark.parametrize("name", ["nobody_waits_for_the_catch", "a_destructor_finalizes",
                                  pytest.param("the_others_come_late", marks=pytest.mark.slow)])
def test_a_free_or_a_finalize_needs_no_later_call(name, path):
    passes(program("cxx_objects"), name, pes=3, path=path, limit=30)


@sanitize
@both_paths
def test_objects_outlive_their_session(path):
    passes(program("cxx_objects"), "outlives_its_session", "a_handler_is_left_behind", pes=3, path=path)


@pytest.mark.no_sanitizer
@both_paths
def test_an_array_takes_memory_for_its_own_size(path):
    passes(program("cxx_objects"), "own_memory", path=path, pes=2, env={"SHMEM_SYMMETRIC_SIZE": "2G"})


def test_the_numbers_of_handlers_are_used_again():
    passes(program("cxx_objects"), "more_handlers_than_numbers", pes=1, path="direct")


@pytest.mark.threads
@pytest.mark.parametrize("path, pes", [("direct", 2), ("tcp", 2), ("direct", 1)])
def test_threads(path, pes):
    passes(program("cxx_objects"), "threads", "another_thread_catches_up", pes=pes, path=path)


@both_paths
@pytest.mark.parametrize("name", ["one_fails", "one_fails_among_calls", "one_exits"])
def test_the_programs_own_error_comes_out(name, path):
    result = run(program("cxx_objects"), name, pes=3, path=path)
    assert result.status == 3 and "cannot open the mesh" in result.err and "quietus:" not in result.err, result


@both_paths
def test_a_static_session_waits_for_the_others_that_fail(path):
    result = run(program("cxx_objects"), "all_refuse", pes=3, path=path)
    assert (result.status, result.out) == (2, "usage\n"), result


# Among 11 neighbours or 3 hosts, only another PE sees that the last one is out of step.
@pytest.mark.parametrize("path, pes", [("direct", 11), ("tcp", 3)])
def test_a_mismatch_is_told_only_if_the_pe_goes_on(path, pes):
    result = run(program("cxx_objects"), "the_last_fails", pes=pes, path=path)
    assert result.status == 3 and "cannot open the mesh" in result.err and "quietus:" not in result.err, result
    result = run(program("cxx_objects"), "the_last_goes_on", pes=pes, path=path, env={"SHMEM_DEADLOCK": "off"})
    assert all("is in a different collective" in cause for _, _, cause in messages(result)), result


@both_paths
@pytest.mark.parametrize("name, call, cause", [
    ("invalid_team", "shmemx_reducemem", "SHMEM_TEAM_INVALID"),
    ("other_count", "shmemx_reducemem", "the count differs between PEs"),
    ("other_type", "shmemx_reducemem", r"elements of [48] bytes, and PE \d of [48]"),
    ("overlap", "shmemx_reducemem", "overlap in part"),
    ("collective_in_op", "shmem_sync_all", "inside the operation of a reduction"),
    ("few_parts", "shmemx_exchange_parts", "there are 1 parts for 2 members"),
    ("other_array", "shmemx_calloc_uneven", "only the count may differ"),
    ("overflow", "shmem_putmem", "more than memory can hold"),
    ("stride_overflow", "shmem_ibput8", "symmetric|more than memory can hold"),
    ("empty_handler", "shmemx_call", "the handler 0 is unknown"),
    ("handler_throws", "shmemx_call|shmemx_unregister", 'the exception "no mesh" has left a handler'),
    ("op_throws", "shmemx_reducemem", "an exception has left the operation of a reduction"),
    ("break", "shmemx_forall_break", "there is no loop to stop"),
    ("other_handler", "shmemx_unregister", "all PEs must give up the same"),
    ("unregistered", "shmemx_call|shmemx_drain", "the handler 1 (is unknown|after shmemx_unregister)"),
])
def test_mistake(name, call, cause, path):
    for _, said_call, said_cause in messages(run(program("cxx_objects"), "mistake", name, path=path)):
        assert re.fullmatch(call, said_call) and re.search(cause, said_cause), said_cause


def manual_as_one_program(directory):
    """The examples of the manual that have no main, each in a scope of its own, after the first, which declares."""
    blocks = [block for block in re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/cpp.md").read_text(), re.S)
              if "int main" not in block]
    assert len(blocks) >= 5
    source = directory / "manual.cpp"
    source.write_text("".join(f"#include <{name}>\n" for name in ["shmemx.hpp", "cassert", "functional"])
                      + "int main(int argc, char**) {\nshmemx::session job;\n" + blocks[0]
                      + "".join(f"{{\n{block}}}\nshmem_barrier_all();\n" for block in blocks[1:])
                      + "if (argc > 1) shmemx::array<Edge> too_large(SIZE_MAX);\n}\n")
    return source


def test_the_manual_without_exceptions(tmp_path):
    manual = build(manual_as_one_program(tmp_path), "-std=c++17", "-fno-exceptions", "-fno-rtti")
    for path in ("direct", "tcp"):
        passes(manual, pes=3, path=path, env={"SHMEM_CHECK": 1})
    result = run(manual, "too_large")
    assert result.status == 1 and re.search(r"PE \d: shmemx::array: out of memory", result.err), result

    env = {"SHMEM_TRACE": tmp_path / "trace", "SHMEM_PROFILE": tmp_path / "profile"}
    assert run(manual, env=env).status == 0
    trace = "".join(file.read_text() for file in tmp_path.glob("trace*"))
    profile = json.dumps(json.loads(next(tmp_path.glob("profile*.json")).read_text()))
    for name in ["shmem_putmem", "shmemx_calloc_uneven", "shmemx_reducemem", "shmemx_exchange_parts", "shmemx_call",
                 "shmemx_unregister"]:
        assert re.search(rf"\b{name}\b", trace) and f'"{name}"' in profile, name


def test_the_manuals_whole_programs(tmp_path):
    programs = [block for block in re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/cpp.md").read_text(), re.S)
                if "int main" in block]
    assert programs
    for number, text in enumerate(programs):
        source = tmp_path / f"whole{number}.cpp"
        source.write_text(text)
        for path in ("direct", "tcp"):
            passes(build(source, "-std=c++17", "-O0"), pes=3, path=path)


@pytest.mark.no_sanitizer
def test_a_profiler_sees_every_call_of_a_handler(tmp_path):
    (tmp_path / "tool.c").write_text("""#include <pshmem.h>
        int seen;
        void shmemx_call(int to, const void* data, size_t bytes, int pe) { seen++, pshmemx_call(to, data, bytes, pe); }
        """)
    (tmp_path / "calls.cpp").write_text("""#include <shmemx.hpp>
        extern "C" int seen;
        int main() {
            const shmemx::session job;
            const shmemx::handler<int> ignore([](int, int) {});
            for (int i = 0; i < 1000; i++) ignore(i, 0);
            return seen != 1000 || shmem_n_pes() != 2;
        }""")
    tool = build(tmp_path / "tool.c", "-shared", "-fPIC")
    passes(build(tmp_path / "calls.cpp", "-std=c++17", tool), pes=2, path="direct")
