"""What batch systems, job scripts and large programs ask of a job."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness import build, run, start, wait_for
from lingering import wait_until_ready
from test_handover import ALLOCATION, install, remote_shell, shown  # noqa: F401
from test_oshrun import HERE, OSHRUN, both_paths, job_program

DRIVER = [sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:]).returncode)"]
IN_A_SCRIPT = ["sh", "-c", '"$@"; exit', "sh"]


def site(*flags):
    return build(HERE / "site.c", "-D_GNU_SOURCE", *flags, "-pthread", "-lm")


def assert_done(result, pes=2):
    assert (result.status, result.out, result.err) == (0, "done\n" * pes, ""), result


@pytest.mark.parametrize("path, wrapper, whole_group", [
    ("direct", [], False), ("tcp", IN_A_SCRIPT, True)])
def test_a_program_that_handles_sigterm_gets_time_to_save(path, wrapper, whole_group):
    with start(*wrapper, site(), "checkpoint", 2.2, path=path) as job:
        wait_until_ready(job, 2)
        os.kill(-job.process.pid if whole_group else job.process.pid, signal.SIGTERM)
        result = job.wait()
    assert (result.status, result.out.count("saved after 15\n"), result.out.count("done")) == (143, 2, 2), result


def send_sigterm(job, target):
    """`by_name` is what pkill -f oshrun does, and `twice` what timeout(1) does."""
    if target in ("oshrun", "twice"):
        job.process.terminate()
    if target in ("group", "twice"):
        os.killpg(job.process.pid, signal.SIGTERM)
    if target == "by_name":
        for process in [process for process in map(psutil.Process, job.pids()) if str(OSHRUN) in process.cmdline()]:
            process.terminate()


@pytest.mark.parametrize("case, path, target", [
    ("checkpoint-once", "direct", "by_name"), ("checkpoint-ignore", "tcp", "oshrun"),
    ("checkpoint-once", "direct", "group"), ("checkpoint-once", "tcp", "twice")])
def test_a_handler_that_is_gone_after_its_first_use_gets_time_too(case, path, target):
    with start(site(), case, 1, path=path) as job:
        wait_until_ready(job, 2)
        send_sigterm(job, target)
        result = job.wait()
    assert (result.status, result.out.count("saved after 15\n")) == (143, 2), result


@both_paths
@pytest.mark.parametrize("seconds, saves", [(0.7, 2), pytest.param(100, 0, marks=pytest.mark.slow)])
def test_the_timeout_leaves_the_time_to_save(path, seconds, saves):
    result = run(site(), "checkpoint", seconds, path=path, options=["--timeout", 1.5, "--grace", 5])
    assert (result.status, result.out.count("saved after 15\n")) == (124, saves), result


@both_paths
@pytest.mark.parametrize("ending, saves", [("all-fail", 2), ("first-fails", 2), ("first-only", 1)])
@pytest.mark.parametrize("wrapper", [[], IN_A_SCRIPT], ids=["alone", "in_a_script"])
def test_the_job_ends_when_the_last_pe_has_saved_however_the_others_left(path, ending, saves, wrapper):
    with start(*wrapper, site(), "save-alone", ending, path=path, options=["--grace", "1000s"]) as job:
        wait_until_ready(job, 2)
        job.process.terminate()
        result = job.wait()
    assert (result.status, result.out.count("saved after 15\n")) == (143, saves), result


@pytest.mark.parametrize("path", [pytest.param("direct", marks=pytest.mark.slow), "tcp",
                                  pytest.param("native-tcp", marks=pytest.mark.slow)])
def test_transfers_to_pes_that_sigterm_has_ended_do_not_cut_the_time_short(path):
    with start(site(), "save-for-all", "others-die", path=path) as job:
        wait_until_ready(job, 2)
        job.process.terminate()
        result = job.wait()
    assert (result.status, result.out.splitlines()[2:]) == (143, ["saved after 15"]), result
    assert "quietus:" not in result.err, result


@pytest.mark.parametrize("options, second", [(["--grace", "1s"], None), (["--grace", 0], None), ([], signal.SIGTERM),
                                             ([], signal.SIGKILL)])
def test_the_time_to_save_ends(options, second):
    with start(site(), "checkpoint", 100, options=options) as job:
        wait_until_ready(job, 2)
        job.process.terminate()
        if second:
            job.wait_for_output("a second signal", "err")
            job.process.send_signal(second)
        result = job.wait(10)
    assert result.status == 128 + (second or signal.SIGTERM) and "saved" not in result.out, result
    assert ("--grace" in result.err) == (options == ["--grace", "1s"]), result


@both_paths
def test_a_killed_program_ends_the_job_although_its_script_goes_on(path):
    result = run("sh", "-c", '"$0" killed; [ $? != 137 ] || exec sleep 600', job_program(), path=path)
    assert result.status == 1 and "lost PE 1: " in result.err, result


def test_sigusr1_reaches_only_the_processes_that_handle_it():
    with start(*IN_A_SCRIPT, site(), "checkpoint", 0) as job:
        wait_until_ready(job, 2)
        job.process.send_signal(signal.SIGUSR1)
        result = job.wait()
    assert (result.status, result.out.count("saved after 10\n")) == (0, 2), result


@both_paths
def test_sigtstp_stops_the_whole_job(path):
    with start(site(), "checkpoint", 0, path=path) as job:
        processes = [psutil.Process(pid) for pid in [*wait_until_ready(job, 2), job.process.pid]]
        job.process.send_signal(signal.SIGTSTP)
        wait_for(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))
        job.process.send_signal(signal.SIGCONT)
        job.process.send_signal(signal.SIGUSR1)
        assert job.wait().status == 0


BATCH_SYSTEMS = {
    "PBS_NODEFILE": "127.0.0.2\n127.0.0.2\n127.0.0.3\n",
    "LSB_DJOB_HOSTFILE": "127.0.0.2\r\n127.0.0.2\r\n127.0.0.3\r\n",
    "LSB_MCPU_HOSTS": "127.0.0.2 2 127.0.0.3 1 ",
    "PE_HOSTFILE": "127.0.0.2 2 all.q@127.0.0.2 UNDEFINED\n127.0.0.3 1 all.q@127.0.0.3 0,1:0,2\n",
}


def batch_job(name, text, directory):
    (directory / "hosts").write_text(text)
    return {name: directory / "hosts" if name.endswith("FILE") else text}


@pytest.mark.parametrize("name", BATCH_SYSTEMS)
def test_the_hosts_and_slots_of_a_batch_job_are_used(name, tmp_path, remote_shell):  # noqa: F811
    env = {**batch_job(name, BATCH_SYSTEMS[name], tmp_path), **remote_shell}
    result = run(OSHRUN, "printenv", "REACHED", launcher="none", env=env)
    assert (result.status, sorted(result.out.split())) == (0, ["127.0.0.2", "127.0.0.2", "127.0.0.3"]), result
    for options, placed in ((["--launcher", "local"], {}), (["-H", "localhost"], {}), ([], {"PMI_RANK": 0})):
        assert shown(tmp_path, [], "-n", 5, *options, env={**env, **placed})[:4] == "5 on this host,".split()


def test_a_batch_job_on_one_host_needs_no_other_launcher(tmp_path):
    env = batch_job("PBS_NODEFILE", "node7.cluster\n" * 3, tmp_path)
    assert shown(tmp_path, [], env=env)[:4] == "3 on this host,".split()


@pytest.mark.parametrize("name, text", [
    ("PBS_NODEFILE", ""), ("LSB_MCPU_HOSTS", "a 2 b"), ("PE_HOSTFILE", "a many q")])
def test_a_damaged_list_of_hosts_is_named(name, text, tmp_path):
    result = run("true", env=batch_job(name, text, tmp_path))
    assert result.status == 2 and result.err.startswith(f"oshrun: {name}") and result.err.count("\n") == 1, result


@pytest.mark.parametrize("options, env, tasks", [
    ([], {}, 10), (["-ppn", 1], {"SLURM_NTASKS": 4}, 3), ([], {"SLURM_NTASKS": 4}, 4), (["-c", 2], {}, 5)])
def test_in_slurm_there_is_a_pe_for_each_slot(tmp_path, options, env, tasks):
    env = {**ALLOCATION, "SLURM_JOB_NUM_NODES": 3, "SLURM_TASKS_PER_NODE": "4(x2),2", "OMP_NUM_THREADS": None, **env}
    assert f"--ntasks={tasks}" in shown(tmp_path, ["srun"], *options, env=env)


@pytest.mark.parametrize("default, chosen, used", [
    ("pmix_v4", None, "pmix_v4"), ("none", None, "pmi2"), ("pmix", "pmi2", "pmi2"), ("none", "pmix", "pmix")])
def test_the_sites_choice_of_pmi_is_respected(tmp_path, default, chosen, used):
    install(tmp_path, "scontrol", f"#!/bin/sh\necho 'MinJobAge    = 300 sec'; echo 'MpiDefault    = {default}'\n")
    assert f"--mpi={used}" in shown(tmp_path, ["srun"], env={**ALLOCATION, "SLURM_MPI_TYPE": chosen})


def two_never_come(seconds):
    return ["sh", "-c", f'[ "${{PMI_RANK:-$PMIX_RANK}}" -lt 2 ] || sleep {seconds}; exec "$0"', job_program()]


@pytest.mark.parametrize("launcher, missing", [("oshrun", "PEs 2-3\n"), ("hydra", "PEs that have not called it")])
def test_the_timeout_covers_init(launcher, missing):
    result = run(*two_never_come(100), pes=4, launcher=launcher, env={"SHMEM_TIMEOUT": 1.5})
    assert result.status == 124 and f"TIMEOUT of 1.5 s: in shmem_init, waiting for {missing}" in result.err, result


@pytest.mark.slow
def test_a_standstill_in_init_is_reported_once_and_the_job_goes_on():
    result = run(*two_never_come(12), pes=4)
    [line] = result.err.splitlines()
    assert result.status == 0 and line.endswith("standstill: shmem_init has been waiting for 10 s, for PEs 2-3"), result


@both_paths
def test_programs_run_in_turn_from_a_driver_that_closes_descriptors(path):
    result = run("sh", "-ec", '"$0"; "$@" "$0"; "$@" "$0"; "$0"', site(), *DRIVER, path=path)
    assert_done(result, 2 * 4)


def test_a_failure_below_a_driver_ends_the_job():
    assert run(*DRIVER, job_program(), "exit3", pes=3).status == 3


@pytest.mark.parametrize("launcher, options", [
    ("oshrun", []), ("hydra", []), ("hydra", ["-pmi-port"]),
    pytest.param("mpirun", [], marks=pytest.mark.no_sanitizer)])
def test_a_child_of_a_pe_is_refused(launcher, options):
    result = run(site(), "child", job_program(), launcher=launcher, options=options)
    assert (result.status, sorted(result.out.splitlines())) == (0, ["child 1", "done", "done"]), result
    assert "start the program with oshrun" in result.err, result


@pytest.mark.parametrize("launcher, driver", [
    ("oshrun", []), ("oshrun", DRIVER), ("hydra", []), pytest.param("mpirun", [], marks=pytest.mark.no_sanitizer)])
def test_a_child_that_is_started_before_init_is_refused_too(launcher, driver):
    with_rank = ["sh", "-c", 'EARLY_RANK=${PMI_RANK:-$PMIX_RANK} exec "$@"', "sh"]
    result = run(*with_rank, *driver, site(), "early-child", job_program(), launcher=launcher)
    assert (result.status, sorted(result.out.splitlines())) == (0, ["child 1", "done", "done"]), result
    assert "started by a PE of a running job" in result.err and result.err.count("\n") == 1, result


def test_a_child_of_the_only_pe_runs_alone():
    result = run(site(), "early-child", job_program(), pes=1, env={"EARLY_RANK": 0})
    assert (result.status, result.out, result.err) == (0, "done 0\nchild 0\ndone\n", ""), result


def test_a_driver_may_be_linked_with_the_library():
    assert_done(run(build(HERE / "driver.c"), site()))


@pytest.mark.no_sanitizer
def test_a_pe_can_start_a_job_of_its_own():
    result = run(site(), "child", f"'{OSHRUN}' -n 2 '{site()}'", launcher="mpirun")
    assert sorted(result.out.splitlines()) == ["child 0", *["done"] * 4], result


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("launcher, path", [("oshrun", "direct"), ("oshrun", "tcp"), ("mpirun", "tcp")])
def test_threads_have_a_stack_beside_much_thread_local_data(launcher, path):
    program = site("-DTHREAD_DATA=(16<<20)")
    assert_done(run("sh", "-c", 'ulimit -s 8192 && exec "$0"', program, launcher=launcher, path=path))


@pytest.mark.parametrize("path", ["tcp", "native-tcp", "native-sm"])
@pytest.mark.parametrize("case", ["traps", "flags"])
def test_ucx_leaves_the_floating_point_state_alone(case, path):
    assert_done(run(site(), case, pes=3, path=path, env={"UCX_PROTO_ENABLE": "y"}), 3)


@pytest.mark.no_sanitizer
def test_a_wait_that_mpi_could_end_is_no_deadlock():
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "mpich"], text=True).split()
    result = run(build(HERE / "mpi_wait.c", "-lquietus", *flags), env={"SHMEM_TIMEOUT": 4})
    assert result.status == 124 and "deadlock" not in result.err, result


def test_the_sites_ucx_conf_comes_before_our_defaults(tmp_path):
    """On one machine the default is shared memory."""
    (tmp_path / "ucx.conf").write_text("UCX_TLS=tcp,self\n")
    result = run(OSHRUN.with_name("oshcheck"), "--seconds", 0.1,
                 env={"SHMEM_DIRECT": "off", "UCX_CONFIG_DIR": tmp_path})
    assert result.status == 0 and "tcp/lo" in result.out, result
