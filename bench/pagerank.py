#!/usr/bin/python3
"""Times examples/pagerank.cpp beside the same program in C, on one host and over TCP. OSHMEM_CC and OSHMEM_CXX choose
the compilers."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from driver import contenders, tables

SOURCES = {"oshcc": contenders.PROGRAMS / "pagerank.c",
           "oshc++": Path(__file__).resolve().parent.parent / "examples/pagerank.cpp"}
MOST_OVER_C = 1.1


def build(prefix: Path, wrapper: str, work: Path) -> Path:
    dialect = ["-std=c++17"] if wrapper == "oshc++" else []
    subprocess.run([str(prefix / "bin" / wrapper), "-O2", *dialect, str(SOURCES[wrapper]), "-o", str(work / wrapper)],
                   check=True)
    return work / wrapper


def run_once(command: list[str], settings: dict[str, str]) -> tuple[float, str]:
    """The seconds, and the answer."""
    timing, answer = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=True,
                                    timeout=300).stdout.splitlines()
    return float(timing.split()[-2]), answer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quietus", type=Path, default=Path("stage"), metavar="PREFIX")
    parser.add_argument("--pes", type=int, default=2)
    parser.add_argument("--vertices", type=int, default=200000)
    parser.add_argument("--rounds", type=int, default=15, help="pairs of runs that follow each other")
    options = parser.parse_args()
    prefix = options.quietus.absolute()
    ours = contenders.quietus_builds(prefix)[0]
    grid = [["PageRank", "C, ms", "C++, ms", "C++ over C", f"At most {MOST_OVER_C}"]]
    with tempfile.TemporaryDirectory() as work:
        commands = [[*ours.launch_command(build(prefix, wrapper, Path(work)), options.pes), str(options.vertices)]
                    for wrapper in SOURCES]
        for path, tcp in ("one host", False), ("TCP", True):
            pairs = [[run_once(command, ours.launch_environment(tcp, heap_mib=0)) for command in commands]
                     for _ in range(options.rounds)]
            if len(answers := {answer for pair in pairs for _, answer in pair}) != 1:
                print(f"bench: the answers differ: {answers}", file=sys.stderr)
                return 1
            times = [f"{1000 * statistics.median(seconds for seconds, _ in runs):.1f}" for runs in zip(*pairs)]
            ratio = statistics.median(cxx[0] / c[0] for c, cxx in pairs)
            grid.append([path, *times, f"{ratio:.2f}", "met" if ratio <= MOST_OVER_C else "MISSED"])
    print(tables.as_text(grid))
    return 0


if __name__ == "__main__":
    sys.exit(main())
