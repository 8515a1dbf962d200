"""oshrun with hosts. The other hosts are loopback addresses, reached through a stand-in for ssh."""

import os
import shlex
import socket
from pathlib import Path

import pytest

from harness import BUILD_DIR, PREFIX, build, run

OSHRUN = PREFIX / "bin/oshrun"
HOSTS = "127.0.0.2:2,127.0.0.3"
ALLOCATION = {"SLURM_JOB_ID": 7, "SLURM_JOB_CPUS_PER_NODE": "4(x2),2"}

# Like ssh, it starts the command with an environment of its own.
FAKE_SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
mkdir -p "$0.$host"
exec env -i PATH="$PATH" HOME="$HOME" TMPDIR="$0.$host" QUIETUS_TEST_JOB="$QUIETUS_TEST_JOB" REACHED="$host" sh -c "$*"
"""


def install(directory, name, text="#!/bin/sh\n"):
    (directory / name).write_text(text)
    (directory / name).chmod(0o755)
    return directory / name


@pytest.fixture
def remote_shell(tmp_path):
    ssh = install(tmp_path, "remote-shell", FAKE_SSH)
    return {"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": ssh, "HYDRA_IFACE": "lo", "OMPI_MCA_plm_rsh_agent": ssh,
            "OMPI_MCA_plm_rsh_no_tree_spawn": 1, "PRTE_MCA_plm_ssh_agent": ssh, "OMPI_MCA_rtc": "^hwloc"}


def shown(directory, installed, *options, env=None):
    for name in installed:
        install(directory, name)
    result = run(OSHRUN, "--show", *options, "/bin/true", launcher="none", env={"PATH": directory, **(env or {})})
    assert result.status == 0, result
    return [word.removeprefix(f"{directory}/") for word in shlex.split(result.out)]


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
def test_hosts_and_environment_are_carried_over(launcher, remote_shell):
    result = run("sh", "-c", 'echo "$REACHED|$A|$B|$QUIETUS_CONTACT"', pes=3, env={"B": "inherited", **remote_shell},
                 options=["--launcher", launcher, "--host", HOSTS, "-x", "A=one, two"])
    expected = [f"127.0.0.{host}|one, two|inherited|" for host in (2, 2, 3)]
    assert (result.status, sorted(result.out.splitlines())) == (0, expected), result


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
def test_values_are_exchanged_between_hosts(launcher, remote_shell):
    result = run(BUILD_DIR / "manager_probe", pes=3, options=["--launcher", launcher, "-H", HOSTS], env=remote_shell)
    assert result.status == 0 and result.out.count(" of 3\n") == 3, result


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_a_job_from_a_host_file(path, tmp_path, remote_shell):
    (tmp_path / "hosts").write_bytes(b"# two hosts\r\n127.0.0.2 slots=2\r\n\r\n127.0.0.3:1\r\n")
    result = run(build(Path(__file__).with_name("job.c")), pes=3, path=path, env=remote_shell,
                 options=["--hostfile", tmp_path / "hosts"])
    assert (result.status, sorted(result.out.splitlines())) == (0, ["done 0", "done 1", "done 2"]), result


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
@pytest.mark.parametrize("binding", ["core", "none"])
def test_binding_is_carried_over(launcher, binding, remote_shell):
    cpus = os.sched_getaffinity(0)
    if len(cpus) != os.cpu_count() or len(run(OSHRUN, "echo", launcher="none").out) < 2:
        pytest.skip("needs two cores, and all of the machine")
    remote_shell.update(OMPI_MCA_rtc=None, OMP_NUM_THREADS=None)
    result = run("nproc", pes=1, options=["--launcher", launcher, "--bind-to", binding, "-H", "127.0.0.2"],
                 env=remote_shell)
    assert result.status == 0 and (int(result.out) < len(cpus)) == (binding == "core"), result


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
def test_the_shown_command_runs_and_pe_0_gets_the_input(launcher, remote_shell):
    command = [OSHRUN, "--launcher", launcher, "-H", "127.0.0.2", "head", "-n", 1]
    by_hand = ["sh", "-c", run(OSHRUN, "--show", *command[1:], launcher="none", env=remote_shell).out]
    for words in (command, by_hand):
        result = run(*words, launcher="none", env=remote_shell, stdin="typed\n")
        assert (result.status, result.out) == (0, "typed\n"), result


def test_this_host_needs_no_other_launcher(tmp_path):
    result = run(OSHRUN, "--host", f"localhost:2,{socket.gethostname()},127.0.0.1", "/bin/echo", "here",
                 launcher="none", env={"PATH": tmp_path, **ALLOCATION})
    assert (result.status, result.out) == (0, "here\n" * 4), result


@pytest.mark.parametrize("options, env, advice", [(["--host", HOSTS], {}, "Debian: mpich"),
                                                  ([], ALLOCATION, "Debian: slurm-client")])
def test_it_says_what_to_install(tmp_path, options, env, advice):
    result = run("/bin/true", options=options, env={"PATH": tmp_path, **env})
    assert result.status == 127 and advice in result.err and result.err.count("\n") == 1, result


@pytest.mark.parametrize("installed, env, chosen", [
    (["srun", "mpiexec.hydra", "prterun"], ALLOCATION, "srun"),
    (["srun", "mpiexec.hydra", "prterun"], {}, "mpiexec.hydra"),
    (["mpirun", "ompi_info", "prterun"], {}, "mpirun"),
    (["mpirun", "prterun"], {}, "prterun"),
])
def test_the_choice_of_launcher(tmp_path, installed, env, chosen):
    assert shown(tmp_path, installed, "--host", HOSTS, env=env)[0] == chosen


def test_srun_gets_the_options(tmp_path):
    words = shown(tmp_path, ["srun"], "-n", 10, "-x", "UCX_TLS=tcp,self", "--bind-to", "core", env=ALLOCATION)
    assert words[:2] == ["UCX_TLS=tcp,self", "srun"] and "--overcommit" not in words
    assert {"--mpi=pmi2", "--ntasks=10", "--cpu-bind=cores", "--kill-on-bad-exit=1"} <= set(words)
    assert {"--overcommit", "--cpu-bind=none"} <= set(shown(tmp_path, [], "-n", 11, env=ALLOCATION))


def test_a_task_of_srun_stays_on_its_host(tmp_path):
    assert shown(tmp_path, ["srun"], "-n", 2, env={**ALLOCATION, "SLURM_STEP_ID": 0})[:4] == "2 on this host,".split()


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
def test_several_programs_are_carried_over(launcher, remote_shell, tmp_path):
    show = ["sh", "-c", 'echo "$0 $REACHED $A,$B $(pwd)"']
    result = run(OSHRUN, "--launcher", launcher, "-H", HOSTS, "-genv", "A", "a", "-n", 1, *show, "first", ":",
                 "-n", 2, "-x", "B=b", "-wdir", "/usr", *show, "second",
                 launcher="none", env=remote_shell, cwd=tmp_path)
    assert (result.status, sorted(result.out.splitlines())) == (0, [
        f"first 127.0.0.2 a, {tmp_path}", "second 127.0.0.2 a,b /usr", "second 127.0.0.3 a,b /usr"]), result


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
@pytest.mark.parametrize("options, hosts", [(["-ppn", 2], "2233"), (["-n", 3, "--map-by", "node"], "232")])
def test_the_order_of_hosts_and_tags_are_carried_over(launcher, options, hosts, remote_shell):
    result = run(OSHRUN, "--launcher", launcher, "-H", HOSTS, "--tag-output", *options, "printenv", "REACHED",
                 launcher="none", env=remote_shell)
    lines = sorted(result.out.splitlines())
    assert result.status == 0 and "".join(line[-1] for line in lines) == hosts and lines[0][0] == "[", result


@pytest.mark.parametrize("launcher", ["hydra", "mpirun"])
@pytest.mark.parametrize("options", [
    ["-x", "OMP_NUM_THREADS=2"], ["--map-by", "ppr:1:socket:PE=2"], ["--bind-to", "socket"]])
def test_several_cores_are_carried_over(launcher, options, remote_shell):
    if len(os.sched_getaffinity(0)) != os.cpu_count() or len(run(OSHRUN, "echo", launcher="none").out) < 2:
        pytest.skip("needs two cores, and all of the machine")
    remote_shell.update(OMPI_MCA_rtc=None, OMP_NUM_THREADS=None)
    result = run("env", "-u", "OMP_NUM_THREADS", "nproc", pes=1, env=remote_shell,
                 options=["--launcher", launcher, "--report-bindings", *options, "-H", "127.0.0.2"])
    [count] = filter(str.isdigit, result.out.splitlines())
    assert result.status == 0 and int(count) >= 2, result
    assert "bind" in (result.out + result.err).replace("bound", "bind"), result


def test_srun_gets_the_placement(tmp_path):
    env = {**ALLOCATION, "OMP_NUM_THREADS": 2, "SLURM_JOB_NUM_NODES": 3}
    words = shown(tmp_path, ["srun"], "-n", 4, "-ppn", 2, "--bind-to", "numa", "--report-bindings", "--tag-output",
                  "-wdir", "/usr", env=env)
    assert {"--cpus-per-task=2", "--ntasks-per-node=2", "--nodes=2", "--cpu-bind=verbose,ldoms", "--label",
            "--chdir=/usr"} <= set(words)
    assert "--cpus-per-task=2" not in shown(tmp_path, [], "-n", 6, env=env)


def test_each_task_of_srun_picks_its_program(tmp_path):
    words = shown(tmp_path, ["srun"], "-n", 1, "/bin/echo", "$(one) 'a'", ":", "-n", 2, "-x", "B=$b; c",
                  "-wdir", "/usr", "/bin/sh", "-c", 'echo "$B $PWD"', env=ALLOCATION)
    assert "--ntasks=3" in words
    outputs = [run(*words[-3:], launcher="none", env={"SLURM_PROCID": task}).out for task in range(3)]
    assert outputs == ["$(one) 'a'\n", "$b; c /usr\n", "$b; c /usr\n"]
