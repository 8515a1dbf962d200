"""shmemx_forall and remote calls, in correct programs."""

import json
import re
import shutil

import pytest

from api_jobs import passes
from harness import PATHS, ROOT, TESTS, build, run
from mistake_jobs import told

BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])
SANITIZED = [pytest.mark.sanitize, pytest.mark.threads]
JOBS = pytest.mark.parametrize("path, pes", [
    ("direct", 1), ("direct", 3), pytest.param("tcp", 2, marks=SANITIZED), ("mixed", 3), ("native-sm", 2)])


def program(name, *flags):
    return build(TESTS / "irregular" / name, *flags, "-lm")


@JOBS
@pytest.mark.parametrize("scenario", [
    "quiet", "waits", "tests", "locks", "nested_on_threads", "one_scratch_buffer", "one_set_of_arrays_for_waits",
    "rounding_and_flags_are_the_threads", "a_wait_returns_only_while_its_condition_holds",
    "iterations_share_out_an_array_of_flags"])
def test_forall(scenario, path, pes):
    passes(program("forall.c"), scenario, pes=pes, path=path)


@pytest.mark.parametrize("path", PATHS)
def test_iterations_overlap_where_they_block(path):
    result = passes(program("forall.c"), "every_iteration_runs_once", pes=2, path=path)
    if path == "direct":
        assert told(result, 1, "most") == "1"
    elif path in ("tcp", "sm"):
        assert int(told(result, 1, "most")) > 1000


@BOTH_PATHS
@pytest.mark.parametrize("flags", ["-O0", "-static"])
@pytest.mark.parametrize("name, scenario", [("forall.c", "waits"), ("calls.c", "drains_keep_rounds_apart")])
def test_other_builds(name, scenario, flags, path):
    passes(program(name, flags), scenario, pes=2, path=path)


@BOTH_PATHS
@pytest.mark.parametrize("scenario", [
    "own_fault_handler", "own_fault_handler_keeps_its_flags", "many_loops_share_a_budget_of_stacks",
    "finished_collectives_hold_no_stack", "a_collective_goes_on_behind_an_iteration_that_spins"])
def test_forall_on_two_pes(scenario, path):
    passes(program("forall.c"), scenario, pes=2, path=path)


@BOTH_PATHS
@pytest.mark.parametrize("scenario, status", [("exits", 0), ("exits_and_loops_again", 0), ("exits_globally", 7)])
def test_no_iteration_goes_on_after_one_has_exited(scenario, status, path):
    result = run(program("forall.c"), scenario, path=path)
    assert (result.status, "CHECK" in result.err) == (status, False), result


@pytest.mark.no_sanitizer
def test_gdb_shows_the_stack_of_an_iteration():
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    result = run("gdb", "-batch", "-nx", "-ex", "run", "-ex", "backtrace", "--args", program("forall.c"), "stops",
                 launcher="none", env={"DEBUGINFOD_URLS": None}, limit=60)
    frames = re.findall(r"^#\d+ .*", result.out, re.M)
    assert len(frames) < 15 and "corrupt" not in result.out, result
    assert re.search("stop_in_last.*Iterations::", " ".join(frames)), result


@JOBS
@pytest.mark.parametrize("scenario", [
    "order_and_sizes", "handlers_call_again", "drains_keep_rounds_apart", "only_inside_the_routines",
    "from_loops_on_threads", "after_a_second_init", "items", "handlers_want_a_lock_that_an_iteration_holds"])
def test_calls(scenario, path, pes):
    passes(program("calls.c"), scenario, pes=pes, path=path)


@BOTH_PATHS
@pytest.mark.parametrize("scenario", [
    "calls_leave_by_themselves", "a_window_holds_the_sender_back", "credit_passes_a_waiting_handler",
    "a_flood_beside_a_suspended_handler"])
def test_calls_between_two_pes(scenario, path):
    passes(program("calls.c"), scenario, pes=2, path=path)


@BOTH_PATHS
@pytest.mark.parametrize("scenario", ["forwarding_holds_the_sender_back", "a_handler_waits_for_one_in_a_drain"])
def test_calls_along_a_line_of_pes(scenario, path):
    passes(program("calls.c"), scenario, pes=4, path=path)


@pytest.mark.sanitize
@BOTH_PATHS
@pytest.mark.parametrize("scenario", ["exit_in_a_poll", "exit_in_a_drain"])
def test_a_handler_may_exit(scenario, path):
    assert passes(program("calls.c"), scenario, pes=3, path=path).out == "cleaned up\n" * 3


ENDINGS = ["finalize", "return", "exit_in_iteration", "exit_in_handler", "global_exit"]


@pytest.mark.parametrize("seed, path, pes", [
    pytest.param(seed, path, pes, marks=(SANITIZED if pes == 3 else []) if seed < 12 else [pytest.mark.slow])
    for seed, (path, pes) in enumerate([(path, pes) for path in PATHS for pes in (3, 4)] * 10)])
def test_model(seed, path, pes):
    passes(program("model.c"), seed, ENDINGS[seed % len(ENDINGS)], pes=pes, path=path,
           env={"SHMEM_STRESS": seed if seed % 4 else 0})


def test_calls_on_one_host_need_no_ucx():
    passes(program("calls.c"), "handlers_call_again", pes=2, path="direct", env={"UCX_TLS": "no-such-transport"})


@pytest.mark.sanitize
@BOTH_PATHS
def test_the_lambda_forms(path):
    passes(program("lambdas.cpp"), pes=3, path=path)


@pytest.mark.sanitize
@BOTH_PATHS
@pytest.mark.parametrize("env", [{}, {"SHMEM_CHECK": 1}], ids=["plain", "checked"])
def test_an_exception_leaves_the_loop(env, path):
    passes(program("exceptions.cpp"), pes=2, path=path, env=env)


@BOTH_PATHS
def test_the_trace_and_the_profile_show_both(path, tmp_path):
    passes(program("lambdas.cpp"), pes=2, path=path,
           env={"SHMEM_PROFILE": tmp_path / "run.html", "SHMEM_TRACE": tmp_path / "trace"})
    expected = {"shmemx_register": 1, "shmemx_forall": 1, "shmem_long_test": 200, "shmemx_call": 200, "shmemx_drain": 1}
    own = json.loads((tmp_path / "run.json").read_text())["pes"][0]
    assert expected.items() <= {routine["name"]: routine["calls"] for routine in own["routines"]}.items()
    trace = (tmp_path / "trace.0").read_text()
    assert {name: len(re.findall(rf"\b{name}\b", trace)) for name in expected} == expected


def test_the_progress_thread_may_use_the_cpus_that_no_pe_has():
    passes(program("spare_cpus.c"), pes=2, path="tcp", limit=20)


def test_a_program_that_stays_outside_the_library_is_served():
    result = passes(build(ROOT / "bench/programs/unattended.c"), "plain", "get", pes=2, path="tcp")
    assert result.out.split()[::2] == ["plain_pingpong", "get_from_waiting", "get_from_computing"]


@pytest.mark.parametrize("kernel", ["gather", "chase", "count", "search"])
@pytest.mark.parametrize("path, pes", [
    pytest.param(path, pes, marks=[] if (path, pes) in [("direct", 5), ("tcp", 5)] else [pytest.mark.slow])
    for path in PATHS for pes in (5, 8)])
def test_the_benchmarks_get_their_answers_right(kernel, path, pes):
    result = passes(build(ROOT / f"bench/programs/{kernel}.c"), pes=pes, path=path, env={"BENCH_ROUND_MS": 1})
    assert result.out.split()[::2] == [f"{kernel}.{way}" for way in ("plain", "forall", "calls", "items", "by_hand")]
