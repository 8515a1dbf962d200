"""Endings in every way that the library can get into a process."""

import dataclasses
import subprocess

import pytest

from ending_cases import (EXITS, FAILURE, HANDLER_EXITS, HERE, LIMIT, check_cases, check_endings, check_together, named,
                          run_apart)
from harness import ATEXIT_PREFIX, LINKS_STATICALLY, PREFIX, TESTS, build, run

pytestmark = pytest.mark.no_sanitizer
both_paths = pytest.mark.parametrize("path", ["direct", "tcp"])

# What depends on the order of exit handlers or on where the globals lie.
SENSITIVE = named("legacy_late_reader", "legacy_inflight", "forgot_finalize", "finalize_in_early_handler",
                  "forked_child_exits", "thread_in_call", "legacy_exit3", "global_exit7", "early_object_finalizes",
                  "legacy_early_object", "init_before_main")


def execute(*command, cwd=None):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@both_paths
@pytest.mark.parametrize("link", ["archive", "no-pie", "archive-no-pie"])
def test_other_link_modes(link, path):
    check_cases(SENSITIVE, "oshrun", path, link)


@pytest.mark.parametrize("flags, needs_libquietus, needs_libc", [
    ([], True, True), (["-static-libquietus"], False, True), (["-static"], False, False)])
def test_link_modes_are_what_they_claim(flags, needs_libquietus, needs_libc):
    dynamic_section = execute("readelf", "--dynamic", build(HERE / "exits.c", *flags))
    assert ("[libquietus.so" in dynamic_section, "[libc.so" in dynamic_section) == (needs_libquietus, needs_libc)


def test_archive_with_dynamic_libc_runs_under_mpirun():
    check_cases(named("legacy_late_reader", "legacy_exit3"), "mpirun", "direct", "archive")


def test_static_program_under_mpirun_names_the_launchers_that_work():
    result = run_apart(build(HERE / "exits.c", "-static"), "plain", launcher="mpirun")
    assert result.status == 1 and "done" not in result.out, result
    message = next(line for line in result.err.splitlines() if line.startswith("quietus: "))
    assert all(word in message for word in ("static", "oshrun", "pmi2")), message


@pytest.mark.skipif(not LINKS_STATICALLY, reason="this build cannot link fully static programs")
@pytest.mark.parametrize("inputs", [
    "main.o data.o", "data.o main.o", "main.o libdata.a", "-L. -lmain -ldata", "-lc -lm main.o -lpthread data.o -lc",
    "main.o -lquietus -Wl,--whole-archive libdata.a -Wl,--no-whole-archive", "-Wl,--gc-sections data.o libmain.a"])
def test_static_link_in_any_order(inputs, tmp_path):
    oshcc = PREFIX / "bin/oshcc"
    for part in ("main", "data"):
        execute(oshcc, "-c", "-fdata-sections", f"-I{TESTS}/programs", HERE / f"linked_{part}.c", "-o", f"{part}.o",
                cwd=tmp_path)
        execute("ar", "rc", f"lib{part}.a", f"{part}.o", cwd=tmp_path)
    execute(oshcc, *inputs.split(), "-static", "-o", "linked", cwd=tmp_path)
    for path in ("direct", "tcp"):
        result = run(tmp_path / "linked", pes=3, path=path)
        assert (result.status, result.out) == (0, "done\n"), result
        # The COMMON variable lies among the C library's.
        assert result.err.count("\n") == result.err.count("warning: shmem_long_p") == (path == "direct"), result
    (tmp_path / "linked").unlink()  # it is large, and pytest keeps the directory


@both_paths
def test_without_the_startup_object(path, tmp_path):
    program = tmp_path / "exits"
    execute("cc", "-pthread", f"-I{PREFIX}/include/quietus-shmem", f"-I{TESTS}/programs", HERE / "exits.c",
            f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lquietus", "-o", program)
    assert "quietus_startup" not in execute("nm", program)
    # A handler older than init now runs after the teardown, when it is too late to communicate.
    cases = [case for case in EXITS if case.name != "finalize_in_early_handler"]
    check_endings(cases, 4, lambda case: run(program, case.name, pes=4, path=path, limit=LIMIT))


@pytest.mark.parametrize("launcher, path", [("none", "direct"), ("oshrun", "direct"), ("oshrun", "tcp"),
                                            ("mpirun", "direct")])
def test_dlopen_and_dlclose_in_a_threaded_process(launcher, path, tmp_path):
    plugin = build(HERE / "plugin.c", "-shared", "-fPIC")
    execute("cc", "-O2", "-pthread", HERE / "loader.c", "-ldl", "-o", tmp_path / "loader")

    def check(functions):
        result = run_apart(tmp_path / "loader", plugin, *functions, pes=3, launcher=launcher, path=path)
        right = (result.status, result.out, result.err) == (0, "done\n" * len(functions), "")
        return "" if right else f"{functions}: {result!r}"

    check_together(check, [["finalizes"], ["stays_open"], ["legacy"], ["finalizes", "finalizes", "stays_open"]])


def test_the_atexit_variant_does_not_use_on_exit():
    assert " on_exit" in execute("nm", "-D", "--undefined-only", PREFIX / "lib/libquietus.so")
    assert " on_exit" not in execute("nm", "-D", "--undefined-only", ATEXIT_PREFIX / "lib/libquietus.so")
    assert f"{ATEXIT_PREFIX}/lib/libquietus.so" in execute("ldd", build(HERE / "exits.c", prefix=ATEXIT_PREFIX))


@pytest.mark.parametrize("launcher, path, link", [
    ("oshrun", "direct", "static"), ("oshrun", "tcp", "shared"),
    pytest.param("none", "direct", "shared", marks=pytest.mark.slow)])
def test_atexit_fallback(launcher, path, link):
    # The handler cannot see a status. It takes every exit for an orderly one, so the PEs left waiting may fail first.
    unseen = ("exit3_in_barrier", "exit_inside_call")
    cases = [dataclasses.replace(case, status=FAILURE) if case.name in unseen else case for case in EXITS]
    cases += [case for case in HANDLER_EXITS if "object" in case.name]
    check_cases(cases, launcher, path, link, ATEXIT_PREFIX)


@pytest.mark.parametrize("link, path", [("shared", "direct"), ("static", "direct"), ("shared", "tcp")])
def test_forks_beside_a_thread_that_allocates(link, path):
    result = run(build(HERE / "forks.c", *["-static"] * (link == "static")), path=path, limit=60)
    globals_are = "mapped\n" if path == "direct" else "unmapped\n"
    assert (result.status, result.out, result.err) == (0, globals_are * 2, ""), result
