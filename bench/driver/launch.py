"""Runs one job and collects its figures, whether it finishes, crashes or hangs."""
import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    figures: dict[str, float]
    seconds: float
    failure: str  # empty when the job ended well
    errors: str


def parse_figures(output: str) -> dict[str, float]:
    """Takes the complete "name<TAB>figure" lines. Libraries print warnings between them."""
    figures = {}
    for line in output.split("\n")[:-1]:
        name, _, figure = line.partition("\t")
        with contextlib.suppress(ValueError):
            figures[name] = float(figure)
    return figures


def end_session(leader: subprocess.Popen[bytes]) -> None:
    """Lets a launcher clean up, then kills what is left. Open MPI gives each PE a process group of its own."""
    if leader.poll() is None:
        leader.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            leader.wait(3)
    for pid in (int(entry) for entry in os.listdir("/proc") if entry.isdigit()):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == leader.pid:
                os.kill(pid, signal.SIGKILL)
    leader.wait()


def read_until_exit(pid: int, pipe: int, patience: float) -> tuple[bytes, bool]:
    """Returns the output, and whether the process ended before it had been silent for `patience` seconds."""
    output = b""
    with selectors.DefaultSelector() as selector, open(os.pidfd_open(pid), "rb", buffering=0) as ended:
        selector.register(ended, selectors.EVENT_READ)
        selector.register(pipe, selectors.EVENT_READ)
        while ready := [key.fd for key, _ in selector.select(patience)]:
            if pipe not in ready:
                return output, True
            if data := os.read(pipe, 65536):
                output += data
            else:
                selector.unregister(pipe)
    return output, False


def launch(command: list[str], settings: dict[str, str], patience: float) -> Outcome:
    with tempfile.TemporaryFile() as errors:
        started = time.monotonic_ns()
        with subprocess.Popen(command, env=os.environ | settings | {"BENCH_LAUNCHED_NS": str(started)},
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors,
                              start_new_session=True) as job:
            try:
                assert job.stdout
                output, ended = read_until_exit(job.pid, job.stdout.fileno(), patience)
                seconds = (time.monotonic_ns() - started) / 1e9
            finally:
                end_session(job)
        if not ended:
            failure = f"silent for {patience:g} s"
        else:
            failure = f"status {job.returncode}" if job.returncode else ""
        errors.seek(0)
        return Outcome(parse_figures(output.decode(errors="replace")), seconds, failure,
                       errors.read(1500).decode(errors="replace"))
