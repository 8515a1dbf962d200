"""Several hosts on one machine: namespaces joined by veth pairs to a bridge on a front end, which runs the launcher.

The namespaces have no names and touch nothing outside themselves. Each lasts as long as a process that reads a pipe
from this one, so they go, with all that runs in them, however the tests end, and any number of clusters can coexist.
"""
import os
import subprocess
from pathlib import Path

REMOTE_SHELL = Path(__file__).with_name("remote-shell")
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
FRONT_END = "192.0.2.254"  # a range that is reserved for examples
# A bridge with no address of its own takes the lowest of its ports', and cutting that port would cut off the launcher.
SWITCH = "02:00:00:00:00:01"
HOLD = "ip link set lo up; read -r pid _ </proc/self/stat; mount -t proc proc /proc; echo $pid; read -r _"


class Unavailable(Exception):
    """This machine does not let the tests make namespaces."""


def execute(command: list[str]) -> None:
    done = subprocess.run(command, env={"PATH": SEARCH_PATH}, capture_output=True, text=True, timeout=30)
    if done.returncode != 0:
        raise Unavailable(f"{' '.join(command)}: {done.stderr.strip()}")


class Cluster:
    def __init__(self, hosts: int) -> None:
        self.names = [f"host{number}" for number in range(1, hosts + 1)]
        self._holders: list[subprocess.Popen[str]] = []
        self._pids: dict[str, int] = {}
        self._as_root = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        try:
            self._make_front_end()
            for number, name in enumerate(self.names, 1):
                self._make_host(name, f"192.0.2.{number}")
        except BaseException:
            self.close()
            raise

    def _hold(self, command: list[str], script: str) -> int:
        try:
            holder = subprocess.Popen([*command, "sh", "-ec", script], env={"PATH": SEARCH_PATH}, text=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except FileNotFoundError as error:
            raise Unavailable(str(error)) from error
        self._holders.append(holder)
        assert holder.stdout and holder.stderr
        if line := holder.stdout.readline():
            return int(line)
        raise Unavailable(holder.stderr.read().strip())

    def _make_front_end(self) -> None:
        user = ["--user", "--map-root-user"] if self._as_root else []
        # A launcher gives its own host name to the processes that it starts, for them to call back.
        self._front_end = self._hold(
            ["unshare", *user, "--net", "--uts"],
            f"hostname {FRONT_END}; ip link set lo up; ip link add name switch address {SWITCH} type bridge; "
            f"ip address add {FRONT_END}/24 dev switch; ip link set switch up; echo $$; read -r _")

    def _make_host(self, name: str, address: str) -> None:
        self._pids[name] = self._hold(
            [*self.on_front_end(), "unshare", "--net", "--uts", "--ipc", "--mount", "--pid", "--fork", "--kill-child"],
            f"hostname {name}; mount -t sysfs sysfs /sys; mount -t tmpfs tmpfs /dev/shm; {HOLD}")
        self._plug_in(name, name, "eth0", f"{address}/24")

    def _plug_in(self, name: str, port: str, device: str, address: str) -> None:
        execute([*self.on_front_end(), "sh", "-ec",
                 f"ip link add name {port} type veth peer name {device} netns {self._pids[name]}; "
                 f"ip link set {port} master switch up"])
        execute([*self.on_host(name), "sh", "-ec", f"ip address add {address} dev {device}; ip link set {device} up"])

    def add_ipv6_network(self, names: list[str] | None = None) -> None:
        """Each host gets an eth1 that has no IPv4 address. Its port at the switch is the host's name and "-6"."""
        for number, name in enumerate(names or self.names, 1):
            self._plug_in(name, f"{name}-6", "eth1", f"2001:db8::{number}/64 nodad")

    def add_second_network(self) -> None:
        """Each host gets an eth1 on another IPv4 network. Its port at the switch is the host's name and "-b"."""
        for number, name in enumerate(self.names, 1):
            self._plug_in(name, f"{name}-b", "eth1", f"198.51.100.{number}/24")

    def on_front_end(self) -> list[str]:
        """The words that run a command there."""
        return ["nsenter", "--target", str(self._front_end), *self._as_root, "--net", "--uts"]

    def on_host(self, name: str) -> list[str]:
        return ["nsenter", "--target", str(self._pids[name]), *self._as_root, "--net", "--uts", "--ipc", "--mount",
                "--pid"]

    def environment(self) -> dict[str, str]:
        """What makes Hydra reach the hosts, and UCX use their network."""
        return {"HYDRA_LAUNCHER": "ssh", "HYDRA_LAUNCHER_EXEC": str(REMOTE_SHELL), "UCX_NET_DEVICES": "eth0",
                "CLUSTER_HOSTS": " ".join(f"{name}={pid}" for name, pid in self._pids.items())}

    def send_signal(self, name: str, pid: int, signal_number: int) -> None:
        """`pid` is the number that the process has on its own host."""
        execute([*self.on_host(name), "sh", "-c", f"kill -{int(signal_number)} {pid}"])

    def cut_link(self, port: str) -> None:
        """Packets vanish at the switch, so neither end is told."""
        execute([*self.on_front_end(), "ip", "link", "set", port, "nomaster"])

    def delay_link(self, name: str, milliseconds: float, work: Path) -> None:
        """Delays both directions, by way of two tap devices and wirefilter, which need no netem in the kernel."""
        near, far, hub = f"{name}-near", f"{name}-far", work / f"{name}-hub"
        self._hold([*self.on_front_end(), "unshare", "--pid", "--fork", "--kill-child"], f"""
            for tap in {near} {far}; do ip tuntap add $tap mode tap; ip link set $tap txqueuelen 10000 up; done
            ip link add name {name}-side type bridge; ip link set {name}-side up
            ip link set {name} master {name}-side; ip link set {near} master {name}-side
            ip link set {far} master switch
            command -v wirefilter >/dev/null || {{ echo wirefilter is not installed >&2; exit 1; }}
            vde_switch --daemon --hub --tap {near} --sock '{hub}' </dev/null >/dev/null
            sleep infinity | wirefilter -v '{hub}:tap://{far}' -d {milliseconds:g} >/dev/null &
            echo $$; read -r _""")

    def close(self) -> None:
        for holder in reversed(self._holders):
            holder.communicate()
        self._holders = []
