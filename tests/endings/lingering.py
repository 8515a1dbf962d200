"""For tests that interrupt lingers.c from outside."""

from pathlib import Path

from harness import Job, build

ACTIVITIES = ["transfer", "collective", "finalize"]


def lingers() -> Path:
    return build(Path(__file__).with_name("lingers.c"))


def wait_until_ready(job: Job, pes: int) -> list[int]:
    """Returns each PE's process ID, once all are at their activity."""
    return [int(job.wait_for_output(rf"^ready {pe} (\d+)\n", limit=60)[1]) for pe in range(pes)]
