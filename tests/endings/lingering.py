"""For tests that interrupt lingers.c from outside."""

import re
import time
from pathlib import Path

from harness import Job, build

ACTIVITIES = ["transfer", "collective", "finalize"]


def lingers() -> Path:
    return build(Path(__file__).with_name("lingers.c"))


def wait_until_ready(job: Job, pes: int) -> list[int]:
    """Returns each PE's process ID, once all are at their activity."""
    deadline = time.monotonic() + 60
    while len(ready := dict(re.findall(r"^ready (\d+) (\d+)\n", job.out, re.M))) < pes:
        assert job.process.poll() is None and time.monotonic() < deadline, f"not ready: {job.out}{job.err}"
        time.sleep(0.02)
    return [int(ready[str(pe)]) for pe in range(pes)]
