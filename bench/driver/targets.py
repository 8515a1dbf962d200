"""The project's speed and memory targets, and whether a table of figures meets them."""
from dataclasses import dataclass
from typing import Iterator

from .contenders import BASELINE, BUILDS, CHECKED, FLOOR, OURS, PEERS, UCX_FLOOR
from .results import Cells, Table
from .suites import GROWTH, measured_as

MET, LEVEL, MISSED, UNMEASURED = "met", "level", "MISSED", "not measured"

NOISE = 1.1  # two libraries that do the same work differ by this much from run to run
MICROSECOND = 1000
FEW_NANOSECONDS = 5  # a ratio of times below this says more about code alignment than about the library

LEADS: dict[str, dict[str, float]] = {
    "host": {"heap.p8": 4, "heap.g8": 4, "heap.fetch_add": 4,
             "global.p8": 25, "global.g8": 25, "global.fetch_add": 25, "all.malloc_free": 2},
    "tcp": {"heap.p8": 200, "all.histogram": 100, "heap.iput1k": 100, "heap.get8_nbi": 50, "heap.get1m": 1.5},
    "oversubscribed": {"all.lock": 2, "all.barrier": 2, "all.reduce8": 2},
    "startup": {"2pes.wall_time": 10},
}
LEAST_LEAD_OVER_TCP = 0.95
NEVER_SLOWER = ("transfers", "collectives", "allocator", "programs")
MOST_OVER_UCX = 1.03
CEILINGS = {"direct.idle_cpu": 1, "tcp.idle_cpu": 1, "added_memory": 64, **dict.fromkeys(GROWTH, 3)}


@dataclass(frozen=True)
class Verdict:
    target: str
    figure: float | None
    result: str


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator is not None and denominator else None


def lead(cells: Cells) -> float | None:
    """The better peer's figure over ours."""
    return ratio(min((cells[name] for name in PEERS if name in cells), default=None), cells.get(OURS))


def over_floor(cells: Cells) -> float | None:
    return ratio(cells.get(OURS), cells.get(FLOOR))


def at_most(what: str, figure: float | None, limit: float) -> Verdict:
    result = UNMEASURED if figure is None else MET if figure <= limit else MISSED
    return Verdict(f"{what} <= {limit:.3g}", figure, result)


def lead_of_at_least(cells: Cells, limit: float) -> Verdict:
    figure = lead(cells)
    if figure is None:
        result = UNMEASURED
    elif figure >= limit:
        result = MET
    else:
        result = LEVEL if limit == 1 and figure * NOISE >= 1 else MISSED
    return Verdict(f"lead >= {limit:g}", figure, result)


def against_other_rows(table: Table, row: str) -> Iterator[Verdict]:
    """The ways of an irregular kernel are held against each other, and a computing PE against a waiting one."""
    def over(other: str) -> float | None:
        return ratio(table[row].get(OURS), table.get(other, {}).get(OURS))

    kernel, _, way = row.rpartition(".")
    if way == "items":
        yield at_most("over by hand", over(f"{kernel}.by_hand"), 1.25)
    elif way == "forall" and kernel.startswith("direct."):
        yield at_most("over plain", over(f"{kernel}.plain"), 1.1)
    elif way == "forall" and f"{kernel}.nonblocking" in table:
        yield at_most("over non-blocking", over(f"{kernel}.nonblocking"), 2)
    elif row == "get_from_computing":
        yield at_most("over waiting", over("get_from_waiting"), 2.5)


def verdicts(suite: str, table: Table, row: str) -> Iterator[Verdict]:
    cells = table[row]
    is_tiny = max(cells.values(), default=FEW_NANOSECONDS) < FEW_NANOSECONDS
    if row in LEADS.get(suite, {}):
        yield lead_of_at_least(cells, LEADS[suite][row])
    elif suite in ("tcp", "transfers-tcp", "collectives-tcp"):
        yield lead_of_at_least(cells, LEAST_LEAD_OVER_TCP)
    elif suite in NEVER_SLOWER and not is_tiny:
        yield lead_of_at_least(cells, 1)
    if UCX_FLOOR in cells:
        yield at_most("over bare UCX", cells.get(f"over {UCX_FLOOR}"), MOST_OVER_UCX)
    if BASELINE in cells:
        yield at_most("over baseline", cells.get(f"over {BASELINE}"), NOISE)
    if suite == "host" and measured_as(row, FLOOR) and cells.get(OURS, FEW_NANOSECONDS) >= FEW_NANOSECONDS:
        yield at_most("over floor", over_floor(cells), 1.1 if row.endswith(("put1m", "get1m")) else 1.5)
    if suite == "variants" and not is_tiny:
        for name in (name for name in BUILDS if measured_as(row, name)):
            yield at_most(f"{name} / plain", ratio(cells.get(name), cells.get(OURS)), 1.2)
    if suite == "timeline" and cells.get(OURS, 0) >= MICROSECOND / NOISE:
        yield at_most("timeline / plain", ratio(cells.get("timeline"), cells.get(OURS)), 1.1)
    if suite in ("irregular", "loops", "unattended"):
        yield from against_other_rows(table, row)
    if suite == "overlap":
        yield at_most("figure", cells.get(OURS), 1.5 if row.startswith("direct.") else 1.2)
    if suite == "races":
        yield at_most("checked / plain", ratio(cells.get(CHECKED), cells.get(OURS)), 5 if "memory" in row else 10)
        if row == "late_memory":
            yield at_most("growth", ratio(cells.get(CHECKED), table.get("early_memory", {}).get(CHECKED)), NOISE)
    if row in CEILINGS:
        yield at_most("figure", cells.get(OURS), CEILINGS[row])
