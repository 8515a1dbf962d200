"""Draws the saved figures. Only this module needs matplotlib."""
from pathlib import Path
from typing import Any, Callable

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .contenders import FLOOR, OURS, PEERS
from .results import Table
from .suites import SIZES, Suite, split_size

COLORS = {OURS: "#0072b2", PEERS[0]: "#e69f00", PEERS[1]: "#cc79a7", FLOOR: "#555555"}
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "quietus", "axes.spines.top": False,
         "axes.spines.right": False, "axes.titlesize": 9, "grid.color": "#e4e4e4", "axes.axisbelow": True}
SIZE_TICKS = ("8B", "512B", "32KiB", "4MiB")
PLAIN = "{:,.10g}".format

Axes = Any
Points = dict[int, dict[str, float]]  # the contenders' figures at each x


def layer(name: str) -> int:
    """Where figures coincide, a peer must not hide Quietus."""
    return {OURS: 3, FLOOR: 4}.get(name, 2)


def draw_lines(axes: Axes, points: Points, convert: Callable[[int, float], float]) -> None:
    for name, color in COLORS.items():
        xs = [x for x in sorted(points) if points[x].get(name)]
        if xs:
            axes.plot(xs, [convert(x, points[x][name]) for x in xs], color=color, label=name, zorder=layer(name),
                      linestyle=":" if name == FLOOR else "-", linewidth=2 if name == OURS else 1.3,
                      marker="o" if len(xs) < 5 else "", markersize=3)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: PLAIN(y)))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.minorticks_off()
    axes.grid(True)


def draw_by_size(axes: Axes, table: Table, series: str, convert: Callable[[int, float], float]) -> None:
    draw_lines(axes, {size: table.get(f"{series}.{name}", {}) for name, size in SIZES.items()}, convert)
    axes.set_xticks([SIZES[name] for name in SIZE_TICKS], SIZE_TICKS)


def microseconds(_: int, ns: float) -> float:
    return ns / 1e3


def transfers_figure(table: Table) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    columns = (("latency", "latency, µs", microseconds),
               ("stream", "bandwidth, GB/s", lambda size, ns: size / ns),
               ("stream", "rate, million messages/s", lambda _, ns: 1e3 / ns))
    for line, direction in zip(figure.subplots(2, 3), ("put", "get")):
        for axes, (series, title, convert) in zip(line, columns):
            draw_by_size(axes, table, f"{direction}_{series}", convert)
            axes.set_title(f"{direction} {title}")
    return figure


def collectives_figure(table: Table) -> Figure:
    series = [split_size(row)[0].split(".") for row in table]
    counts = sorted({int(pes.removesuffix("pes")) for pes, _ in series})
    kinds = list(dict.fromkeys(kind for _, kind in series))
    figure = Figure(figsize=(9, 0.8 + 2 * len(counts)), layout="constrained")
    for line, pes in zip(figure.subplots(len(counts), len(kinds), sharey="row", squeeze=False), counts):
        line[0].set_ylabel("µs per call")
        for axes, kind in zip(line, kinds):
            draw_by_size(axes, table, f"{pes}pes.{kind}", microseconds)
            axes.set_title(f"{kind}, {pes} PEs")
    return figure


def scale_figure(table: Table) -> Figure:
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    counts = sorted({int(row.split(".")[1].removesuffix("pes")) for row in table})
    columns = {"start_time": "start-up, ms", "memory": "MiB per PE", "descriptors": "descriptors per PE"}
    for line, path in zip(figure.subplots(2, 3), ("direct", "tcp")):
        for axes, (row, title) in zip(line, columns.items()):
            draw_lines(axes, {pes: table.get(f"{path}.{pes}pes.{row}", {}) for pes in counts}, lambda _, y: y)
            axes.set_yscale("linear")
            axes.set_ylim(bottom=0)
            axes.set_xticks(counts, [f"{pes} PEs" for pes in counts])
            axes.set_title(f"{path}: {title}")
    return figure


def rows_figure(table: Table) -> Figure:
    figure = Figure(figsize=(8, 1.3 + 0.22 * len(table)), layout="constrained")
    axes = figure.subplots()
    for name, color in COLORS.items():
        points = [(cells[name], y) for y, cells in enumerate(table.values()) if name in cells]
        if points:
            axes.plot(*zip(*points), "|" if name == FLOOR else "o", color=color, label=name, zorder=layer(name),
                      markersize=11 if name == FLOOR else 6, markeredgewidth=1.5 if name == FLOOR else 0)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: PLAIN(x)))
    axes.minorticks_off()
    axes.set_xlabel("nanoseconds (less is better)")
    axes.set_yticks(range(len(table)), list(table))
    axes.invert_yaxis()
    axes.grid(True)
    return figure


FIGURES = {"host": rows_figure, "tcp": rows_figure, "programs": rows_figure, "scale": scale_figure,
           "transfers": transfers_figure, "transfers-tcp": transfers_figure,
           "collectives": collectives_figure, "collectives-tcp": collectives_figure}


def draw(suite: Suite, table: Table, labels: dict[str, str], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = FIGURES[suite.name](table)
        lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
        figure.legend(lines.values(), [labels.get(name, name) for name in lines], loc="lower center",
                      ncols=len(COLORS), frameon=False)
        figure.get_layout_engine().set(rect=(0, (margin := 0.3 / figure.get_figheight()), 1, 1 - margin))
        figure.suptitle(suite.title)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
