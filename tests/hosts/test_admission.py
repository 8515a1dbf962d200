"""A job takes connections only from its own hosts, and messages only from its own PEs."""

import signal
import subprocess
import sys

import pytest

from harness import build, wait_for
from lingering import wait_until_ready
from test_hosts import HERE, HIDES_A_KILL, cluster, runs, start_on_front_end  # noqa: F401

# Prints the addresses at which a connection is made, and stays open for the seconds of the first argument.
CONNECTS = """
import socket, sys
for address in sys.argv[2:]:
    host, _, port = address.rpartition(":")
    try:
        connection = socket.create_connection((host.strip("[]"), int(port)), 0.3)
    except TimeoutError:
        continue
    try:
        connection.settimeout(float(sys.argv[1]))
        connection.recv(1)
    except (TimeoutError, BlockingIOError):
        print(address)
"""
UNPRIVILEGED = ["setpriv", "--bounding-set", "-net_admin"]


def output_on(cluster, host, *command):  # noqa: F811
    return subprocess.run([*cluster.on_host(host), *command], capture_output=True, text=True, check=True,
                          timeout=30).stdout


@pytest.mark.parametrize("wrapper, flags", [
    ([], []), (UNPRIVILEGED, []), pytest.param(UNPRIVILEGED, ["-static"], marks=pytest.mark.no_sanitizer)],
    ids=["kernel", "unprivileged", "unprivileged-static"])
def test_only_hosts_of_the_job_can_connect(cluster, wrapper, flags):  # noqa: F811
    """host3 is on both networks, but not in the job. PE 0 has made a second worker by the time it is tried."""
    cluster.add_ipv6_network()
    command = ["mpiexec.hydra", "-hosts", "host1,host2", "-n", 2, *wrapper, build(HERE / "late_put.c", *flags)]
    with start_on_front_end(cluster, command, 2, {"UCX_NET_DEVICES": "eth0,eth1"}) as job:
        cluster.send_signal("host1", wait_until_ready(job, 2)[0], signal.SIGUSR2)

        def ports():
            lines = output_on(cluster, "host1", "ss", "-Hltnp").splitlines()
            found = [line.split()[3] for line in lines if "late_put" in line]
            return found if len(found) >= 5 else None

        addresses = [address.replace("*", host) for address in wait_for(ports)
                     for host in (["192.0.2.1", "[2001:db8::1]"] if "*" in address else [""])]
        assert sum("[" in address for address in addresses) >= 3, addresses
        assert output_on(cluster, "host3", sys.executable, "-c", CONNECTS, "5" if wrapper else "0", *addresses) == ""
        assert output_on(cluster, "host2", sys.executable, "-c", CONNECTS, "0.05", *addresses).split() == addresses
        assert job.err == ""


@pytest.mark.no_sanitizer
def test_a_message_for_a_dead_pe_does_not_reach_the_job_that_has_its_port(cluster):  # noqa: F811
    program = build(HERE / "late_put.c")
    pinned = ["sh", "-c", '[ "$PMI_RANK" = 0 ] || export UCX_TCP_PORT_RANGE=7000-7000; exec "$@"', "sh"]
    command = ["mpiexec.hydra", "-hosts", "host1", "-n", 2, *pinned, *HIDES_A_KILL, program]
    env = {"SHMEM_DIRECT": "off", "UCX_TLS": "tcp,self", "SHMEM_DEADLOCK": "off"}
    with start_on_front_end(cluster, command, 2, env) as old:
        old_pids = wait_until_ready(old, 2)
        cluster.send_signal("host1", old_pids[0], signal.SIGSTOP)
        cluster.send_signal("host1", old_pids[1], signal.SIGKILL)
        wait_for(lambda: any(runs(pid, "sleep") for pid in old.pids()))
        with start_on_front_end(cluster, command, 2, env) as new:
            new_pids = wait_until_ready(new, 2)
            for number in (signal.SIGUSR2, signal.SIGCONT):
                cluster.send_signal("host1", old_pids[0], number)
            assert "lost PE 1" in old.wait().err
            cluster.send_signal("host1", new_pids[1], signal.SIGUSR2)
            new.wait_for_output("^before 0$")
            cluster.send_signal("host1", new_pids[0], signal.SIGUSR2)
            result = new.wait()
    assert (result.status, result.err) == (0, ""), result
