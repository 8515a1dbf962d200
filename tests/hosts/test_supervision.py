"""A job that oshrun starts on several hosts behaves as one on a single host does."""

import contextlib
import hashlib
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time

import psutil
import pytest

from cluster import FRONT_END, REMOTE_SHELL, execute
from ending_cases import EXITS, HANDLER_EXITS, HERE as ENDINGS, THREAD_EXITS, check_endings
from harness import build, wait_for
from lingering import lingers, wait_until_ready
from test_batch_jobs import DRIVER, IN_A_SCRIPT, assert_done, site, two_never_come
from test_handover import install
from test_hosts import PEER_TIMEOUT, SLOW, cluster, runs, start_on_front_end  # noqa: F401
from test_oshrun import HERE as LAUNCHER_TESTS, OSHRUN, job_program
from test_with_mpi import ORDERS, expected_lines

PES = 3
MPIRUN = {"OMPI_MCA_plm_rsh_agent": REMOTE_SHELL, "OMPI_MCA_plm_rsh_no_tree_spawn": 1, "OMPI_MCA_rtc": "^hwloc",
          "OMPI_MCA_oob_tcp_if_include": "192.0.2.0/24", "OMPI_MCA_btl_tcp_if_include": "192.0.2.0/24",
          "OMPI_MCA_btl": "tcp,self", "OMPI_MCA_pml": "ob1"}
also_mpirun = pytest.mark.parametrize("launcher", ["hydra", pytest.param("mpirun", marks=pytest.mark.no_sanitizer)])


@pytest.fixture(params=["hydra", pytest.param("mpirun", marks=[SLOW, pytest.mark.no_sanitizer])])
def launcher(request):
    return request.param


@pytest.fixture
def start(cluster, launcher):  # noqa: F811
    """PEs 0 and 1 run on host1, and the others on host2."""
    def start_job(*command, options=(), env=None, pes=PES, hosts=None):
        words = [OSHRUN, "--launcher", launcher, "-H", hosts or f"host1:2,host2:{pes - 2}", *options, *command]
        return start_on_front_end(cluster, words, pes, {**MPIRUN, **(env or {})})
    return start_job


@pytest.fixture
def run(start):
    def run_job(*command, **arguments):
        with start(*command, **arguments) as job:
            return job.wait()
    return run_job


def processes(job, name):
    return [psutil.Process(pid) for pid in job.pids() if runs(pid, name)]


def assert_saved(result, status, saves=PES, number=signal.SIGTERM):
    assert (result.status, result.out.count(f"saved after {number:d}\n")) == (status, saves), result
    assert all(line.startswith("oshrun: ") for line in result.err.splitlines()), result


@pytest.mark.parametrize("target", ["oshrun", pytest.param("group", marks=SLOW), "every_process"])
def test_sigterm_leaves_time_to_save_and_arrives_once(start, target):
    with start(site(), "checkpoint-once", 1.2) as job:
        wait_until_ready(job, PES)
        if target == "every_process":  # as a batch system does it, which spares its own daemons
            for process in [*processes(job, "site"), *processes(job, "quietus-job"), *processes(job, "oshrun")]:
                process.terminate()
        else:
            os.kill(-job.process.pid if target == "group" else job.process.pid, signal.SIGTERM)
        assert_saved(job.wait(), 143)


@pytest.mark.parametrize("ending, saves", [
    ("first-fails", 3), ("first-only", 1), pytest.param("all-fail", 3, marks=SLOW)])
def test_the_job_ends_when_the_last_pe_has_saved(start, ending, saves):
    with start(*IN_A_SCRIPT, site(), "save-alone", ending, options=["--grace", "1000s"]) as job:
        wait_until_ready(job, PES)
        job.process.terminate()
        assert_saved(job.wait(), 143, saves)


@pytest.mark.parametrize("ending", ["others-exit", "others-die"])
def test_pes_that_leave_before_oshrun_has_heard_of_sigterm_do_not_cut_the_time_short(start, ending):
    """A batch system signals the PEs itself, and oshrun's word comes over the network."""
    with start(site(), "save-for-all", ending) as job:
        wait_until_ready(job, PES)
        [supervisor] = psutil.Process(job.process.pid).children()
        supervisor.suspend()
        for name in ("quietus-job", "oshrun", "site"):
            for process in processes(job, name):
                process.terminate()
        time.sleep(0.1)
        supervisor.resume()
        assert_saved(job.wait(), 143, 1)


@pytest.mark.parametrize("options, second", [
    (["--grace", "1s"], None), *(pytest.param([], number, marks=SLOW) for number in (signal.SIGTERM, signal.SIGKILL))])
def test_the_time_to_save_ends(start, options, second):
    with start(site(), "checkpoint", 100, options=options) as job:
        wait_until_ready(job, PES)
        job.process.terminate()
        if second:
            job.wait_for_output("a second signal", "err")
            job.process.send_signal(second)
            wait_for(lambda: not job.pids(), 10)
        result = job.wait(10)
    assert_saved(result, 128 + (second or signal.SIGTERM), 0)
    assert ("--grace" in result.err) == bool(options), result


def test_processes_without_a_handler_get_no_time(start):
    with start("sh", "-c", "trap '' TERM; echo up; sleep 100", options=["--grace", "1000s"]) as job:
        job.wait_for_output(r"(up\n){3}")
        job.process.terminate()
        assert job.wait(10).status == 143


def test_sigtstp_stops_the_pes_and_sigusr1_reaches_their_handlers(start):
    with start(*IN_A_SCRIPT, site(), "checkpoint", 0) as job:
        wait_until_ready(job, PES)
        stopping = [*processes(job, "site"), psutil.Process(job.process.pid)]
        assert len(stopping) == PES + 1
        os.killpg(job.process.pid, signal.SIGTSTP)
        wait_for(lambda: all(process.status() == psutil.STATUS_STOPPED for process in stopping))
        os.killpg(job.process.pid, signal.SIGCONT)
        job.process.send_signal(signal.SIGUSR1)
        result = job.wait()
    assert_saved(result, 0, number=signal.SIGUSR1)
    assert result.out.count("done\n") == PES, result


@SLOW
def test_timeout_says_where_every_pe_is(run):
    result = run(job_program(), "straggle", options=["--timeout", 3])
    assert result.status == 124 and "PEs 0-1: in shmem_barrier_all" in result.err, result
    assert "PE 2: outside the library" in result.err, result


@SLOW
def test_timeout_leaves_time_to_save(run):
    assert_saved(run(site(), "checkpoint", 1, options=["--timeout", 3]), 124)


@also_mpirun
def test_programs_run_in_turn_and_from_a_driver_that_closes_descriptors(run):
    result = run("sh", "-ec", '"$0"; "$@" "$0"; "$@" "$0"; "$0"', site(), *DRIVER)
    assert (result.status, result.out, result.err) == (0, "done\n" * PES * 4, ""), result


def test_the_timeout_in_init_names_the_missing_pes(run):
    result = run(*two_never_come(100), pes=4, env={"SHMEM_TIMEOUT": 1.5})
    [line] = [line for line in result.err.splitlines() if line.startswith("quietus: ")]
    assert result.status == 124 and line.endswith("in shmem_init, waiting for PEs 2-3"), result


@pytest.mark.parametrize("mode, status, message", [
    ("vanish", 1, "PE 2 exited with status 0 without finalizing"),
    ("exit3", 3, "PE 2 exited with status 3 without finalizing"),
    ("killed", 137, "PE 2 was killed by signal 9 (Killed)"),
    ("global_exit7", 7, "PE 2 called shmem_global_exit with status 7"),
    ("global_exit0", 0, ""),
    ("return1", 1, "PE 2 exited with status 1"),
    ("again", 1, "PE 2 has finalized and exited, while other PEs go on and wait for it"),
])
def test_a_pe_that_leaves_early_is_named(run, mode, status, message):
    result = run(job_program(), mode)
    lines = [line for line in result.err.splitlines() if "lost PE 2" not in line]  # a peer may notice first
    expected = [f"oshrun: {message}"] if message else []
    assert result.status == status and (lines == expected or (mode == "vanish" and result.err and not lines)), result


def test_a_pe_that_never_starts_is_an_error(run):
    result = run("sh", "-c", '[ "${PMI_RANK:-$PMIX_RANK}" = 2 ] || exec "$0"', job_program())
    assert result.status == 1 and "PE 2 exited without calling shmem_init" in result.err, result


def test_a_program_that_cannot_run_gets_one_message(run, tmp_path):
    result = run(install(tmp_path, "program", "#!/absent\n"))
    assert result.status == 126 and "interpreter" in result.err and result.err.count("\n") == 1, result


def hosts_for_mpi(launcher):
    """Over TCP, MPICH 4.0 itself now and then hangs in MPI_Finalize."""
    return f"host1:{PES}" if launcher == "hydra" else None


@pytest.mark.no_sanitizer
def test_mpi_programs(run, launcher, tmp_path):
    program = tmp_path / "mpi_sum"
    compiler = "mpicc.mpich" if launcher == "hydra" else "mpicc.openmpi"
    subprocess.run([compiler, LAUNCHER_TESTS / "mpi_sum.c", "-o", program], check=True, timeout=120)
    result = run(program, hosts=hosts_for_mpi(launcher))
    assert (result.status, result.out) == (0, "sum 3\n" * PES), result
    assert run(program, "abort").status == 6
    assert run(program, "vanish").status == 1


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("order", [ORDERS[0], *(pytest.param(order, marks=SLOW) for order in ORDERS[1:])], ids="-".join)
def test_programs_with_both_libraries(run, launcher, order):
    package = "mpich" if launcher == "hydra" else "ompi-c"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True).split()
    result = run(build(ENDINGS / "with_mpi.c", "-lquietus", *flags), *order, hosts=hosts_for_mpi(launcher))
    assert (result.status, sorted(result.out.splitlines()), result.err) == (0, expected_lines(order), ""), result


def test_ctrl_c_ends_the_job(start):
    with start(lingers(), "transfer") as job:
        wait_until_ready(job, PES)
        os.killpg(job.process.pid, signal.SIGINT)
        result = job.wait(10)
    assert result.status == 130 and result.err.startswith("oshrun: ending the job on signal 2"), result


@SLOW
def test_a_reader_that_leaves_ends_the_job_and_a_slow_one_loses_nothing(cluster):  # noqa: F811
    """The second waits longer than oshrun does for a launcher that is stuck."""
    for script, lines in [("yes | head -n 1", 1), ("seq 10000 | (sleep 35; cat)", PES * 10000)]:
        command = ["sh", "-c", f'"$0" -H host1:2,host2 {script}', OSHRUN]
        with start_on_front_end(cluster, command, PES) as job:
            result = job.wait(60)
        assert result.out.count("\n") == lines and "may be lost" not in result.err, result


@SLOW
@pytest.mark.parametrize("launcher", ["hydra"])  # mpirun does not wait for its remote shells
def test_a_launcher_that_outlives_the_pes_is_ended(start, cluster, tmp_path):  # noqa: F811
    with start("true", env=through_own_link(cluster, tmp_path)) as job:
        result = job.wait(60)
    assert result.status == 1 and "did not end with the PEs" in result.err, result


@pytest.mark.parametrize("launcher", ["hydra"])  # mpirun cuts them itself
def test_lines_stay_whole(run):
    result = run(site(), "lines")
    assert result.status == 0 and sorted(result.out.splitlines()) == sorted(
        [*(f"line {line} of PE {pe}" for pe in range(PES) for line in range(500)), *["done"] * PES]), result


@pytest.mark.parametrize("source", ['<"$1"', pytest.param('< <(cat "$1")', marks=SLOW)], ids=["file", "pipe"])
def test_pe_0_gets_all_of_a_large_input_and_the_others_none(cluster, launcher, source, tmp_path):  # noqa: F811
    data = random.Random(1).randbytes(5 << 20)
    (tmp_path / "input").write_bytes(data)
    script = f'"$0" --launcher {launcher} -H host1:2,host2 sha256sum /dev/stdin {source}'
    with start_on_front_end(cluster, ["bash", "-c", script, OSHRUN, tmp_path / "input"], PES, MPIRUN) as job:
        result = job.wait()
    expected = sorted(f"{hashlib.sha256(part).hexdigest()}  /dev/stdin" for part in (data, b"", b""))
    assert (result.status, sorted(result.out.splitlines())) == (0, expected), result


def test_input_that_nobody_reads_does_not_hold_up_the_end(cluster):  # noqa: F811
    with start_on_front_end(cluster, ["sh", "-c", 'yes | "$0" -H host1:2,host2 "$1"', OSHRUN, site()], PES) as job:
        assert_done(job.wait(), PES)


@pytest.mark.parametrize("hosts", ["host1:2,mistyped", "mistyped:3"])
def test_a_host_that_cannot_be_reached_is_an_error(cluster, hosts):  # noqa: F811
    with start_on_front_end(cluster, [OSHRUN, "-H", hosts, site()], PES) as job:
        result = job.wait()
    assert result.status != 0 and "its remote shell has failed" in result.err, result


@SLOW
@pytest.mark.parametrize("launcher", ["hydra"])  # mpirun says so itself
def test_a_host_without_oshrun_is_an_error(run, cluster):  # noqa: F811
    execute([*cluster.on_host("host2"), "mount", "-t", "tmpfs", "tmpfs", str(OSHRUN.resolve().parent)])
    result = run(site())
    assert result.status != 0 and "oshrun must have the same path there" in result.err, result


@pytest.mark.parametrize("cases", [pytest.param(cases, id=cases[0].source, marks=SLOW)
                                   for cases in (EXITS, THREAD_EXITS, HANDLER_EXITS)])
def test_endings(run, cases, tmp_path):
    program = build(ENDINGS / cases[0].source)
    check_endings(cases, 4, lambda case: run(program, case.name, pes=4, env={"TMPDIR": tempfile.mkdtemp(dir=tmp_path)}))


def test_localhost_may_be_one_of_the_hosts(cluster):  # noqa: F811
    with start_on_front_end(cluster, [OSHRUN, "-H", "localhost:2,host2", "echo", "done"], PES) as job:
        assert_done(job.wait(), PES)


@pytest.mark.parametrize("launcher", ["hydra"])
def test_a_firewall_need_only_open_the_launchers_ports(run, cluster):  # noqa: F811
    """Other ports are refused. Jobs that follow each other use the same two."""
    for host in cluster.names:
        execute([*cluster.on_host(host), "ip", "rule", "add", "to", FRONT_END, "dport", "5002-65534", "prohibit"])
    for _ in range(3):
        assert_done(run("echo", "done", env={"MPIEXEC_PORT_RANGE": "5000:5001"}), PES)
    result = run("echo", "done", env={"MPIEXEC_PORT_RANGE": "5001:5001"})
    assert result.status != 0 and "cannot reach oshrun at port" in result.err and not result.out, result


def reached_through(shell):
    return {"HYDRA_LAUNCHER_EXEC": shell, "OMPI_MCA_plm_rsh_agent": shell}


def through_own_link(cluster, tmp_path):  # noqa: F811
    """The hosts use eth1 among themselves. Like ssh over a cut link, the remote shell never returns."""
    cluster.add_second_network()
    shell = install(tmp_path, "ssh", f'#!/bin/sh\n"{REMOTE_SHELL}" "$@"\nexec sleep 600\n')
    return {"UCX_NET_DEVICES": "eth1", "SHMEM_PEER_TIMEOUT": PEER_TIMEOUT, **reached_through(shell)}


def test_a_cut_in_the_launchers_own_link_ends_the_job(start, cluster, tmp_path):  # noqa: F811
    with start(lingers(), "collective", env=through_own_link(cluster, tmp_path)) as job:
        wait_until_ready(job, PES)
        cluster.cut_link("host2")
        status = job.status_within(PEER_TIMEOUT + 6)
        assert status == 1 and "oshrun: lost PE 2 on host2: the host does not answer" in job.err, job.err
        wait_for(lambda: not processes(job, "lingers") and not processes(job, "quietus-job"), 10)


@SLOW
def test_the_timeout_ends_a_launcher_that_never_reaches_a_host(run, tmp_path):
    shell = install(tmp_path, "ssh", "#!/bin/sh\nexec sleep 600\n")
    result = run("true", options=["--timeout", 0.3], env=reached_through(shell))
    assert result.status == 124 and "PEs 0-2: before shmem_init" in result.err, result


def test_a_killed_launcher_ends_the_job(start):
    with start(lingers(), "collective") as job:
        wait_until_ready(job, PES)
        [supervisor] = psutil.Process(job.process.pid).children()
        supervisor.children()[0].kill()
        assert job.status_within(10) not in (0, None), job.err
        wait_for(lambda: not processes(job, "lingers"), 5)


CALLER = """
import socket, sys
for request in (b"hello " + b"0" * 32 + b" 0 3 30 host3\\nheard abort 9\\n", b"input " + b"0" * 32 + b"\\n"):
    with socket.create_connection((sys.argv[1], int(sys.argv[2])), 10) as call:
        call.sendall(request)
        print(call.makefile().read().count("\\n"))
"""


def test_only_the_jobs_agents_are_admitted(launcher, cluster, tmp_path):  # noqa: F811
    """The launcher is held up, so that host3 calls first. It gets the greeting, and then oshrun hangs up."""
    go = tmp_path / "go"
    script = f'#!/bin/sh\nuntil [ -e "{go}" ]; do sleep 0.05; done\nexec "{REMOTE_SHELL}" "$@"\n'
    shell = install(tmp_path, "ssh", script)
    with_input = ["sh", "-c", 'exec "$@" <"$0"', shell, OSHRUN, "--launcher", launcher, "-H", "host1:2,host2"]
    with start_on_front_end(cluster, [*with_input, site(), "checkpoint", 0], PES,
                            {**MPIRUN, **reached_through(shell)}) as job:
        def ports():
            sockets = subprocess.check_output([*cluster.on_front_end(), "ss", "-Hltnp"], text=True)
            return re.findall(r':(\d+) .*"quietus-job"', sockets)

        [port] = wait_for(ports)
        answer = subprocess.run([*cluster.on_host("host3"), sys.executable, "-c", CALLER, FRONT_END, port],
                                capture_output=True, text=True, timeout=30)
        assert answer.stdout == "1\n1\n", answer
        go.touch()
        wait_until_ready(job, PES)
        wait_for(lambda: port not in ports())
        job.process.send_signal(signal.SIGUSR1)
        assert job.wait().status == 0


@pytest.mark.parametrize("launcher, rank", [("hydra", "PMI_RANK"), ("mpirun", "PMIX_RANK")])  # all that prterun sets
def test_an_agent_tells_its_secret_only_to_its_own_oshrun(launcher, rank):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        contact = f"{'a' * 32},{'b' * 32},{launcher},{server.getsockname()[1]},6,0"
        env = {"QUIETUS_CONTACT": contact, rank: "5"}
        with subprocess.Popen([OSHRUN, "--agent", "/bin/echo", "started"], env=env,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as agent:
            with contextlib.closing(server.accept()[0]) as call:
                call.settimeout(30)
                call.sendall(b"c" * 32 + b"\n")
                assert call.recv(100) == b""
            out, err = agent.communicate(timeout=30)
    assert (agent.returncode, out, err.count("\n")) == (1, "", 1), err
    assert err.startswith("oshrun: PE 5 on ") and "cannot reach oshrun at port" in err, err
