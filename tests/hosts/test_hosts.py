"""Jobs that span hosts, started through Hydra. The hosts are namespaces; see cluster.py."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from cluster import Cluster, Unavailable
from ending_cases import EXITS, HANDLER_EXITS, HERE as ENDINGS, THREAD_EXITS, applicable, check_endings, is_failure
from harness import LAUNCHERS, PATHS, TESTS, Job, build, environment, wait_for
from lingering import ACTIVITIES, lingers, wait_until_ready

HERE = Path(__file__).resolve().parent
SLOW = pytest.mark.slow
PEER_TIMEOUT = 4

# The host of each PE.
LAYOUTS = {
    "2x2-block": [1, 1, 2, 2],
    "2x2-round-robin": [1, 2, 1, 2],
    "uneven-block": [1, 1, 1, 2, 3, 3],
    "uneven-round-robin": [1, 2, 3, 1, 2],
}
MODES: dict[str, dict[str, str]] = {
    "batched": {},
    "native": {"SHMEM_BATCH": "off"},
    "ucx-atomics": {"SHMEM_ATOMICS": "ucx"},
    "relayed": {"SHMEM_RELAY": "on"},
    "mixed": {"SHMEM_DIRECT": "heap"},
}


def make_cluster(hosts):
    try:
        return Cluster(hosts)
    except Unavailable as reason:
        # CI must not pass without having run on several hosts.
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"cannot make network namespaces here: {reason}")


@pytest.fixture
def cluster():
    with contextlib.closing(make_cluster(3)) as made:
        yield made


class JobOnHosts(Job):
    @property
    def err(self):
        """mpirun gives a harmless warning when its remote shell is quicker to start than it expects."""
        return re.sub(r".* plm:\w+: Warning: setpgid.*\n", "", super().err)


def start_on_front_end(cluster, command, pes, env=None):
    settings = environment(pes, env={**cluster.environment(), **(env or {})})
    return contextlib.closing(JobOnHosts([*cluster.on_front_end(), *command], settings, None, None))


def start(cluster, layout, *command, env=None):
    hosts = ",".join(f"host{number}" for number in LAYOUTS[layout])
    pes = len(LAYOUTS[layout])
    return start_on_front_end(cluster, ["mpiexec.hydra", "-hosts", hosts, "-n", pes, *command], pes, env)


def run(cluster, layout, *command, env=None, limit=30):
    with start(cluster, layout, *command, env=env) as job:
        return job.wait(limit)


def runs(pid, program):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == f"{program}\n"


def assert_placed(result, hosts):
    assert (result.status, result.err) == (0, ""), result
    neighbours = {host: " ".join(str(pe) for pe, other in enumerate(hosts) if other == host) for host in hosts}
    assert sorted(result.out.splitlines()) == [f"{pe} host{host} {neighbours[host]}" for pe, host in enumerate(hosts)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pes_share_memory_within_a_host_only(cluster, layout):
    assert_placed(run(cluster, layout, build(HERE / "placement.c")), LAYOUTS[layout])


@pytest.mark.no_sanitizer
def test_static_program(cluster):
    assert_placed(run(cluster, "2x2-block", build(HERE / "placement.c", "-static")), LAYOUTS["2x2-block"])


@pytest.mark.parametrize("option, hosts", [
    ("--host", "host1:3,host2,host3:2"),
    ("--hostfile", "# three hosts\r\nhost1 slots=3\r\n\r\nhost2  # a small one\r\nhost3:2\r\n")])
def test_oshrun_hands_over_to_hydra(cluster, option, hosts, tmp_path):
    if option == "--hostfile":
        (tmp_path / "hosts").write_text(hosts)
        hosts = tmp_path / "hosts"
    command = [*LAUNCHERS["oshrun"], option, hosts, "-n", 6, build(HERE / "placement.c")]
    with start_on_front_end(cluster, command, 6) as job:
        assert_placed(job.wait(), LAYOUTS["uneven-block"])


def layouts_and_modes(*default):
    return pytest.mark.parametrize("layout, mode", [
        pytest.param(layout, mode, marks=[] if (layout, mode) in default else [SLOW])
        for layout in LAYOUTS for mode in MODES])


@layouts_and_modes(("2x2-block", "batched"), ("uneven-round-robin", "batched"), ("2x2-round-robin", "native"),
                   ("2x2-block", "ucx-atomics"), ("uneven-block", "relayed"))
def test_memory_model(cluster, layout, mode):
    result = run(cluster, layout, build(TESTS / "api/model.c"), env=MODES[mode], limit=120)
    assert (result.status, result.err) == (0, ""), result


@layouts_and_modes(("2x2-round-robin", "batched"), ("uneven-block", "relayed"), ("uneven-round-robin", "native"))
def test_model_of_loops_calls_and_collectives(cluster, layout, mode):
    seed = 1 + list(LAYOUTS).index(layout) * len(MODES) + list(MODES).index(mode)
    ending = ["finalize", "return", "exit_in_iteration", "exit_in_handler"][seed % 4]
    result = run(cluster, layout, build(TESTS / "irregular/model.c"), seed, ending,
                 env={**MODES[mode], "SHMEM_STRESS": seed}, limit=120)
    assert (result.status, result.err) == (0, ""), result


@layouts_and_modes(("uneven-round-robin", "relayed"), ("2x2-block", "batched"))
@pytest.mark.parametrize("scenario", ["order_and_sizes", "handlers_call_again"])
def test_remote_calls(cluster, layout, mode, scenario):
    result = run(cluster, layout, build(TESTS / "irregular/calls.c"), scenario, env=MODES[mode], limit=120)
    assert (result.status, result.err) == (0, ""), result


@layouts_and_modes(("2x2-round-robin", "batched"), ("uneven-block", "batched"), ("uneven-round-robin", "native"),
                   ("2x2-block", "relayed"))
def test_collectives(cluster, layout, mode):
    result = run(cluster, layout, build(TESTS / "api/collectives.c"), env=MODES[mode], limit=120)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.parametrize("layout, cases", [
    pytest.param(layout, cases, id=f"{layout}-{cases[0].source}",
                 marks=[] if (layout, cases) in [("2x2-block", EXITS), ("uneven-round-robin", EXITS),
                                                 ("uneven-block", THREAD_EXITS)] else [SLOW])
    for layout in LAYOUTS for cases in (EXITS, THREAD_EXITS, HANDLER_EXITS)])
def test_endings(cluster, layout, cases):
    program, pes = build(ENDINGS / cases[0].source), len(LAYOUTS[layout])
    check_endings(applicable(cases, pes, "hydra"), pes, lambda case: run(cluster, layout, program, case.name))


@pytest.mark.parametrize("layout", ["uneven-block", "uneven-round-robin"])  # PE 1 follows a leader, or is one
def test_pe_stopped_in_finalize_on_another_host(cluster, layout):
    hosts = [f"host{number}" for number in LAYOUTS[layout]]
    with start(cluster, layout, build(ENDINGS / "surroundings.c"), "pe_0_finalizes_on_a_signal",
               env={"SHMEM_FENCE_TIMEOUT": "0.5"}) as job:
        pids = wait_until_ready(job, len(hosts))
        time.sleep(0.3)
        cluster.send_signal(hosts[1], pids[1], signal.SIGSTOP)
        cluster.send_signal(hosts[0], pids[0], signal.SIGUSR2)
        time.sleep(2.5)
        cluster.send_signal(hosts[1], pids[1], signal.SIGCONT)
        result = job.wait()
    assert (result.status, result.err) == (0, "") and result.out.endswith("done\n"), result


def test_hosts_give_up_together_on_a_silent_launcher(cluster, tmp_path):
    """Hydra's first process, which counts the hosts that enter a fence, is stopped. It also forwards the output."""
    to_file = ["sh", "-c", 'exec "$@" 2>>"$0"', tmp_path / "err"]
    with start(cluster, "uneven-block", *to_file, build(ENDINGS / "surroundings.c"), "pe_0_finalizes_on_a_signal",
               env={"SHMEM_FENCE_TIMEOUT": "0.5"}) as job:
        pids = wait_until_ready(job, len(LAYOUTS["uneven-block"]))
        job.process.send_signal(signal.SIGSTOP)
        cluster.send_signal("host1", pids[0], signal.SIGUSR2)
        wait_for(lambda: not any(runs(pid, "surroundings") for pid in job.pids()), 15)
    lines = (tmp_path / "err").read_text().splitlines()
    assert ["warning: the launcher's fence" in line for line in lines] == [True] * 3, lines


def test_deadlock_across_hosts(cluster):
    result = run(cluster, "uneven-block", build(HERE / "placement.c"), "deadlock")
    assert is_failure(result.status) and "deadlock" in result.err, result
    assert "shmem_barrier_all" in result.err and re.search("PE 5.*shmem_long_wait_until", result.err), result


@pytest.mark.parametrize("layout", ["2x2-block", "uneven-round-robin"])  # PE 1 follows a leader, or is one
@pytest.mark.parametrize("name, cause", [("far_counts", "the count differs"), ("carried_roots", "the same root")])
def test_disagreement_across_hosts(cluster, layout, name, cause):
    result = run(cluster, layout, build(TESTS / "mistakes/collectives.c"), name)
    assert is_failure(result.status) and cause in result.err, result


# The PE on host2 is the only one there, so that the message can name no other.
VICTIM = LAYOUTS["uneven-block"].index(2)


@contextlib.contextmanager
def lingering(cluster, activity, *wrapper, mode="batched", device="eth0"):
    env = {"SHMEM_PEER_TIMEOUT": str(PEER_TIMEOUT), "UCX_NET_DEVICES": device, **MODES[mode]}
    with start(cluster, "uneven-block", *wrapper, lingers(), activity, env=env) as job:
        pids = wait_until_ready(job, len(LAYOUTS["uneven-block"]))
        time.sleep(0.3)
        yield job, pids


def assert_lost(job):
    """A PE that is cut off has lost the others as much as they have lost it, and its output needs no network here."""
    result = job.wait(PEER_TIMEOUT + 6)
    assert result.status != 0 and "done" not in result.out and "crashed" not in result.err, result
    pairs = re.findall(r"quietus: PE (\d): .*lost PE (\d)", result.err)
    assert pairs and all(str(VICTIM) in pair for pair in pairs), result


faults = pytest.mark.parametrize("activity, mode", [
    *((activity, "batched") for activity in ACTIVITIES), ("transfer", "native"),
    *(pytest.param(activity, "native", marks=SLOW) for activity in ACTIVITIES[1:])])


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_killed_pe_that_the_launcher_sees(cluster, activity):
    with lingering(cluster, activity) as (job, pids):
        cluster.send_signal("host2", pids[VICTIM], signal.SIGKILL)
        result = job.wait(PEER_TIMEOUT + 6)
    assert result.status != 0 and "done" not in result.out, result
    assert f"lost PE {VICTIM}" in result.err or f"PID {pids[VICTIM]} RUNNING AT host2" in result.out, result


HIDES_A_KILL = ["sh", "-c", '"$@"; status=$?; [ $status = 137 ] && exec sleep 600; exit $status', "wrapper"]


@faults
def test_killed_pe_that_the_launcher_misses(cluster, activity, mode):
    with lingering(cluster, activity, *HIDES_A_KILL, mode=mode) as (job, pids):
        cluster.send_signal("host2", pids[VICTIM], signal.SIGKILL)
        assert_lost(job)


@pytest.mark.parametrize("kind, mode, host", [
    pytest.param(kind, mode, host, marks=[] if kind == "put" or (mode, host) == ("native", "host2") else [SLOW])
    for kind in ("put", "get", "add", "fetch_add", "big_put", "big_get")
    for mode in ("batched", "native") for host in ("host1", "host2")])
def test_answer_to_a_killed_pe(cluster, kind, mode, host):
    """UCX would abort. PE 0 is stopped meanwhile, so that it finds the requests before it finds their sender gone."""
    program = build(HERE / "last_requests.c")
    command = ["mpiexec.hydra", "-hosts", f"host1,{host}", "-n", 2, *HIDES_A_KILL, program, kind]
    with start_on_front_end(cluster, command, 2, {**PATHS["tcp"], **MODES[mode]}) as job:
        pids = wait_until_ready(job, 2)
        time.sleep(0.1)
        cluster.send_signal("host1", pids[0], signal.SIGSTOP)
        cluster.send_signal(host, pids[1], signal.SIGUSR2)
        wait_for(lambda: any(runs(pid, "sleep") for pid in job.pids()))
        cluster.send_signal("host1", pids[0], signal.SIGCONT)
        result = job.wait(10)
    assert is_failure(result.status) and "Fatal" not in result.err, result
    assert re.findall(r"quietus: (PE \d: [^:]*)", result.err) == ["PE 0: lost PE 1"], result


@faults
def test_cut_link(cluster, activity, mode):
    with lingering(cluster, activity, mode=mode) as (job, _):
        cluster.cut_link("host2")
        assert_lost(job)


def test_cut_link_with_only_ipv6(cluster):
    cluster.add_ipv6_network()
    with lingering(cluster, "collective", device="eth1") as (job, _):
        cluster.cut_link("host2-6")
        assert_lost(job)


@pytest.mark.parametrize("activity, port", [
    ("transfer", "host2-b"), ("collective", "host2-6"), pytest.param("transfer", "host2", marks=SLOW)])
def test_cut_link_on_one_of_two_networks(cluster, activity, port):
    cluster.add_ipv6_network() if port == "host2-6" else cluster.add_second_network()
    with lingering(cluster, activity, device="eth0,eth1") as (job, _):
        cluster.cut_link(port)
        assert_lost(job)


def test_cut_link_on_a_network_that_no_neighbours_in_the_ring_share():
    with contextlib.closing(make_cluster(4)) as cluster:
        cluster.add_ipv6_network(["host1", "host3"])
        command = ["mpiexec.hydra", "-hosts", ",".join(cluster.names), "-n", 4, lingers(), "collective"]
        env = {"SHMEM_PEER_TIMEOUT": PEER_TIMEOUT, "UCX_NET_DEVICES": None}
        with start_on_front_end(cluster, command, 4, env) as job:
            wait_until_ready(job, 4)
            time.sleep(0.3)
            cluster.cut_link("host3-6")
            result = job.wait(PEER_TIMEOUT + 6)
    assert result.status != 0 and re.search("PE 0: lost PE 2|PE 2: lost PE 0", result.err), result


def growth(hosts, pes_each, seconds_late, limit):
    """Returns growth.c's figures, from the start and after the late PE has answered."""
    with contextlib.closing(make_cluster(hosts)) as cluster:
        pes = hosts * pes_each
        command = ["mpiexec.hydra", "-hosts", ",".join(cluster.names), "-ppn", pes_each, "-n", pes,
                   "sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", build(HERE / "growth.c"), seconds_late]
        with start_on_front_end(cluster, command, pes, {"SHMEM_RELAY": "on"}) as job:
            result = job.wait(limit)
    print(result.out)
    complaints = [line for line in result.err.splitlines() if "shmem_init has been waiting" not in line]
    assert (result.status, complaints) == (0, []), result
    figures = {row: float(value) for row, value in map(str.split, result.out.splitlines())}
    assert figures["pes"] == pes
    return figures


@pytest.mark.no_sanitizer
def test_pes_that_wait_for_one_share_a_lifeline():
    """Each of the 24 would open one. The late PE is also the relay of one PE on each other host."""
    figures = growth(4, 8, 3, limit=120)
    assert figures["late.most_descriptors"] - figures["start.most_descriptors"] <= 2 * 3 + 2, figures


@SLOW
@pytest.mark.no_sanitizer
def test_512_pes_on_64_hosts_with_one_a_minute_late():
    small, large = growth(8, 8, 5, limit=300), growth(64, 8, 60, limit=1200)
    assert large["late.most_descriptors"] - small["late.most_descriptors"] < 4 * (64 - 8)
    assert large["late.descriptors"] < 1.5 * small["late.descriptors"]


@faults
def test_stopped_pe_is_not_lost(cluster, activity, mode):
    with lingering(cluster, activity, mode=mode) as (job, pids):
        cluster.send_signal("host2", pids[VICTIM], signal.SIGSTOP)
        time.sleep(2 * PEER_TIMEOUT)
        assert job.process.poll() is None, job.err
        cluster.send_signal("host2", pids[VICTIM], signal.SIGCONT)
        cluster.send_signal("host3", pids[-1], signal.SIGUSR2)
        result = job.wait()
    assert (result.status, result.err) == (0, "") and result.out.endswith("done\n"), result
