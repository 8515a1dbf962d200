"""However a job is cut short, its processes are gone within 2 seconds and no shared memory stays."""

import contextlib
import os
import signal
import subprocess

import psutil
import pytest

from ending_cases import HERE
from harness import LAUNCHERS, Job, build, environment, start, wait_for
from lingering import lingers, wait_until_ready

PES = 3
PATHS = ["direct", "mixed", "native-sm", "tcp"]


class SharedMemory:
    """A /dev/shm and System V segments that no other test uses. They last as long as the process that holds them."""

    def __init__(self):
        unprivileged = os.geteuid() != 0
        self.holder = subprocess.Popen(
            ["unshare", *["--user", "--map-root-user"] * unprivileged, "--ipc", "--mount", "sh", "-ec",
             "mount -t tmpfs tmpfs /dev/shm; echo; read -r _"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enter = ["nsenter", "--target", str(self.holder.pid), "--ipc", "--mount",
                      *["--user", "--preserve-credentials"] * unprivileged]

    def start(self, *command, path):
        words = [*self.enter, *LAUNCHERS["oshrun"], "-n", PES, *command]
        return contextlib.closing(Job(words, environment(PES, path), None, None))

    def contents(self):
        return subprocess.check_output([*self.enter, "sh", "-c", "ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm"],
                                       text=True)


@pytest.fixture
def memory():
    private = SharedMemory()
    with private.holder as holder:
        assert holder.stdout and holder.stderr
        if not holder.stdout.readline():
            pytest.skip(f"cannot make namespaces here: {holder.stderr.read().strip()}")
        yield private


def test_leftovers_would_be_seen(memory):
    subprocess.run([*memory.enter, "sh", "-ec", "touch /dev/shm/left; ipcmk --shmem 4096"], check=True)
    assert len(memory.contents().splitlines()) == 2


INTERRUPTIONS = {
    "ctrl-c": (lambda job, pids: os.killpg(job.process.pid, signal.SIGINT), 130),
    "terminate": (lambda job, pids: job.process.terminate(), 143),
    "hang-up": (lambda job, pids: job.process.send_signal(signal.SIGHUP), 129),
    "kill-pe": (lambda job, pids: os.kill(pids[1], signal.SIGKILL), 137),
    "kill-oshrun": (lambda job, pids: job.process.kill(), 137),
}


@pytest.mark.parametrize("path, activity", zip(PATHS, ["collective", "finalize", "transfer", "transfer"]))
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_interrupted_job(memory, interruption, path, activity):
    interrupt, status = INTERRUPTIONS[interruption]
    with memory.start(lingers(), activity, path=path) as job:
        pids = wait_until_ready(job, PES)
        interrupt(job, pids)
        wait_for(lambda: not job.pids(), 2, lambda: f"{job.pids()} are left: {job.err}")
        result = job.wait()
    assert result.status == status, result
    assert memory.contents() == ""


@pytest.mark.no_sanitizer
@pytest.mark.parametrize("path", ["mixed", "native-sm", "tcp"])
@pytest.mark.parametrize("function", ["ucp_worker_create", "ucp_init_version"])
def test_pe_dies_during_init(memory, function, path):
    with memory.start(build(HERE / "trapped.c", "-rdynamic"), function, "init", "kill", path=path) as job:
        result = job.wait()
    assert result.status == 137 and "trapped" in result.out and f"PE {PES - 1}" in result.err, result
    assert memory.contents() == ""


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("departure, status", [("kill -9 $$", 137), ("exit 3", 3), ("exit 0", 1)])
def test_pe_never_reaches_init(memory, departure, status, path):
    script = f'if [ "$PMI_RANK" = 1 ]; then sleep 0.3; {departure}; fi; exec "$0" collective'
    with memory.start("sh", "-c", script, lingers(), path=path) as job:
        result = job.wait()
    assert result.status == status and "PE 1" in result.err, result
    assert memory.contents() == ""


@pytest.mark.parametrize("path, opens_ports", [("direct", False), ("mixed", False), ("tcp", True)])
def test_a_job_on_one_host_opens_no_port_unless_asked(path, opens_ports):
    with start(lingers(), "transfer", pes=PES, path=path) as job:
        pids = wait_until_ready(job, PES)
        sockets = [socket for pid in job.pids() for socket in psutil.Process(pid).connections("inet")]
        os.kill(pids[-1], signal.SIGUSR2)
        result = job.wait()
    assert result.status == 0, result
    assert bool(sockets) == opens_ports, sockets
