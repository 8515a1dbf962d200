"""Runs jobs with random endings, PE counts, paths, link modes, launchers and delays, and reports those that go wrong.

A job follows from its seed alone: "make soak JOBS=1 SEED=n" repeats one.
"""

import argparse
import random
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ending_cases import ALL_CASES, HERE, LINK_MODES, applicable, fault, fault_of, run_apart
from harness import PATHS, SANITIZER, build

TIME_LIMIT = 60
MEMORY_LIMIT = 4 << 30  # of address space, for each process
LINKS = ["shared"] if SANITIZER else ["shared", "static", "archive"]
LAUNCHER_WEIGHTS = {"oshrun": 85, "none": 5, "hydra": 7, "mpirun": 3}
PE_COUNTS = [1, 2, 2, 2, 3, 3, 4, 4, 5, 8]


def run_job(seed: int, programs: dict[tuple[str, str], Path]) -> str:
    choose = random.Random(seed)
    launcher, = choose.choices(list(LAUNCHER_WEIGHTS), list(LAUNCHER_WEIGHTS.values()))
    pes = 1 if launcher == "none" else choose.choice(PE_COUNTS)
    path = choose.choice(["direct", *PATHS])
    link = choose.choice([link for link in LINKS if (launcher, link) != ("mpirun", "static")])
    case = choose.choice(applicable(ALL_CASES, pes, launcher))

    def check(program: Path) -> str:
        result = run_apart(program, case.name, pes=pes, path=path, launcher=launcher, env={"DELAY_SEED": seed},
                           limit=TIME_LIMIT, aborts=case.status != 0)
        problem = fault(case, result, pes)
        return problem and f"{problem}, got {result!r}"

    problem = fault_of(check, programs[case.source, link])
    return problem and f"SEED={seed}: {case.name}, {link}, {launcher}, {pes} PEs, {path}: {problem}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1, help="of the first job; the others count on from it")
    parser.add_argument("--at-once", type=int, default=8)
    options = parser.parse_args()

    programs = {(source, link): build(HERE / source, *LINK_MODES[link])
                for source in {case.source for case in ALL_CASES} for link in LINKS}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not SANITIZER:  # which reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))

    started, failed = time.monotonic(), 0
    with ThreadPoolExecutor(options.at_once) as pool:
        seeds = range(options.seed, options.seed + options.jobs)
        for count, problem in enumerate(pool.map(lambda seed: run_job(seed, programs), seeds), 1):
            if problem:
                failed += 1
                print(problem, flush=True)
            if count % 500 == 0 or count == options.jobs:
                print(f"soak: {count - failed} passed, {failed} failed, {time.monotonic() - started:.0f} s", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
