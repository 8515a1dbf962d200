"""What is measured: each suite is a table, filled by one or more jobs."""
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Iterable

from .contenders import BUILDS, CHECKED, FLOOR, OURS, PEERS, UCX_FLOOR, cores

SIZES = {f"{count}{unit}": count << shift
         for unit, shift in (("B", 0), ("KiB", 10), ("MiB", 20))
         for count in (1 << power for power in range(10)) if 8 <= count << shift <= 4 << 20}

WALL_TIME = "wall_time"  # the one row that the driver measures, and not the program
UNITS = {WALL_TIME: "ms", "start_time": "ms", "memory": "MiB", "descriptors": "count", "idle_cpu": "%",
         "growth": "ratio", "over_blocking": "ratio"}


def sweep_rows(*series: str) -> tuple[str, ...]:
    return tuple(f"{name}.{size}" for name in series for size in SIZES)


# Rows are listed in the order in which their program runs them.
HEAP = tuple(f"heap.{row}" for row in "p8 put8_quiet g8 fetch_add pingpong put1m get1m iput1k get8_nbi".split())
GLOBAL = tuple(f"global.{row}" for row in "p8 g8 fetch_add put1m".split())
ALL = tuple(f"all.{row}" for row in "histogram lock barrier reduce8 reduce1m malloc_free".split())
YARDSTICK = HEAP + GLOBAL + ALL
TRANSFERS = sweep_rows("put_latency", "get_latency", "put_stream", "get_stream")
COLLECTIVES = sweep_rows("broadcast", "reduce", "fcollect", "alltoall")
TIMELINE_DIRECT = tuple(f"get_latency.{size}" for size in ("8B", "32KiB", "64KiB"))
OVERLAP = ("sync.0B.over_blocking", *(f"{name}.{size}.over_blocking" for size in ("8B", "1KiB", "32KiB", "1MiB")
                                      for name in ("reduce", "broadcast", "fcollect", "alltoall")))
MANY_ROUNDS = 9  # for close calls: a single figure is often a fifth off, either way
PAIRS_WITH_UCX = 31  # for a target of 3%
FOOTPRINT = ("start_time", "memory", "descriptors", "all_pairs_memory", "all_pairs_descriptors")
KERNELS = ("gather", "chase", "count", "search")
WAYS = ("plain", "forall", "calls", "items", "by_hand")
LOOPS = tuple(f"{table}.{way}" for table in ("small", "large") for way in ("nonblocking", "forall"))
UNATTENDED = ("put_after_pause", "end_of_burst", "end_of_stream", "plain_pingpong", "get_from_waiting",
              "get_from_computing", "work_alone", "work_while_serving")
PASSES = tuple(f"{table}.{which}_pass" for table in ("filled", "untouched") for which in ("first", "later"))
GROWTH = tuple(f"{objects}.growth" for objects in ("locks", "psyncs", "contexts", "teams"))
WITHOUT_CONTEXT = ("all.barrier", "all.reduce8", "all.reduce1m", "all.malloc_free")


def unit_of(row: str) -> str:
    return next((unit for ending, unit in UNITS.items() if row.endswith(ending)), "ns")


def split_size(row: str) -> tuple[str, str]:
    """Gives a sweep row's series and size. For any other row the size is empty."""
    series, _, size = row.rpartition(".")
    return (series, size) if size in SIZES else (row, "")


def measured_as(row: str, contender: str) -> str | None:
    """The row that a contender runs for `row`, if any."""
    if contender == FLOOR:
        return None if row == "all.malloc_free" else row.replace("global.", "heap.")
    return None if contender == "context" and row in WITHOUT_CONTEXT else row


@dataclass(frozen=True)
class Job:
    program: str
    rows: tuple[str, ...]
    contenders: tuple[str, ...] = (OURS, *PEERS)
    pes: int = 2
    tcp: bool = False
    prefix: str = ""  # tells its rows from those of the suite's other jobs
    rounds: int = 3
    round_ms: float = 5
    heap_mib: int = 0  # for peers, where their default is too small
    patience: float = 20  # seconds without a figure after which the job counts as hung


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    jobs: tuple[Job, ...]

    def rows(self) -> list[str]:
        return list(dict.fromkeys(job.prefix + row for job in self.jobs for row in job.rows))

    def only(self, patterns: list[str]) -> "Suite":
        """Keeps the rows that a shell pattern matches, from the start of any of their dot-separated parts."""
        def kept(job: Job) -> tuple[str, ...]:
            return tuple(row for row in job.rows
                         if any(fnmatchcase(f".{job.prefix}{row}", f"*.{pattern}*") for pattern in patterns))
        return replace(self, jobs=tuple(replace(job, rows=kept(job)) for job in self.jobs if kept(job)))


def beside_ucx(job: Job) -> Job:
    return replace(job, tcp=True, contenders=(UCX_FLOOR, *job.contenders), rounds=PAIRS_WITH_UCX, round_ms=1)


def collective_jobs(counts: Iterable[int], tcp: bool) -> tuple[Job, ...]:
    jobs = (Job("collectives", COLLECTIVES, pes=pes, tcp=tcp, prefix=f"{pes}pes.", round_ms=1,
                rounds=MANY_ROUNDS if pes <= cores() else 3, heap_mib=256 + 16 * pes) for pes in counts)
    return tuple(beside_ucx(job) if tcp and job.pes == 2 else job for job in jobs)


def scale_jobs(counts: Iterable[int]) -> tuple[Job, ...]:
    return tuple(Job("footprint", FOOTPRINT, (OURS, PEERS[0]), pes, tcp, f"{path}.{pes}pes.", rounds=1, patience=60)
                 for path, tcp in (("direct", False), ("tcp", True)) for pes in counts)


def all_suites(pe_counts: list[int]) -> list[Suite]:
    """`pe_counts`, if not empty, replaces the counts of the suites that try several."""
    with_floor = (OURS, *PEERS, FLOOR)
    paths = (("direct.", False), ("tcp.", True))
    crowd = 4 * cores()
    return [
        Suite("host", "The yardstick, 2 PEs on one host",
              (Job("yardstick", YARDSTICK, with_floor, rounds=MANY_ROUNDS),)),
        Suite("variants", "The yardstick under SHMEM_THREAD_MULTIPLE, on a user context and linked statically",
              (Job("yardstick", YARDSTICK, (OURS, *BUILDS), rounds=MANY_ROUNDS),)),
        Suite("timeline", "The cost of the timeline, 2 PEs",
              tuple(Job("transfers", rows, (OURS, "timeline"), tcp=tcp, prefix=prefix, rounds=5)
                    for (prefix, tcp), rows in zip(paths, (TIMELINE_DIRECT, ("get_latency.8B",))))),
        Suite("oversubscribed", f"{crowd} PEs on {cores()} cores",
              (Job("yardstick", ("all.lock", "all.barrier", "all.reduce8"), pes=crowd, round_ms=20),)),
        Suite("tcp", "The yardstick, 2 PEs over TCP",
              (beside_ucx(Job("yardstick", HEAP + ALL)),)),
        Suite("startup", "A job that only starts and finalizes",
              (Job("empty", (WALL_TIME,), prefix="2pes.", rounds=5),)),
        Suite("transfers", "Puts and gets by size, 2 PEs on one host",
              (Job("transfers", TRANSFERS, with_floor, rounds=MANY_ROUNDS, round_ms=1),)),
        Suite("transfers-tcp", "Puts and gets by size, 2 PEs over TCP",
              (beside_ucx(Job("transfers", TRANSFERS)),)),
        Suite("collectives", "Collectives by size and PE count, on one host",
              collective_jobs(pe_counts or (2, 4, 8), tcp=False)),
        Suite("collectives-tcp", "Collectives by size and PE count, over TCP",
              collective_jobs(pe_counts or (2,), tcp=True)),
        Suite("allocator", "The allocator with 100,000 live blocks, 2 PEs",
              (Job("allocator", ("fill", "replace", "drain"), round_ms=10),)),
        Suite("memory", "Random atomics on a new table, refilling a large block, and ten times the objects, 2 PEs",
              (Job("large_blocks", (*PASSES, "refill"), heap_mib=768), Job("growth", GROWTH, (OURS,), rounds=1))),
        Suite("programs", "Whole programs on 2 PEs: time per update, per step and per key",
              tuple(Job(program, (program,), tcp=tcp, prefix=prefix, rounds=5, round_ms=20)
                    for prefix, tcp in paths for program in ("random_access", "stencil", "bucket_sort"))),
        Suite("irregular", "Irregular kernels on 2 PEs, each written five ways",
              tuple(Job(kernel, tuple(f"{kernel}.{way}" for way in WAYS), (OURS,), tcp=tcp, prefix=prefix, round_ms=20)
                    for prefix, tcp in paths for kernel in KERNELS)),
        Suite("loops", "Gets over TCP in shmemx_forall and in a loop of non-blocking gets, on 2 PEs",
              (Job("loops", LOOPS, (OURS,), tcp=True, rounds=MANY_ROUNDS, round_ms=10),)),
        Suite("unattended", "2 PEs over TCP, while a program stays outside the library",
              (Job("unattended", UNATTENDED, (OURS,), tcp=True),)),
        Suite("overlap", "A non-blocking collective that is awaited at once, over the blocking one, on 2 PEs",
              tuple(Job("overlap", OVERLAP, (OURS,), tcp=tcp, prefix=prefix, round_ms=0.5)
                    for prefix, tcp in paths)),
        Suite("exchange", "The bucket sort by parcels and by an exchange, on 2 PEs: time per key",
              tuple(Job(program, (program,), (OURS,), tcp=tcp, prefix=prefix, round_ms=20)
                    for prefix, tcp in paths for program in ("bucket_sort", "exchange_sort"))),
        Suite("races", "Programs built with -fsanitize=shmem, on 2 PEs",
              (*(Job(program, (program,), (OURS, CHECKED), round_ms=20) for program in ("stencil", "bucket_sort")),
               Job("long_run", ("early_memory", "late_memory"), (OURS, CHECKED), rounds=1, patience=120))),
        Suite("scale", "Start-up time, and memory and descriptors per PE", scale_jobs(pe_counts or (8, 32, 128))),
        Suite("idle", "An idle PE's share of a core",
              tuple(Job("idle", ("idle_cpu",), (OURS,), tcp=tcp, prefix=prefix, rounds=1) for prefix, tcp in paths)),
        Suite("backlog", "10^8 atomics with no quiet at a slow target, over TCP",
              (Job("backlog", ("peak_memory", "added_memory"), (OURS,), tcp=True, rounds=1, patience=120),)),
    ]


SUITE_NAMES = [suite.name for suite in all_suites([])]
GROUPS = {"sweeps": ["transfers", "collectives", "allocator"], "all": SUITE_NAMES}
