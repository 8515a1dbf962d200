"""Tables of figures, ratios and verdicts, as text for a terminal and as Markdown for the manual."""
from collections import Counter
from itertools import groupby

from .contenders import CHECKED, FLOOR, NAMES, OURS, PAIRED, PEERS, VARIANTS
from .results import Results, Table
from .suites import SIZES, Suite, split_size, unit_of
from .targets import LEVEL, MET, MISSED, UNMEASURED, Verdict, lead, over_floor, ratio, verdicts

Grid = list[list[str]]  # the first line is the heading, and the last column is prose

SHOWN_SIZES = ("8B", "4KiB", "128KiB", "4MiB")


def number(figure: float | None) -> str:
    if figure is None:
        return "-"
    decimals = 0 if figure >= 100 or figure == int(figure) else 1 if figure >= 10 else 2
    return f"{figure:.3g}" if 0.001 <= figure < 0.1 else f"{figure:,.{decimals}f}"


def describe(verdict: Verdict) -> str:
    figure = f" ({number(verdict.figure)})" if verdict.result == MISSED else ""
    return f"{verdict.target}: {verdict.result}{figure}"


def targets_cell(found: list[Verdict]) -> str:
    if len(found) > 1 and all(verdict.result == MET for verdict in found):
        return ", ".join(verdict.target for verdict in found) + f": {MET}"
    return "; ".join(map(describe, found))


def full_grid(suite: str, table: Table, labels: dict[str, str]) -> Grid:
    names = [name for name in NAMES if any(name in cells for cells in table.values())]
    ratios = {"Lead": lead} if set(names) & set(PEERS) else {}
    if FLOOR in names:
        ratios["Over floor"] = over_floor
    paired = [name for name in PAIRED if name in names]
    variants = [name for name in (*VARIANTS, CHECKED) if name in names]
    grid = [["Row", "Unit", *(labels.get(name, name) for name in names), *ratios,
             *(f"Over {labels.get(name, name)}" for name in paired),
             *(f"{name} / plain" for name in variants), "Targets"]]
    for row, cells in table.items():
        figures = [cells.get(name) for name in names] + [of(cells) for of in ratios.values()]
        figures += [cells.get(f"over {name}") for name in paired]
        figures += [ratio(cells.get(name), cells.get(OURS)) for name in variants]
        grid.append([row, unit_of(row), *map(number, figures), targets_cell(list(verdicts(suite, table, row)))])
    return grid


def sweep_grid(suite: str, table: Table) -> Grid:
    """A line for each series; the plots have every size."""
    grid = [["Series", *(f"{size}, ns" for size in SHOWN_SIZES), "Least lead", "Greatest lead", "Targets"]]
    for series in dict.fromkeys(split_size(row)[0] for row in table):
        rows = {size: f"{series}.{size}" for size in SIZES if f"{series}.{size}" in table}
        leads = sorted((figure, size) for size, row in rows.items() if (figure := lead(table[row])))
        extremes = [f"{number(figure)} at {size}" for figure, size in leads[:1] + leads[-1:]] or ["-", "-"]
        shown = [number(table.get(f"{series}.{size}", {}).get(OURS)) for size in SHOWN_SIZES]
        found = [verdict for row in rows.values() for verdict in verdicts(suite, table, row)]
        grid.append([series, *shown, *extremes, tally(found)])
    return grid


def tally(found: list[Verdict]) -> str:
    counts = Counter(verdict.result for verdict in found)
    return ", ".join(f"{counts[result]} {result}" for result in (MET, LEVEL, MISSED, UNMEASURED) if counts[result])


def worst_of_each_target(unmet: list[Verdict]) -> list[Verdict]:
    mildest_first = sorted(unmet, key=lambda verdict: (verdict.figure or 0) * (-1 if ">=" in verdict.target else 1))
    return list({verdict.target: verdict for verdict in mildest_first}.values())


def shortfalls(tables: dict[str, Table]) -> Grid:
    """Every missed target, and every other row in which a peer is ahead. A series of sizes takes one line."""
    grid = [["Suite", "Row", "Least lead", "Targets"]]
    for suite, table in tables.items():
        unmet = {row: [verdict for verdict in verdicts(suite, table, row) if verdict.result in (LEVEL, MISSED)]
                 for row in table}
        short = [row for row in table if unmet[row] or (lead(table[row]) or 1) < 1]
        for series, group in groupby(short, lambda row: split_size(row)[0]):
            rows = list(group)
            sizes = [size for row in rows if (size := split_size(row)[1])]
            where = ", ".join(sizes) if len(sizes) <= 3 else f"{len(sizes)} sizes from {sizes[0]} to {sizes[-1]}"
            found = worst_of_each_target([verdict for row in rows for verdict in unmet[row]])
            grid.append([suite, f"{series} at {where}" if sizes else series,
                         number(min(filter(None, (lead(table[row]) for row in rows)), default=None)),
                         "; ".join(map(describe, found))])
    return grid


def summary(tables: dict[str, Table]) -> str:
    found = [verdict for suite, table in tables.items() for row in table for verdict in verdicts(suite, table, row)]
    return f"Targets: {tally(found) or 'none for these rows'}."


def as_text(grid: Grid) -> str:
    widths = [max(map(len, column)) for column in zip(*grid)]
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:-1], widths[1:]), line[-1]]).rstrip()
                     for line in grid)


def as_markdown(grid: Grid) -> str:
    if not any(line[-1] for line in grid[1:]):
        grid = [line[:-1] for line in grid]
    rule = ["---" if title in ("Suite", "Row", "Series", "Unit", "Targets") else "--:" for title in grid[0]]
    return "\n".join(f"| {' | '.join(line)} |" for line in [grid[0], rule, *grid[1:]])


def markdown_report(results: Results, suites: list[Suite], plots: dict[str, str]) -> str:
    tables = {suite.name: results.tables[suite.name] for suite in suites}
    parts = [f"Measured on {results.machine}. Lead is the better peer's figure over Quietus's. {summary(tables)}"]
    for suite in suites:
        table = tables[suite.name]
        is_sweep = all(split_size(row)[1] for row in table) and len(table) > len(SHOWN_SIZES)
        grid = sweep_grid(suite.name, table) if is_sweep else full_grid(suite.name, table, results.labels)
        parts += [f"### {suite.title}", as_markdown(grid)]
        if suite.name in plots:
            parts.append(f"![{suite.title}]({plots[suite.name]})")
    if len(grid := shortfalls(tables)) > 1:
        parts += ["### Where Quietus is not ahead, or misses a target", as_markdown(grid)]
    return "\n\n".join(parts).replace("<=", "≤").replace(">=", "≥").replace(MISSED, "**missed**")
