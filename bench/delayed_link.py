#!/usr/bin/python3
"""Runs examples/conjugate_gradient.c between network namespaces with a delay on their links, and says how much of
its reductions' time the non-blocking form hides. It needs Hydra, vde-switch and vde-wirefilter."""
import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/hosts"))
from cluster import Cluster, Unavailable  # noqa: E402

TARGET = 0.8


def hidden_shares(output: str) -> tuple[float, float]:
    """By the time spent in the reductions' calls, and by the time that the whole solve gained."""
    (whole, reducing), (overlapped, left) = (
        map(float, times) for times in re.findall(r"([\d.]+) s, of which ([\d.]+) s", output))
    return 1 - left / reducing, (whole - overlapped) / reducing


def measure(program: Path, hosts: int, delay_ms: float, rounds: int) -> list[tuple[float, float]]:
    with contextlib.closing(Cluster(hosts)) as cluster:
        for name in cluster.names:
            cluster.delay_link(name, delay_ms / 2, program.parent)
        command = [*cluster.on_front_end(), "mpiexec.hydra", "-hosts", ",".join(cluster.names), "-n", str(hosts),
                   str(program), "128", "2048", "100"]
        settings = os.environ | cluster.environment()
        return [hidden_shares(subprocess.check_output(command, env=settings, text=True, timeout=120))
                for _ in range(rounds)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quietus", type=Path, default=Path("stage"), metavar="PREFIX")
    parser.add_argument("--hosts", type=int, default=2, choices=range(2, 9))
    parser.add_argument("--delay-ms", type=float, default=2, help="one way, from host to host")
    parser.add_argument("--rounds", type=int, default=9, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        program = Path(work) / "conjugate_gradient"
        subprocess.check_call([options.quietus / "bin/oshcc", "-O2", ROOT / "examples/conjugate_gradient.c",
                               "-o", program])
        try:
            rounds = measure(program, options.hosts, options.delay_ms, options.rounds)
        except Unavailable as reason:
            print(f"bench: cannot make delayed links here: {reason}", file=sys.stderr)
            return 1
    in_calls, in_all = (statistics.median(shares) for shares in zip(*rounds))
    print(f"{options.hosts} hosts, {options.delay_ms:g} ms apart: {in_calls:.0%} of the reductions' time is hidden, "
          f"and the solve gains {in_all:.0%} of it; target {TARGET:.0%}: "
          f"{'met' if min(in_calls, in_all) >= TARGET else 'MISSED'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
