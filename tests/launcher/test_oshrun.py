"""How oshrun starts jobs, judges their end and says where they are."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from harness import BUILD_DIR, PREFIX, build, run, start, wait_for

HERE = Path(__file__).parent
OSHRUN = PREFIX / "bin/oshrun"
CPUS = sorted(os.sched_getaffinity(0))
PRINT_CPUS = ["sed", "-n", "s/^Cpus_allowed_list:\t//p", "/proc/self/status"]
both_paths = pytest.mark.parametrize("path", ["direct", "tcp"])


def job_program():
    return build(HERE / "job.c")


def stop(pid):
    """Each thread stops only when it next runs."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: all(psutil.Process(thread.id).status() == psutil.STATUS_STOPPED
                         for thread in psutil.Process(pid).threads()))


def await_lines(read, count):
    wait_for(lambda: len(read().splitlines()) >= count, explain=read)
    return read().splitlines()


def test_help_and_version():
    for option, text in [("--help", "Usage: oshrun"), ("--version", "oshrun (Quietus) ")]:
        result = run(OSHRUN, option, launcher="none")
        assert result.status == 0 and result.out.startswith(text), result


@pytest.mark.parametrize("arguments", [[], ["-n", "0", "true"], ["--mca", "a", "b", "true"], ["-f", "/absent", "true"]])
def test_a_wrong_command_line_gets_one_line(arguments):
    result = run(OSHRUN, *arguments, launcher="none")
    assert result.status == 2 and result.err.startswith("oshrun: ") and result.err.count("\n") == 1, result


@pytest.mark.sanitize
def test_pes_get_their_rank_arguments_and_environment():
    result = run("sh", "-c", 'echo "$PMI_RANK/$PMI_SIZE $0 $A $B $C"', "-n x", pes=3,
                 options=["-x", "A=1,2=3", "-x", "B"], env={"A": "old", "B": "named", "C": "inherited"})
    assert sorted(result.out.splitlines()) == [f"{pe}/3 -n x 1,2=3 named inherited" for pe in range(3)], result
    assert (result.status, result.err) == (0, ""), result


def test_pes_start_with_the_signals_and_limits_that_oshrun_got():
    report = "grep -E '^Sig(Blk|Ign)' /proc/self/status; grep files /proc/self/limits"
    result = run("sh", "-c", f'ulimit -Sn 200; sh -c "{report}"; "$0" -n 1 sh -c "{report}"', OSHRUN, launcher="none")
    lines = result.out.splitlines()
    assert len(lines) == 6 and lines[:3] == lines[3:], result


def test_profile_names_the_file_for_the_library(tmp_path):
    result = run("printenv", "SHMEM_PROFILE", pes=1, options=["--profile", "run.html"], cwd=tmp_path)
    assert result.out == f"{tmp_path}/run.html\n", result


@pytest.mark.parametrize("content, mode, status, cause", [
    (None, 0, 127, "not found"), ("#!/bin/sh\n", 0o644, 126, "Permission denied"),
    ("#!/absent\n", 0o755, 126, "interpreter"), ("\x7fELF", 0o755, 126, "neither a program"),
])
def test_a_program_that_cannot_run_gets_one_message(tmp_path, content, mode, status, cause):
    if content:
        (tmp_path / "prog").write_text(content)
        (tmp_path / "prog").chmod(mode)
    result = run("prog", pes=8, cwd=tmp_path)
    assert result.status == status and cause in result.err and result.err.count("\n") == 1, result


def test_binding():
    cores = {Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in CPUS}
    unbound = run(*PRINT_CPUS, launcher="none").out
    assert len(set(run(*PRINT_CPUS, pes=len(cores)).out.split())) == len(cores)
    assert len(run(OSHRUN, *PRINT_CPUS, launcher="none").out.split()) == len(cores)
    assert run(*PRINT_CPUS, pes=1, options=["--bind-to", "none"]).out == unbound
    assert run(*PRINT_CPUS, pes=len(cores) + 1).out == unbound * (len(cores) + 1)
    crowded = run(*PRINT_CPUS, pes=len(cores) + 1, options=["--bind-to", "core"])
    assert crowded.out == unbound * (len(cores) + 1) and "not bound" in crowded.err, crowded


@pytest.mark.parametrize("pes", [1, 2])
def test_binding_keeps_to_the_given_cpu_set(pes):
    result = run("taskset", "-c", CPUS[-1], OSHRUN, "-n", pes, *PRINT_CPUS, launcher="none")
    assert result.out == f"{CPUS[-1]}\n" * pes, result


def test_300_pes_under_a_soft_limit_of_1024_files():
    result = run("sh", "-c", 'ulimit -Sn 1024; exec "$0" -n 300 printenv PMI_RANK', OSHRUN, launcher="none")
    assert (result.status, sorted(map(int, result.out.split()))) == (0, list(range(300))), result


def test_a_hard_limit_that_is_too_low_is_named():
    result = run("sh", "-c", 'ulimit -n 64; exec "$0" -n 100 echo started', OSHRUN, launcher="none")
    assert (result.status, result.out) == (1, "") and "ulimit -Hn" in result.err, result


@pytest.mark.sanitize
@pytest.mark.parametrize("ending, status, sentence", [
    ("exit 3", 3, "PE 1 exited with status 3"),
    ("kill -9 $$", 137, "PE 1 was killed by signal 9 (Killed)"),
    ("echo nonsense >&$PMI_FD", 1, "PE 1 sent a malformed or overlong line on its PMI-1 socket (PMI_FD)"),
    ("echo cmd=abort exitcode=0 >&$PMI_FD", 0, "PE 1 aborted the job with status 0"),
    ("yes cmd=get_maxes >&$PMI_FD", 1, "PE 1 does not read its replies on its PMI-1 socket (PMI_FD)"),
])
def test_the_first_failure_ends_the_job(ending, status, sentence):
    result = run("bash", "-c", f"if [ $PMI_RANK = 1 ]; then echo why >&2; {ending}; fi; sleep 100", pes=3)
    assert (result.status, result.err) == (status, f"why\noshrun: {sentence}\n"), result


# Each PE ignores polite signals, and starts a child and a daemon that do so too.
STUBBORN = "trap '' TERM INT; sleep 100 & (setsid sleep 100 &); echo $$ $PPID; wait"


@pytest.mark.parametrize("target, number", [
    ("group", signal.SIGINT), ("oshrun", signal.SIGTERM), ("oshrun", signal.SIGKILL),
    ("supervisor", signal.SIGKILL), ("pe", signal.SIGKILL),
])
def test_nothing_is_left_behind(target, number):
    with start("sh", "-c", STUBBORN, pes=3) as job:
        pe, supervisor = map(int, await_lines(lambda: job.out, 3)[0].split())
        wait_for(lambda: len(job.pids()) >= 3 * 3 + 2)  # in the middle of exec, a process shows no environment
        os.kill({"group": -job.process.pid, "oshrun": job.process.pid, "supervisor": supervisor, "pe": pe}[target],
                number)
        assert job.wait(2).status == 128 + number


def test_helpers_of_a_good_job_get_a_moment_and_no_more():
    result = run("sh", "-c", "(sleep 0.1; echo late) & setsid sleep 100 &", pes=1)
    assert (result.status, result.out, result.err) == (0, "late\n", ""), result


def test_children_from_before_oshrun_are_not_its_to_end():
    with start("sh", "-c", 'sleep 100 & echo $!; exec "$0" -n 1 false', OSHRUN, launcher="none") as job:
        assert job.process.wait(30) == 1
        assert psutil.Process(int(job.out)).status() != psutil.STATUS_ZOMBIE


def test_nohup_is_respected():
    with start("nohup", OSHRUN, "-n", 1, "sh", "-c", "echo up; sleep 0.5; echo done", launcher="none") as job:
        await_lines(lambda: job.out, 1)
        job.process.send_signal(signal.SIGHUP)
        result = job.wait()
    assert (result.status, result.out) == (0, "up\ndone\n"), result


@both_paths
@pytest.mark.parametrize("mode, status, sentence", [
    ("vanish", 1, "oshrun: PE 2 exited with status 0 without finalizing"),
    ("exit3", 3, "oshrun: PE 2 exited with status 3 without finalizing"),
    ("killed", 137, "oshrun: PE 2 was killed by signal 9"),
    ("global_exit7", 7, "oshrun: PE 2 called shmem_global_exit with status 7"),
    ("again", 1, "oshrun: PE 2 has finalized and exited, while other PEs go on and wait for it"),
])
def test_a_pe_that_leaves_early_is_named(mode, status, sentence, path):
    result = run(job_program(), mode, pes=3, path=path)
    assert result.status == status and sentence in result.err, result


@both_paths
@pytest.mark.parametrize("mode", ["plain", "global_exit0"])
def test_oshrun_is_silent_about_a_good_job(mode, path):
    result = run(job_program(), mode, pes=3, path=path)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.parametrize("delays", ["0 0.3", "0.3 0"])
def test_a_pe_that_never_starts_is_an_error(delays):
    result = run("sh", "-c", '[ $PMI_RANK = 1 ] && exec sleep $1; sleep $2; exec "$0"', job_program(), *delays.split())
    assert result.status == 1 and "PE 1 exited without calling shmem_init" in result.err, result


@both_paths
def test_failing_after_finalize_does_not_cut_the_others_short(path):
    result = run(job_program(), "return1", pes=3, path=path)
    assert (result.status, sorted(result.out.splitlines())) == (1, ["done 0", "done 1"]), result
    assert result.err == "oshrun: PE 2 exited with status 1\n", result


@both_paths
def test_a_pe_may_be_a_script_of_several_programs(path):
    result = run("sh", "-c", '"$0" && "$0"', job_program(), path=path)
    assert (result.status, sorted(result.out.splitlines())) == (0, ["done 0"] * 2 + ["done 1"] * 2), result


def test_a_mistake_of_every_pe_is_printed_a_few_times():
    result = run(job_program(), "bad_pe", pes=12)
    assert result.status == 1 and 1 <= result.err.count("shmem_long_p") == result.err.count("\n") <= 5, result


@both_paths
def test_sigusr1_says_where_every_pe_is(path):
    with start(job_program(), "straggle", pes=4, path=path) as job:
        pids = [int(line.split()[1]) for line in sorted(await_lines(lambda: job.out, 4))]
        time.sleep(0.3)
        stop(pids[1])
        job.process.send_signal(signal.SIGUSR1)
        lines = await_lines(lambda: job.err, 4)
        assert lines[1].startswith("oshrun:   PEs 0, 2: in shmem_barrier_all"), lines
        assert lines[2].startswith("oshrun:   PE 1: no answer"), lines
        assert lines[3].startswith("oshrun:   PE 3: outside the library"), lines
        job.process.terminate()
        assert job.wait().status == 128 + signal.SIGTERM


@both_paths
def test_timeout_says_where_every_pe_is_and_ends_the_job(path):
    result = run(job_program(), "straggle", pes=3, path=path, options=["--timeout", "2"])
    assert result.status == 124 and "timeout after 2 s" in result.err, result
    assert "PEs 0-1: in shmem_barrier_all" in result.err and "PE 2: outside the library" in result.err, result


def test_timeout_of_a_plain_program():
    result = run("sleep", "100", options=["--timeout", "0.1"])
    assert result.status == 124 and "PEs 0-1: before shmem_init" in result.err, result


def test_mpich_programs(tmp_path):
    program = tmp_path / "mpi_sum"
    subprocess.run(["mpicc.mpich", HERE / "mpi_sum.c", "-o", program], check=True, timeout=120, cwd=BUILD_DIR)
    result = run(program, pes=3)
    assert (result.status, result.out) == (0, "sum 3\n" * 3), result
    assert run(program, "abort").status == 6
    result = run(program, "vanish")
    assert result.status == 1 and "PE 1 exited with status 0 without finalizing MPI" in result.err, result
