"""Builds test programs with the staged wrappers and runs them as real jobs."""

import contextlib
import fcntl
import functools
import hashlib
import os
import re
import signal
import subprocess
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil
import pytest

Word = str | int | Path
Settings = Mapping[str, Word | None]
T = TypeVar("T")

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD_DIR = Path(os.environ.get("QUIETUS_BUILD_DIR", ROOT / "build"))
PREFIX = BUILD_DIR / "stage"
ATEXIT_PREFIX = BUILD_DIR / "stage-atexit"  # the same, built as for a C library without on_exit
SANITIZER = os.environ.get("QUIETUS_SANITIZER", "")  # "", "address" or "thread"
LINKS_STATICALLY = os.environ.get("QUIETUS_STATIC") != "no"

_SM = {"SHMEM_DIRECT": "off", "UCX_TLS": "sm,self"}
_TCP = {"SHMEM_DIRECT": "off", "UCX_TLS": "tcp,self"}
PATHS: dict[str, dict[str, str]] = {
    "direct": {},
    "mixed": {"SHMEM_DIRECT": "heap"},
    "sm": _SM,
    "tcp": _TCP,
    "native-sm": {**_SM, "SHMEM_BATCH": "off"},
    "native-tcp": {**_TCP, "SHMEM_BATCH": "off"},
}

LAUNCHERS: dict[str, list[Word]] = {
    "none": [],
    "oshrun": [PREFIX / "bin/oshrun"],
    "mpirun": ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none"],
    "hydra": ["mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"],
}

_BASE_SETTINGS = {
    # Every connection stays on loopback.
    "UCX_NET_DEVICES": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # A test's deliberate crash must look the same with a sanitizer.
    "ASAN_OPTIONS": "handle_segv=0:handle_sigbus=0:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    # A suppression matches only while the history still holds the earlier access.
    "TSAN_OPTIONS": "history_size=7:handle_segv=0:allocator_may_return_null=1",
}
if SANITIZER == "thread":
    _BASE_SETTINGS["UCX_MEM_EVENTS"] = "no"  # UCX's hook on madvise takes a lock after the sanitizer has left a thread
    for _native in (PATHS["native-sm"], PATHS["native-tcp"]):
        _native["TSAN_OPTIONS"] = f"{_BASE_SETTINGS['TSAN_OPTIONS']}:suppressions='{TESTS}/programs/native-tsan.supp'"
_NOT_INHERITED = ("SHMEM_", "SMA_", "OSHMEM_", "UCX_", "PMI_", "PMIX_", "SLURM_", "LD_LIBRARY_PATH")
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+:\d+: runtime error: ")
_WRAPPERS = {".c": "oshcc", ".cpp": "oshc++", ".f": "oshfort", ".f90": "oshfort"}


@dataclass
class Result:
    status: int  # as a shell reports it: 128 + N after signal N
    out: str
    err: str
    seconds: float

    def __repr__(self) -> str:
        return f"status {self.status} after {self.seconds:.1f} s\nout: {self.out[-4000:]}\nerr: {self.err[-4000:]}"


def environment(pes: int = 1, path: str = "direct", env: Settings | None = None) -> dict[str, str]:
    """The environment of a job. A value of None in `env` removes that variable."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    merged: Settings = {**inherited, **_BASE_SETTINGS, "EXPECTED_PES": pes, **PATHS[path], **(env or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def wait_for(condition: Callable[[], T | None], limit: float = 30,
             explain: Callable[[], str] = lambda: "the condition never held") -> T:
    """Polls until `condition` gives a true value, and returns that. Fails the test after `limit` seconds."""
    __tracebackhide__ = True
    deadline = time.monotonic() + limit
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"after {limit:g} s: {explain()}")
        time.sleep(0.02)
    return value


class Job:
    """A running command and all its descendants, which are known by a mark in their environment."""

    def __init__(self, command: Sequence[Word], env: Mapping[str, str], stdin: str | bytes | None,
                 cwd: Path | None) -> None:
        self._command = [str(word) for word in command]
        self._mark = uuid.uuid4().hex
        self._out = tempfile.TemporaryFile("a+b")
        self._err = tempfile.TemporaryFile("a+b")
        self._started = time.monotonic()
        with tempfile.TemporaryFile() as source:
            source.write(stdin.encode() if isinstance(stdin, str) else stdin or b"")
            source.seek(0)
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL if stdin is None else source, stdout=self._out,
                stderr=self._err, cwd=cwd, env={**env, "QUIETUS_TEST_JOB": self._mark}, start_new_session=True)

    @property
    def out(self) -> str:
        return _read(self._out.fileno())

    @property
    def err(self) -> str:
        return _read(self._err.fileno())

    def pids(self) -> list[int]:
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if self._mark.encode() in Path(f"/proc/{pid}/environ").read_bytes():
                    found.append(int(pid))
        return found

    def wait_for_output(self, pattern: str, stream: str = "out", limit: float = 30) -> re.Match[str]:
        """Fails the test if the job ends, or `limit` seconds pass, before `pattern` appears on "out" or "err"."""
        __tracebackhide__ = True

        def search() -> re.Match[str] | None:
            has_ended = self.process.poll() is not None
            found = re.search(pattern, getattr(self, stream), re.M)
            if has_ended and not found:
                pytest.fail(self._describe(f"ended without printing /{pattern}/"))
            return found

        return wait_for(search, limit, lambda: self._describe(f"has not printed /{pattern}/"))

    def status_within(self, limit: float) -> int | None:
        try:
            return self.process.wait(limit * (3 if SANITIZER else 1))
        except subprocess.TimeoutExpired:
            return None

    def wait(self, limit: float = 30) -> Result:
        """Fails the test if the job outlasts `limit` seconds, leaves a process, or trips a sanitizer."""
        __tracebackhide__ = True
        status = self.status_within(limit)
        seconds = time.monotonic() - self._started
        if status is None:
            pytest.fail(self._describe(f"still running after {seconds:.0f} s"))
        assert status is not None
        wait_for(lambda: not self.pids(), 2, lambda: self._describe(f"left processes behind: {self.pids()}"))
        if SANITIZER and _SANITIZER_REPORT.search(self.err):
            pytest.fail(self._describe("a sanitizer reported an error"))
        return Result(128 - status if status < 0 else status, self.out, self.err, seconds)

    def close(self) -> None:
        self.process.kill()
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        self._out.close()
        self._err.close()

    def _describe(self, fault: str) -> str:
        return f"{' '.join(self._command)}: {fault}\nout: {self.out[-4000:]}\nerr: {self.err[-12000:]}"


def _read(descriptor: int) -> str:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")


@contextlib.contextmanager
def start(program: Word, *args: Word, pes: int = 2, path: str = "direct", launcher: str = "oshrun",
          options: Sequence[Word] = (), env: Settings | None = None, stdin: str | bytes | None = None,
          cwd: Path | None = None) -> Iterator[Job]:
    """Starts a job and kills what is left of it afterwards. `options` go to the launcher; "none" runs one PE."""
    if launcher == "none":
        pes, command = 1, [program, *args]
    else:
        command = [*LAUNCHERS[launcher], *options, "-n", pes, program, *args]
    with contextlib.closing(Job(command, environment(pes, path, env), stdin, cwd)) as job:
        yield job


def run(program: Word, *args: Word, pes: int = 2, path: str = "direct", launcher: str = "oshrun",
        options: Sequence[Word] = (), env: Settings | None = None, limit: float = 30,
        stdin: str | bytes | None = None, cwd: Path | None = None, aborts: bool = False) -> Result:
    """Runs a job to its end; see start and Job.wait. With launcher="none" it runs any command.

    `aborts` says that a PE is meant to abort the job. When it does so during a fence, Open MPI 4's mpirun now and then
    hangs or crashes in its own clean-up, whatever the program is. Only such a job may get a second run.
    """
    __tracebackhide__ = True
    launch = functools.partial(start, program, *args, pes=pes, path=path, launcher=launcher, options=options, env=env,
                               stdin=stdin, cwd=cwd)
    if aborts and launcher == "mpirun":
        with launch() as job:
            if not launcher_broke(job, limit):
                return job.wait(0)
        warnings.warn(f"mpirun itself hung or crashed, so {program} runs once more")
    with launch() as job:
        return job.wait(limit)


def launcher_broke(job: Job, limit: float) -> bool:
    """Whether it crashes in PMIx's clean-up, or still runs after `limit` although every PE was gone in half that."""
    job.status_within(limit / 2)
    was_alone = job.process.poll() is None and _is_alone(job)
    status = job.status_within(limit / 2)
    if status is None:
        return was_alone and _is_alone(job)
    return status in (-signal.SIGSEGV, -signal.SIGABRT) and "PMIx_server_finalize" in job.err


def _is_alone(job: Job) -> bool:
    """A process whose main thread has ended looks like a zombie and shows no environment, but its threads may hang."""
    for child in psutil.Process(job.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.status() != psutil.STATUS_ZOMBIE or child.num_threads() > 1:
                return False
    return set(job.pids()) <= {job.process.pid}


def build(source: Path | str, *flags: Word, prefix: Path = PREFIX, env: Settings | None = None) -> Path:
    """Compiles and links `source` with the wrapper for its language, unless nothing has changed since last time."""
    __tracebackhide__ = True
    source = ROOT / source
    wrapper = prefix / "bin" / _WRAPPERS[source.suffix.lower()]
    if wrapper.name == "oshfort" and not wrapper.exists():
        pytest.skip("built without Fortran")
    if "-static" in flags and (SANITIZER or not LINKS_STATICALLY):
        pytest.skip("this build cannot link fully static programs")
    warning_flags = [] if wrapper.name == "oshfort" else ["-Wall", "-Wextra", "-Werror"]
    command = list(map(str, (wrapper, "-O2", "-g", *warning_flags, f"-I{TESTS}/programs", source, *flags)))

    inputs = _with_local_includes([source, *(Path(word) for word in map(str, flags) if os.path.isfile(word))])
    if any("static" in word for word in map(str, flags)):
        inputs.append(prefix / "lib/libquietus.a")
    directory = BUILD_DIR / "test-programs" / _digest(repr((command, env)).encode())
    version = _digest(_installation_digest(prefix).encode(), *(file.read_bytes() for file in inputs))

    directory.mkdir(parents=True, exist_ok=True)
    output = directory / source.stem
    with open(directory / "version.lock", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)  # another pytest worker may want the same program
        if _read(record.fileno()) != version:
            record.truncate(0)
            compiled = subprocess.run([*command, "-o", str(output)], cwd=directory, env=environment(env=env),
                                      capture_output=True, text=True, timeout=600)
            if compiled.returncode != 0:
                pytest.fail(f"{' '.join(command)}\n{compiled.stderr[:8000]}")
            record.write(version)
    return output


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


@functools.cache
def _installation_digest(prefix: Path) -> str:
    files = [prefix / "bin/oshcc", prefix / "lib/quietus/startup.o", *sorted((prefix / "include").rglob("*"))]
    return _digest(*(file.read_bytes() for file in files if file.is_file()))


def _with_local_includes(files: list[Path]) -> list[Path]:
    for file in files:  # grows while it is walked
        for name in re.findall(rb"""^[ #]*include\s*["']([\w./-]+)["']""", file.read_bytes(), re.M | re.I):
            for directory in (file.parent, TESTS / "programs", ROOT):
                header = (directory / name.decode()).resolve()
                if header.is_file() and header not in files:
                    files.append(header)
    return files
