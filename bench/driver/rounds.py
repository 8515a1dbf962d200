"""Runs a suite: the contenders take turns, and each keeps its median figure for every row."""
import shlex
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import BASELINE, CHECKED, OURS, PAIRED, VARIANTS, BuildError, Contender
from .launch import Outcome, launch
from .results import Cells, Table
from .suites import WALL_TIME, Job, Suite, measured_as

MAX_FAILURES = 3  # of one contender in one job, after which it is left out


@dataclass
class Entrant:
    """One contender's progress through one job."""
    contender: Contender
    executable: Path
    rows: list[str]
    figures: dict[str, list[float]] = field(default_factory=dict)
    failures: int = 0


def paired_ratios(entrants: list[Entrant], row: str) -> Cells:
    """The median of the rounds' ratios, which a machine that changes its speed during the run does not disturb."""
    figures = {entrant.contender.name: entrant.figures.get(row, []) for entrant in entrants}
    ratios = {name: [ours / theirs for ours, theirs in zip(figures.get(OURS, []), figures.get(name, [])) if theirs]
              for name in PAIRED}
    return {f"over {name}": statistics.median(found) for name, found in ratios.items() if found}


@dataclass
class Runner:
    contenders: dict[str, Contender]
    work: Path
    verbose: bool = False
    quietus_failed: bool = False
    built: dict[tuple[str, str], Path] = field(default_factory=dict)

    def run_suite(self, suite: Suite) -> Table:
        table: Table = {row: {} for row in suite.rows()}
        for job in suite.jobs:
            entrants = self.enter(job)
            for turn in range(job.rounds):
                for entrant in reversed(entrants) if turn % 2 else entrants:
                    self.run_round(job, entrant)
            for entrant in entrants:
                for row in job.rows:
                    if figures := entrant.figures.get(measured_as(row, entrant.contender.name) or ""):
                        table[job.prefix + row][entrant.contender.name] = statistics.median(figures)
            for row in job.rows:
                table[job.prefix + row] |= paired_ratios(entrants, row)
        return table

    def enter(self, job: Job) -> list[Entrant]:
        entrants = []
        for name in (name for name in (*job.contenders, BASELINE) if name in self.contenders):
            contender = self.contenders[name]
            rows = list(dict.fromkeys(filter(None, (measured_as(row, name) for row in job.rows))))
            try:
                if (name, job.program) not in self.built:
                    self.built[name, job.program] = contender.build(job.program, self.work)
                entrants.append(Entrant(contender, self.built[name, job.program], rows))
            except (BuildError, OSError) as error:
                self.complain(contender, f"cannot build {job.program}.c", str(error))
        return entrants

    def run_round(self, job: Job, entrant: Entrant) -> None:
        """After a failure, drops the row that it happened in and carries on with the rest."""
        pending = list(entrant.rows)
        while pending and entrant.failures < MAX_FAILURES:
            outcome = self.run_job(job, entrant, pending)
            figures = outcome.figures | ({} if outcome.failure else {WALL_TIME: outcome.seconds * 1e3})
            for row in figures.keys() & pending:
                entrant.figures.setdefault(row, []).append(figures[row])
            pending = [row for row in pending if row not in figures]
            if outcome.failure or pending:
                where = f"in {job.prefix}{pending[0]}" if pending else f"at the end of {job.program}"
                self.complain(entrant.contender, f"{outcome.failure or 'no figure'} {where}", outcome.errors)
                entrant.failures += 1
            if pending:
                entrant.rows.remove(pending.pop(0))

    def run_job(self, job: Job, entrant: Entrant, rows: list[str]) -> Outcome:
        contender = entrant.contender
        command = contender.launch_command(entrant.executable, job.pes) + rows
        settings = contender.launch_environment(job.tcp, job.heap_mib) | {"BENCH_ROUND_MS": f"{job.round_ms:g}"}
        outcome = launch(command, settings, job.patience)
        if self.verbose:
            words = [f"{name}={value}" for name, value in settings.items()] + command
            print(f"{outcome.seconds:6.2f} s  {shlex.join(words)}", file=sys.stderr)
        return outcome

    def complain(self, contender: Contender, what: str, detail: str) -> None:
        self.quietus_failed |= contender.name in (OURS, *VARIANTS, CHECKED)
        print(f"bench: {contender.label}: {what}", file=sys.stderr)
        for line in detail.strip().splitlines()[:8]:
            print(f"    {line}", file=sys.stderr)
