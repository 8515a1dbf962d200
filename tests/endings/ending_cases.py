"""How each case of exits.c, thread_exits.c and handler_exits.cpp must end, and the means to check many at once."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pytest

from harness import PREFIX, Result, Settings, Word, build, run

HERE = Path(__file__).resolve().parent
FAILURE = None  # any status but 0, a signal's and a failed CHECK's
EVERY_PE = -1
LIMIT = 20
LINK_MODES: dict[str, list[str]] = {
    "shared": [],
    "static": ["-static"],
    "archive": ["-static-libquietus"],
    "no-pie": ["-no-pie"],
    "archive-no-pie": ["-static-libquietus", "-no-pie"],
}
T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    source: str
    name: str
    status: int | None = 0
    done: int = 1  # how many lines "done" reach standard output
    message: str = ""  # a pattern for standard error; without one, the library must say nothing
    min_pes: int = 1
    launcher_reports: bool = False  # the library never learns of it, and other launchers have their own statuses


def _table(source: str, rows: dict[str, dict[str, Any]]) -> list[Case]:
    return [Case(source, name, **fields) for name, fields in rows.items()]


def _mistake(message: str, **fields: Any) -> dict[str, Any]:
    return dict(status=FAILURE, done=0, message=message, **fields)


EXITS = _table("exits.c", {
    "plain": {},
    "legacy_return": {},
    "legacy_exit0": {},
    "legacy_and_finalize": {},
    "forgot_finalize": {},
    "legacy_late_reader": {},
    "legacy_inflight": {},
    "unflushed_contexts": {},
    "leaked_handles": {},
    "finalize_in_early_handler": {},
    "finalize_in_late_handler": {},
    "forked_child_exits": {},
    "thread_in_call": {},
    "thread_in_wait": {},
    "exit3_in_barrier": dict(status=3),
    "legacy_exit3": dict(status=3),
    "global_exit0": {},
    "global_exit7": dict(status=7),
    "global_exit_all": dict(status=5, done=0),
    "global_exit_busy": dict(status=7, min_pes=2),
    "killed_holding_lock": dict(status=137, done=0, launcher_reports=True),
    "aborted": dict(status=134, done=0, launcher_reports=True),
    "exit_inside_call": dict(status=1, done=0),
    "vanishes": _mistake("finaliz", min_pes=2, launcher_reports=True),
    "leaves_before_barrier": _mistake("shmem_barrier_all", min_pes=2),
    "leaves_before_flag": _mistake("wait_until", min_pes=2),
    "call_after_finalize": _mistake("shmem_long_p.*finaliz"),
    "call_before_init": _mistake("shmem_long_p.*init"),
    "bad_pe": _mistake("shmem_long_p.*PE"),
    "stack_target": _mistake("shmem_long_p.*symmetric"),
})

THREAD_EXITS = _table("thread_exits.c", {
    "thread_exits_while_main_sleeps": {},
    "thread_exits_while_main_waits": {},
    "thread_exits_after_main_is_gone": {},
    "main_goes_during_teardown": {},
    "last_thread_returns": {},
    "main_goes_while_thread_inits": {},
    "main_goes_after_thread_of_init": {},
    "pthread_exit_after_finalize": {},
    "thread_fails_while_main_waits": dict(status=3),
    "two_threads_exit_at_once": {},
    "threads_exit_during_teardown": {},
    "thread_fails_during_teardown": dict(status=3, min_pes=2),
    "two_threads_global_exit": dict(status=7),
    "threads_in_transfers": {},
    "threads_making_contexts": {},
    "thread_never_quiets": {},
    "thread_queued_for_lock": {},
    "parked_thread_is_joined": _mistake("quietus: .*wait_until"),
    "calls_after_teardown": {},
    "signal_exit0_outside_call": {},
    "signal_exit0_inside_call": _mistake("quietus: .*exit"),
    "signal_exit4_inside_finalize": dict(status=4, min_pes=2),
    "signal_exit4_inside_exit": dict(status=4, min_pes=2),
    "exit0_beside_fgets": dict(done=EVERY_PE),
    "exit3_beside_fgets": dict(status=3),
    "global_exit_beside_fgets": dict(status=7, done=EVERY_PE),
    "global_exit_with_stdout_locked": dict(status=7, done=0),
})

HANDLER_EXITS = _table("handler_exits.cpp", {
    "early_object_finalizes": {},
    "late_object_finalizes": {},
    "thread_local_finalizes": {},
    "early_object_communicates": {},
    "legacy_early_object": {},
    "legacy_late_object": {},
    "object_frees_after_finalize": {},
    "init_before_main": {},
    "handler_changes_status": dict(status=6),
    "handler_calls_global_exit": dict(status=7),
    "failure_with_finalize_in_handler": dict(status=FAILURE, message="wait_until", min_pes=2),
    "global_exit_while_others_leave": dict(status=7, done=EVERY_PE),
    "failure_after_finalize": dict(status=1, min_pes=2, launcher_reports=True),
    "nested_inits": {},
    "nested_init_left_open": {},
    "second_init_left_open": {},
    "second_init_fails": dict(status=3),
    "failure_before_others_connect": dict(status=3),
    "forked_child_fails": {},
    "forked_child_calls": dict(message="shmem_barrier_all.*fork"),
})

ALL_CASES = EXITS + THREAD_EXITS + HANDLER_EXITS


def named(*names: str) -> list[Case]:
    by_name = {case.name: case for case in ALL_CASES}
    return [by_name[name] for name in names]


def applicable(cases: Iterable[Case], pes: int, launcher: str) -> list[Case]:
    ours = launcher in ("none", "oshrun")
    return [case for case in cases if pes >= case.min_pes and (ours or not case.launcher_reports)]


def is_failure(status: int) -> bool:
    return status not in (0, 99) and status not in range(129, 160)


def fault(case: Case, result: Result, pes: int) -> str:
    """What is wrong with this ending, if anything."""
    done = pes if case.done == EVERY_PE else case.done
    if not (is_failure(result.status) if case.status is FAILURE else result.status == case.status):
        return f"wanted status {'of a failure' if case.status is FAILURE else case.status}"
    if result.out.splitlines().count("done") != done:
        return f'wanted "done" {done} times'
    if case.message and not re.search(case.message, result.err):
        return f"wanted /{case.message}/ on standard error"
    if case.status == 0 and not case.message and "quietus:" in result.out + result.err:
        return "wanted no message"
    if not case.launcher_reports and re.search(r"UCX +(WARN|ERROR)", result.out + result.err):
        return "wanted nothing from UCX"
    return ""


def run_apart(program: Word, *args: Word, env: Settings | None = None, **keywords: Any) -> Result:
    """Like run, but safe beside other jobs: two mpiruns race to make and remove their common directory."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return run(program, *args, env={"TMPDIR": scratch, **(env or {})}, **keywords)


def fault_of(check: Callable[[T], str], item: T) -> str:
    try:
        return check(item)
    except pytest.fail.Exception as failure:
        return str(failure)


def check_together(check: Callable[[T], str], items: Sequence[T]) -> None:
    """These jobs mostly sleep, so several run at once. Fails with all that `check` finds."""
    __tracebackhide__ = True
    assert items
    with ThreadPoolExecutor(4) as pool:
        faults = [text for text in pool.map(lambda item: fault_of(check, item), items) if text]
    if faults:
        pytest.fail(f"{len(faults)} of {len(items)} ended wrongly\n\n" + "\n\n".join(faults), pytrace=False)


def check_endings(cases: Sequence[Case], pes: int, run_case: Callable[[Case], Result]) -> None:
    __tracebackhide__ = True

    def check(case: Case) -> str:
        result = run_case(case)
        problem = fault(case, result, pes)
        return problem and f"{case.name}: {problem}, got {result!r}"

    check_together(check, cases)


def check_cases(cases: Sequence[Case], launcher: str, path: str, link: str = "shared", prefix: Path = PREFIX) -> None:
    __tracebackhide__ = True
    pes = 1 if launcher == "none" else 4
    programs = {source: build(HERE / source, *LINK_MODES[link], prefix=prefix) for source in {c.source for c in cases}}
    check_endings(applicable(cases, pes, launcher), pes, lambda case: run_apart(
        programs[case.source], case.name, pes=pes, path=path, launcher=launcher, limit=LIMIT,
        aborts=case.status != 0))
