"""Jobs that programs form with shmemx_init_group and shmemx_init_comm."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from ending_cases import ALL_CASES, HERE as ENDINGS, check_endings, check_together, is_failure, named, run_apart
from harness import PREFIX, ROOT, Job, build, environment, run, start, wait_for
from test_hosts import make_cluster, start_on_front_end

HERE = Path(__file__).resolve().parent
BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])
OPEN_MPI_5 = os.environ.get("QUIETUS_OPEN_MPI_5")  # its prefix


@pytest.fixture
def cluster():
    with contextlib.closing(make_cluster(3)) as made:
        yield made


def start_group(processes, *command, path="direct", env=None):
    return contextlib.closing(
        Job([HERE / "side-by-side", processes, *command], environment(processes, path, env), None, None))


def run_group(processes, *command, **keywords):
    with start_group(processes, *command, **keywords) as job:
        return job.wait()


def on_hosts(cluster, hosts):
    places = {f"ON_HOST_{process}": " ".join(cluster.on_host(f"host{host}")) for process, host in enumerate(hosts)}
    return {"UCX_NET_DEVICES": "eth0", **places}


def statuses(result):
    return [int(word) for word in result.err.splitlines()[-1].split()[1:]]


def messages(result):
    return re.findall(r"^quietus: .*", result.err, re.M)


def assert_all_done(result, processes):
    assert (result.out, result.err) == ("done\n" * processes, f"statuses{' 0' * processes}\n"), result


@pytest.mark.sanitize
@pytest.mark.threads
@BOTH_PATHS
def test_groups_run_side_by_side_and_in_turn_and_leave_nothing(path):
    assert_all_done(run_group(4, build(HERE / "groups.c"), "regroup", path=path), 4)


@pytest.mark.no_sanitizer
@BOTH_PATHS
def test_the_race_checker_follows_a_process_from_group_to_group(path):
    program = build(HERE / "groups.c", "-fsanitize=shmem")
    assert_all_done(run_group(4, program, "regroup", path=path), 4)
    result = run_group(4, program, "race", path=path)
    assert result.status == 66 and statuses(result)[1::2] == [0, 0] and result.err.count("contested") == 1, result


def test_a_static_program_forms_groups():
    assert_all_done(run_group(4, build(HERE / "groups.c", "-static"), "regroup"), 4)


def test_groups_change_their_hosts(cluster):
    hosts = [1, 2, 3, 1, 2, 2]
    assert_all_done(run_group(6, build(HERE / "groups.c"), "regroup", env=on_hosts(cluster, hosts)), 6)


@BOTH_PATHS
@pytest.mark.parametrize("launcher", ["oshrun", "hydra", "mpirun"])
def test_a_group_between_the_launchers_jobs(launcher, path, tmp_path):
    result = run_apart(build(HERE / "groups.c"), "between_jobs", pes=3, launcher=launcher, path=path,
                       env={"GROUP_DIRECTORY": tmp_path})
    assert (result.status, result.out, result.err) == (0, "done\n" * 3, ""), result


def check_group_endings(cases, **keywords):
    programs = {source: build(ENDINGS / source, HERE / "as_group.c") for source in {case.source for case in cases}}

    def run_case(case):
        result = run_group(4, programs[case.source], case.name, **keywords)
        if case.name in ("exit3_in_barrier", "global_exit7"):
            assert statuses(result) == [case.status] * 4, result
        return result

    check_endings(cases, 4, run_case)


COMMON_ENDINGS = named("forgot_finalize", "legacy_late_reader", "unflushed_contexts",
                       "forked_child_exits", "exit3_in_barrier", "global_exit0", "global_exit7", "global_exit_busy",
                       "killed_holding_lock", "aborted", "vanishes", "leaves_before_flag", "bad_pe")


@BOTH_PATHS
def test_common_endings(path):
    check_group_endings(COMMON_ENDINGS, path=path)


def test_common_endings_on_several_hosts(cluster):
    check_group_endings(COMMON_ENDINGS, env=on_hosts(cluster, [1, 2, 3, 1]))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["direct", "tcp", "hosts"])
def test_every_ending(way, cluster):
    # The meeting that start_pes adds to the exit handlers is not a group's.
    cases = [case for case in ALL_CASES if case.name not in ("legacy_inflight", "legacy_early_object")]
    check_group_endings(cases, **({"env": on_hosts(cluster, [1, 2, 3, 1])} if way == "hosts" else {"path": way}))


@BOTH_PATHS
def test_a_death_ends_its_own_group_only_and_loses_no_output(path):
    result = run_group(6, build(HERE / "groups.c"), "one_group_dies", path=path)
    assert statuses(result) == [1, 0, 137, 0, 1, 0], result
    assert sorted(result.out.split()) == ["before"] * 2 + ["done"] * 3, result
    assert [line.split(": ", 2)[2] for line in messages(result)] == [
        "lost PE 1: its process has ended without finalizing"], result


def test_a_death_inside_the_tree_ends_all_its_branches():
    with start_group(12, build(HERE / "groups.c"), "linger") as job:
        for process in range(12):
            job.wait_for_output(f"^ready {process} ")
        os.kill(int(job.wait_for_output(r"^ready 10 (\d+)")[1]), signal.SIGKILL)  # PE 1, the parent of PEs 9 to 11
        result = job.wait()
    assert statuses(result) == [1] * 10 + [137, 1] and len(messages(result)) == 1, result


def test_a_stopped_member_does_not_cost_those_below_it_their_output():
    with start_group(12, build(HERE / "groups.c"), "linger") as job:
        members = [psutil.Process(int(job.wait_for_output(rf"^ready {11 - pe} (\d+)")[1])) for pe in range(12)]
        wait_for(lambda: all(member.status() == psutil.STATUS_SLEEPING for member in members))
        members[1].suspend()
        members[2].kill()
        wait_for(lambda: not any(member.is_running() and member.status() != psutil.STATUS_ZOMBIE
                                 for member in members[9:]))
        members[1].resume()
        result = job.wait()
    assert result.out.count("buffered") == 11 and statuses(result).count(1) == 11, result


def under_oshrun(case, path, directory, options=()):
    script = 'PROCESS=$PMI_RANK PROCESSES=$PMI_SIZE exec "$0" "$1"'
    return start("sh", "-c", script, build(HERE / "groups.c"), case, pes=4, path=path, options=options,
                 env={"GROUP_DIRECTORY": directory})


@BOTH_PATHS
def test_a_global_exit_under_oshrun_spares_the_other_group(path, tmp_path):
    with under_oshrun("one_group_exits", path, tmp_path) as job:
        result = job.wait()
    assert (result.status, result.out, result.err) == (0, "done\n" * 2, ""), result


@BOTH_PATHS
def test_oshrun_finds_the_members_and_gives_them_time_to_save(path, tmp_path):
    with under_oshrun("save", path, tmp_path, ["--grace", "1000s"]) as job:
        for process in range(4):
            job.wait_for_output(f"^ready {process} ")
        job.process.send_signal(signal.SIGUSR1)
        job.wait_for_output("PE.*: outside the library", "err")
        job.process.terminate()
        result = job.wait()
    assert (result.status, result.out.count("saved\n"), messages(result)) == (143, 3, []), result


def test_a_cut_link_ends_both_sides(cluster):
    env = {**on_hosts(cluster, [1, 2, 3, 1]), "SHMEM_PEER_TIMEOUT": 4}
    with start_group(4, build(HERE / "groups.c"), "linger", env=env) as job:
        for process in range(4):
            job.wait_for_output(f"^ready {process} ")
        cluster.cut_link("host2")
        result = job.wait()
    assert statuses(result) == [1] * 4 and "the link to its host is cut" in result.err, result


def test_a_member_that_cannot_be_reached_ends_all(cluster):
    cluster.cut_link("host2")
    result = run_group(3, build(HERE / "groups.c"), "right", env=on_hosts(cluster, [1, 2, 3]))
    assert statuses(result) == [1] * 3, result
    assert messages(result) == ["quietus: PE 1: shmemx_init_group: cannot connect to PE 0 over TCP: No route to host"]


MISTAKES = {
    "same_pe": "PE 0: shmemx_init_group: pe is 0, but allgather has this process in place 2",
    "pe_out_of_range": "PE 70: shmemx_init_group: pe is 70, but allgather has this process in place 2",
    "bad_level": "PE 2: shmemx_init_group: 70 is not a thread level",
    "dies_in_init": "PE 0: lost PE 2: its process has ended",
    "no_members": "shmemx_init_group: npes is 0",
    "null": "shmemx_init_group: allgather is NULL",
    "fails": "shmemx_init_group: allgather returned 5",
    "gives_nothing": "shmemx_init_group: allgather gave no data for PE 0 of 3",
    "twice": "shmemx_init_group: this process is a PE of a running job",
}


@BOTH_PATHS
def test_mistakes_end_every_member_with_a_message(path):
    program = build(HERE / "groups.c")

    def check(name):
        result = run_group(3, program, name, path=path)
        right = (result.out == "" and all(is_failure(status) for status in statuses(result)[:2])
                 and messages(result) and all(MISTAKES[name] in line for line in messages(result)))
        return "" if right else f"{name}: {result!r}"

    check_together(check, list(MISTAKES))


def test_the_time_limit_covers_the_programs_allgather():
    result = run_group(3, build(HERE / "groups.c"), "absent", env={"SHMEM_TIMEOUT": 0.5})
    assert statuses(result) == [124, 124, 0] and "SHMEM_TIMEOUT of 0.5 s: in shmemx_init_group" in result.err, result


def calls_of(routine, pe):
    return sum(entry["calls"] for entry in pe["routines"] if entry["name"] == routine)


@BOTH_PATHS
def test_each_group_has_its_own_trace_and_profile(path, tmp_path):
    env = {"SHMEM_TRACE": tmp_path / "calls", "SHMEM_PROFILE": tmp_path / "run.html"}
    assert_all_done(run_group(3, build(HERE / "groups.c"), "regroup", path=path, env=env), 3)
    sizes = []
    for data in tmp_path.glob("run-*.json"):
        tag = data.stem.removeprefix("run-")
        pes = json.loads(data.read_text())["pes"]
        sizes.append(len(pes))
        assert [(pe["pe"], calls_of("shmem_set_lock", pe)) for pe in pes] == [(pe, 1) for pe in range(len(pes))]
        traces = [trace.read_text() for trace in tmp_path.glob(f"calls-{tag}.*")]
        assert len(traces) == sizes[-1] and data.with_suffix(".html").exists()
        assert all(text.startswith("# quietus-trace") and text.splitlines()[1].endswith(" shmemx_init_group")
                   and text.endswith(" shmem_finalize\n") for text in traces)
    assert sorted(sizes) == [1] * 8 + [2] * 2 + [3] * 2


@pytest.mark.no_sanitizer
@BOTH_PATHS
@pytest.mark.parametrize("method, case, exit_codes", [
    ("fork", "finalize", "0 0 0"), ("spawn", "leave", "0 0 0"), ("fork", "killed", "1 -9 1")])
def test_workers_of_multiprocessing(method, case, exit_codes, path):
    result = run(sys.executable, HERE / "workers.py", PREFIX / "lib/libquietus.so", method, case, launcher="none",
                 path=path)
    assert (result.status, result.out.strip()) == (0, exit_codes), result
    assert "lost PE 1" in result.err if case == "killed" else result.err == "", result


def build_with_mpi(package, prefix=None):
    search = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"} if prefix else None
    flags = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True, env=search))
    # Both use the UCX of the library that comes first, and that should be the newer one.
    return build(HERE / "in_mpi.c", *([*flags, f"-Wl,-rpath,{prefix}/lib"] if prefix else ["-lquietus", *flags]))


def check_in_mpi(run_case):
    wanted = {"killed": "", "fails": "", "before_mpi": "shmemx_init_comm: call it between MPI_Init and MPI_Finalize",
              "not_a_member": "PE 0: shmemx_init_comm: the communicator is MPI_COMM_NULL"}

    def check(case):
        result = run_case(case)
        if case == "right":
            right = (result.status, result.out, result.err) == (0, "done\n" * 4, "")
        else:
            right = result.status not in (0, 99) and wanted[case] in result.err and result.out.count("done\n") <= 1
        return "" if right and (case != "fails" or result.status == 3) else f"{case}: {result!r}"

    check_together(check, ["right", *wanted])


# MPICH obeys UCX_TLS too, and over TCP its MPI_Finalize can hang in a program with nothing but MPI in it.
@pytest.mark.no_sanitizer
@pytest.mark.parametrize("package, launcher, path", [
    ("ompi-c", "mpirun", "direct"), ("ompi-c", "mpirun", "tcp"), ("mpich", "hydra", "direct"),
    ("mpich", "hydra", "sm"), ("mpich", "oshrun", "direct")])
def test_some_ranks_of_an_mpi_job(package, launcher, path):
    program = build_with_mpi(package)
    check_in_mpi(lambda case: run_apart(program, case, pes=4, launcher=launcher, path=path, aborts=case != "right"))


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["direct", "sm"])
def test_the_communicator_of_a_session(path):
    result = run_apart(build_with_mpi("mpich"), "session", pes=3, launcher="hydra", path=path)
    assert (result.status, result.out, result.err) == (0, "done\n" * 3, ""), result


@pytest.mark.no_sanitizer
@pytest.mark.skipif(not OPEN_MPI_5, reason="QUIETUS_OPEN_MPI_5 names no installation")
@BOTH_PATHS
def test_some_ranks_of_an_open_mpi_5_job(path):
    command = [f"{OPEN_MPI_5}/bin/mpirun", "--oversubscribe", "-n", 4, build_with_mpi("ompi-c", OPEN_MPI_5)]
    check_in_mpi(lambda case: run_apart(*command, case, launcher="none", path=path, env={"EXPECTED_PES": 4}))


@pytest.mark.no_sanitizer
def test_some_ranks_of_an_mpi_job_on_several_hosts(cluster):
    command = ["mpirun.openmpi", "--mca", "plm_rsh_agent", cluster.environment()["HYDRA_LAUNCHER_EXEC"], "--bind-to",
               "none", "--host", "host1:2,host2,host3", "-x", "UCX_NET_DEVICES", "-x", "EXPECTED_PES", "-n", 4]
    networks = {"OMPI_MCA_btl_tcp_if_include": None, "OMPI_MCA_oob_tcp_if_include": None}
    with start_on_front_end(cluster, [*command, build_with_mpi("ompi-c"), "right"], 4, networks) as job:
        result = job.wait()
    assert (result.status, result.out, result.err) == (0, "done\n" * 4, ""), result


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/groups.md").read_text(), re.S)[1]


@pytest.mark.no_sanitizer
@BOTH_PATHS
def test_the_manuals_examples(path, tmp_path):
    (tmp_path / "halves.c").write_text(example("c"))
    program = build(tmp_path / "halves.c", env={"OSHMEM_CC": "mpicc.openmpi"})
    result = run_apart(program, pes=3, launcher="mpirun", path=path)
    assert (result.status, sorted(result.out.splitlines())) == (0, [
        "rank 0 is PE 0 of 2", "rank 1 is PE 0 of 1", "rank 2 is PE 1 of 2"]), result
    (tmp_path / "pool.py").write_text(example("python"))
    result = run(sys.executable, tmp_path / "pool.py", PREFIX / "lib/libquietus.so", launcher="none", path=path)
    assert (sorted(result.out.splitlines()), result.err) == ([f"PE {pe} of 4" for pe in range(4)], ""), result
