"""The saved figures. A row is always replaced whole, so that every ratio comes from one run."""
import json
import os
import platform
import re
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .contenders import cores

FORMAT = 1

Cells = dict[str, float]  # by contender
Table = dict[str, Cells]  # by row


class ResultsError(Exception):
    pass


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{cores()} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB"


@dataclass
class Results:
    machine: str
    labels: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    measured: dict[str, str] = field(default_factory=dict)  # when each suite was last run

    def merge(self, suite: str, table: Table) -> None:
        self.tables.setdefault(suite, {}).update(table)
        self.measured[suite] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        partial.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n")
        partial.replace(path)


def load(path: Path) -> Results:
    if not path.exists():
        return Results(describe_machine())
    try:
        saved = json.loads(path.read_text())
        if saved["format"] != FORMAT:
            raise ValueError(f"its format is {saved['format']}, not {FORMAT}")
        tables = {suite: {row: {name: float(figure) for name, figure in cells.items()} for row, cells in table.items()}
                  for suite, table in saved["tables"].items()}
        return Results(str(saved["machine"]), dict(saved["labels"]), tables, dict(saved["measured"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ResultsError(f"{path} is not a results file ({error}); remove it or name another") from error
