"""What PEs have printed survives a crash, a failure or a timeout, and a crash gets one line with its place."""

import os
import re
import signal

import pytest

from ending_cases import HERE, LINK_MODES
from harness import build, run, start

PES = 3
LAST = PES - 1
KINDS = ["global", "local", "allocated", "wide", "c"]
paths = pytest.mark.parametrize("path", ["direct", "tcp"])


def last_words(link="shared"):
    return build(HERE / "last_words.cpp", *LINK_MODES[link])


def assert_printed(result, pes=range(PES)):
    lines = [line for line in result.out.splitlines() if "got here" in line]
    assert sorted(lines) == [f"PE {pe} got here" for pe in pes], result


def assert_nothing_lost(result, directory, pes=range(PES)):
    assert_printed(result, pes)
    written = {f"{kind}.{pe}": (directory / f"{kind}.{pe}").read_text() for kind in KINDS for pe in pes}
    assert written == dict.fromkeys(written, "kept\n"), result


def our_lines(result):
    assert "backtrace" not in result.err, result
    return [line for line in result.err.splitlines() if line.startswith("quietus:")]


def marked_place(result):
    """A pattern for it and its callers."""
    return r"\(at last_words.cpp:" + re.findall(r"^line (\d+)", result.err, re.M)[0] + r"(, from \S+:\d+)*\)"


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("case, path, link, status, cause", [
    ("null_store", "direct", "shared", 139, "crashed with a segmentation fault on address 0x0"),
    ("null_store", "tcp", "shared", 139, "crashed with a segmentation fault on address 0x0"),
    ("null_store", "tcp", "static", 139, "crashed with a segmentation fault on address 0x0"),
    ("crash_in_libc", "direct", "shared", 139, "crashed with a segmentation fault on address 0x8"),
    ("crash_in_a_call", "direct", "shared", 139, "crashed with a segmentation fault on address 0x8"),
    ("crash_in_a_thread", "tcp", "shared", 139, "crashed with a segmentation fault on address 0x0"),
    ("aborts", "direct", "shared", 134, "crashed with a call of abort"),
])
def test_a_crash_gets_its_line_and_loses_nothing(case, path, link, status, cause, tmp_path):
    result = run(last_words(link), case, pes=PES, path=path, cwd=tmp_path)
    assert result.status == status, result
    assert re.fullmatch(f"quietus: PE {LAST}: {cause} {marked_place(result)}", *our_lines(result)), result
    assert_nothing_lost(result, tmp_path)


@pytest.mark.no_sanitizer
def test_a_stack_overflow_gets_its_line(tmp_path):
    result = run(last_words(), "overflows_its_stack", pes=PES, cwd=tmp_path)
    assert result.status == 139, result
    assert re.fullmatch(rf"quietus: PE {LAST}: crashed .* \(at last_words.cpp:\d+.*\)", *our_lines(result)), result


@pytest.mark.no_sanitizer
@paths
def test_one_pe_speaks_when_all_crash(path):
    result = run(last_words(), "all_crash", pes=PES, path=path)
    assert result.status == 139 and len(our_lines(result)) == 1 and re.search(marked_place(result), result.err), result
    assert_printed(result)


def test_the_programs_own_handlers_stay():
    result = run(last_words(), "own_handlers")
    assert (result.status, result.err) == (0, ""), result


@paths
@pytest.mark.parametrize("case, status", [
    pytest.param("global_exit", 7, marks=pytest.mark.sanitize), ("mistake", 1), ("exits_with_3", 3), ("killed", 137)])
def test_an_early_end_loses_nothing(case, status, path, tmp_path):
    result = run(last_words(), case, pes=PES, path=path, cwd=tmp_path)
    assert result.status == status, result
    assert_nothing_lost(result, tmp_path, range(LAST if case == "killed" else PES))


@pytest.mark.parametrize("launcher, link", [("hydra", "static"), ("mpirun", "shared")])
def test_global_exit_flushes_file_streams_under_other_launchers(launcher, link, tmp_path):
    result = run(last_words(link), "global_exit", pes=PES, launcher=launcher, cwd=tmp_path)
    assert result.status == 7, result
    assert_nothing_lost(result, tmp_path)


def test_standard_output_survives_a_launcher_that_kills_without_warning(tmp_path):
    result = run(last_words(), "killed", pes=PES, launcher="hydra", cwd=tmp_path)
    assert result.status != 0, result
    assert_printed(result)


@pytest.mark.parametrize("how", [dict(options=["--timeout", 2], path="tcp"),
                                 dict(launcher="hydra", env={"SHMEM_TIMEOUT": 1})], ids=["oshrun", "setting"])
def test_a_timeout_loses_nothing(how, tmp_path):
    result = run(last_words(), "hangs", pes=PES, cwd=tmp_path, **how)
    assert result.status == 124, result
    assert_nothing_lost(result, tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_every_process_loses_nothing(number, tmp_path):
    """As a batch system sends it at the end of the job's time."""
    with start(last_words(), "hangs", pes=PES, cwd=tmp_path) as job:
        job.wait_for_output("ready", "err")
        os.killpg(job.process.pid, number)
        result = job.wait()
    assert result.status == 128 + number and not our_lines(result), result
    assert_nothing_lost(result, tmp_path)


@paths
def test_interrupting_a_job_in_the_background_of_a_script_loses_nothing(path, tmp_path):
    """There the PEs are born with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    with start(last_words(), "hangs", pes=PES, path=path, cwd=tmp_path) as job:
        signal.signal(signal.SIGINT, previous)
        job.wait_for_output("ready", "err")
        job.process.send_signal(signal.SIGINT)
        result = job.wait()
    assert result.status == 128 + signal.SIGINT and not our_lines(result), result
    assert_nothing_lost(result, tmp_path)


@pytest.mark.parametrize("link", ["shared", "static"])
def test_a_signal_inside_a_flush_repeats_nothing(link, tmp_path):
    with start(last_words(link), "counts_for_ever", pes=4, cwd=tmp_path) as job:
        job.wait_for_output("ready", "err")
        job.process.terminate()
        assert job.wait().status == 143
    files = [file.read_text() for file in tmp_path.iterdir()]
    assert any(files)
    for text in files:
        numbers = text.split("\n")[:-1]
        assert numbers[-1:] == [str(len(numbers) - 1)] * bool(numbers)
