"""An emulated machine with a Soft-RoCE device, booted once, that runs one job after another. See `guest`."""

import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from harness import PREFIX, Result, Settings, Word, wait_for

HERE = Path(__file__).resolve().parent
BOOT_LIMIT = 600  # the first boot fetches a kernel
# Emulation is so slow that a sound init can be reported.
SLOW_INIT = re.compile(r"^quietus: PE \d+: warning: standstill: shmem_init has been waiting .*\n", re.M)


class Guest:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._jobs = 0
        self._log = directory / "guest.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(["env", "GUEST_SECONDS=7200", HERE / "guest", HERE / "serve"],
                                             cwd=directory, stdout=log, stderr=log)
        assert self.shell("true", BOOT_LIMIT).status == 0

    def close(self) -> None:
        (self._directory / "stop").touch()
        self._process.wait(120)

    def shell(self, script: str, limit: float = 90) -> Result:
        """Fails the test if the script outlasts `limit` seconds."""
        __tracebackhide__ = True
        self._jobs += 1
        job = self._directory / str(self._jobs)
        started = time.monotonic()
        job.write_text(f"exec timeout -k 2 {limit} bash -c {shlex.quote(script)}")
        job.rename(job.with_suffix(".sh"))
        status = job.with_suffix(".status")

        def has_ended() -> bool:
            assert self._process.poll() is None, self._log.read_text()
            return status.exists() and status.read_text().endswith("\n")

        wait_for(has_ended, limit + 30, lambda: f"the guest hangs in {script}")
        out, err = (job.with_suffix(suffix).read_text(errors="replace") for suffix in (".out", ".err"))
        result = Result(int(status.read_text()), out, SLOW_INIT.sub("", err), time.monotonic() - started)
        assert result.seconds < limit, f"{script}: still running: {result!r}"
        return result

    def run(self, program: Path, *args: Word, hosts: int = 2, pes_each: int = 1, env: Settings | None = None,
            before: str = "", on_each_pe: str = "", wrapper: Sequence[str] = (), limit: float = 90) -> Result:
        """Runs a job with the default settings. The library tells hosts apart by their names.

        `before` is a script for the launcher's shell, and `on_each_pe` one for each PE's, where $host is set.
        """
        __tracebackhide__ = True
        copy = self._directory / f"{program.parent.name}-{program.name}"
        if not copy.exists():
            shutil.copy(program, copy)
        pes = hosts * pes_each
        pe_script = f'host=$((PMI_RANK / {pes_each})); hostname host$host\n{on_each_pe}\nexec "$@"'
        settings = [f"{name}={value}" for name, value in {"EXPECTED_PES": pes, **(env or {})}.items()]
        command = ["env", *settings, PREFIX / "bin/oshrun", "-n", pes, "unshare", "--uts", *wrapper, "sh", "-c",
                   pe_script, "sh", copy, *args]
        return self.shell(f"{before}\n{shlex.join(map(str, command))}", limit)
