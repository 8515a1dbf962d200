"""The options, and the two things that the driver does: measure, and report what was measured."""
import argparse
import resource
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

from . import contenders, results, tables
from .contenders import NAMES, PEERS, Contender
from .rounds import Runner
from .suites import GROUPS, SUITE_NAMES, Suite, all_suites


class UsageError(Exception):
    pass


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def pe_counts(text: str) -> list[int]:
    counts = [positive(word) for word in text.split(",")]
    if min(counts) < 2:
        raise argparse.ArgumentTypeError("a job needs at least 2 PEs")
    return counts


def contender_names(text: str) -> list[str]:
    for name in text.split(","):
        if name not in NAMES:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(NAMES)}")
    return text.split(",")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description="Measures Quietus beside Open MPI and the floor.")
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join([*SUITE_NAMES, *GROUPS])} (default: host)")
    add("--rows", type=lambda text: text.split(","), metavar="PATTERN,...", help="such as p8,all.lock or 'reduce.*MiB'")
    add("--rounds", type=positive, metavar="N", help="runs per contender, of which the median counts")
    add("--round-ms", type=positive, metavar="MS", help="the least time for each of a row's five timings")
    add("--pes", type=pe_counts, default=[], metavar="N,...", help="PE counts for the collectives and scale suites")
    add("--only", type=contender_names, default=NAMES, metavar="NAME,...", help=f"among {', '.join(NAMES)}")
    add("--no-save", action="store_true", help="leave the saved figures alone")
    add("--verbose", action="store_true", help="show each job's command and duration")
    add("--report", action="store_true", help="measure nothing: plot the saved figures and print them as Markdown")
    add("--plots", type=Path, metavar="DIR", help="where --report draws (default: WORK/plots)")
    add("--plot-format", choices=("svg", "png"), default="svg")
    add("--quietus", type=Path, default=Path("stage"), metavar="PREFIX", help="default: stage")
    add("--baseline", type=Path, metavar="PREFIX", help="another Quietus, such as the last release, to run beside it")
    add("--openmpi", type=Path, default=Path("/usr"), metavar="PREFIX", help="default: /usr")
    add("--openmpi5", type=Path, metavar="PREFIX", help="a second Open MPI")
    add("--work", type=Path, default=Path("bench-work"), metavar="DIR", help="default: bench-work")
    add("--results", type=Path, metavar="FILE", help="default: WORK/results.json")
    options = parser.parse_intermixed_args(arguments)
    options.results = options.results or options.work / "results.json"
    options.plots = options.plots or options.work / "plots"
    return options


def choose_suites(options: argparse.Namespace) -> list[Suite]:
    words = options.suites or ["all" if options.report else "host"]
    names = [name for word in words for name in GROUPS.get(word, [word])]
    for name in names:
        if name not in SUITE_NAMES:
            raise UsageError(f"no suite is named {name!r}; there are {', '.join([*SUITE_NAMES, *GROUPS])}")
    suites = [suite.only(options.rows or [""]) for suite in all_suites(options.pes) if suite.name in names]
    if not any(suite.jobs for suite in suites):
        raise UsageError(f"no row of {', '.join(words)} matches {','.join(options.rows)}")
    return [replace(suite, jobs=tuple(replace(job, rounds=options.rounds or job.rounds,
                                              round_ms=options.round_ms or job.round_ms) for job in suite.jobs))
            for suite in suites if suite.jobs]


def find_contenders(options: argparse.Namespace) -> dict[str, Contender]:
    found = [*contenders.quietus_builds(options.quietus.absolute()), contenders.floor(), contenders.ucx_floor()]
    if options.baseline:
        found.append(contenders.baseline(options.baseline.absolute()))
    advice = ("install Debian's openmpi-bin and libopenmpi-dev", "set OPENMPI5_PREFIX to compare with Open MPI 5")
    for name, prefix, remedy in zip(PEERS, (options.openmpi, options.openmpi5), advice):
        if name not in options.only:
            continue
        if prefix and (peer := contenders.open_mpi(name, prefix.absolute())):
            found.append(peer)
        else:
            reason = f"no Open MPI with OpenSHMEM in {prefix}; " if prefix else ""
            print(f"bench: skipping {name}: {reason}{remedy}", file=sys.stderr)
    return {contender.name: contender for contender in found if contender.name in options.only}


def measure(options: argparse.Namespace, suites: list[Suite]) -> int:
    if contenders.OURS in options.only and not (options.quietus / "bin/oshrun").exists():
        raise UsageError(f"Quietus is not installed in {options.quietus}; run `make stage` or give --quietus PREFIX")
    saved = results.Results(results.describe_machine()) if options.no_save else results.load(options.results)
    if saved.machine != results.describe_machine():
        raise UsageError(f"{options.results} was measured on {saved.machine}; remove it or give --results FILE")
    runner = Runner(find_contenders(options), options.work.absolute(), options.verbose)
    saved.labels |= {name: contender.label for name, contender in runner.contenders.items()}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    measured = {}
    for suite in suites:
        started = time.monotonic()
        table = measured[suite.name] = runner.run_suite(suite)
        print(f"\n{suite.name}: {suite.title} ({time.monotonic() - started:.0f} s)")
        print(tables.as_text(tables.full_grid(suite.name, table, saved.labels)), flush=True)
        if not options.no_save:
            saved.merge(suite.name, table)
            saved.save(options.results)
    print(f"\n{tables.summary(measured)}" + ("" if options.no_save else f" The figures are in {options.results}."))
    return 1 if runner.quietus_failed else 0


def draw_plots(options: argparse.Namespace, saved: results.Results, suites: list[Suite]) -> dict[str, str]:
    """Returns each plot's path as seen from a page beside the plots' directory."""
    try:
        from . import plots
    except ImportError:
        print("bench: drawing no plots: install Debian's python3-matplotlib", file=sys.stderr)
        return {}
    links = {}
    for suite in suites:
        if suite.name in plots.FIGURES and any(saved.tables[suite.name].values()):
            path = options.plots / f"{suite.name}.{options.plot_format}"
            plots.draw(suite, saved.tables[suite.name], saved.labels, path)
            links[suite.name] = f"{options.plots.absolute().name}/{path.name}"
    return links


def report(options: argparse.Namespace, suites: list[Suite]) -> int:
    saved = results.load(options.results)
    suites = [suite for suite in suites if saved.tables.get(suite.name)]
    if not suites:
        raise UsageError(f"{options.results} has no figures to report; run `make bench` or `make bench-all` first")
    for suite in suites:  # rows that were measured at different times are saved in that order
        table = saved.tables[suite.name]
        saved.tables[suite.name] = {row: table[row] for row in [*suite.rows(), *table] if row in table}
    print(tables.markdown_report(saved, suites, draw_plots(options, saved, suites)))
    return 0


def main(arguments: list[str]) -> int:
    """Fails when Quietus crashes, hangs or moves wrong data; never for its speed, or for a peer."""
    options = parse(arguments)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # a job has a session of its own, so we must live to end it
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        return (report if options.report else measure)(options, choose_suites(options))
    except (UsageError, results.ResultsError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
