"""Runs the jobs of phases.c and reads what they wrote."""

import json
from pathlib import Path
from typing import Any

from harness import TESTS, Result, Settings, build, run

SOURCE = TESTS / "observe/phases.c"


def line_of(comment: str) -> int:
    [number] = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"/* {comment} */")]
    return number


def phases(job: str, **how: Any) -> Result:
    return run(build(SOURCE, "-fno-optimize-sibling-calls"), job, **how)


def observed(job: str, directory: Path, env: Settings | None = None, **how: Any) -> tuple[Any, Any]:
    """The profile and the timeline's events."""
    result = phases(job, options=["--profile", "run.html", "--timeline", "time.json"], cwd=directory, env=env, **how)
    assert (result.status, result.err) == (0, ""), result
    return read(directory / "run.json"), read(directory / "time.json")["traceEvents"]


def read(file: Path) -> Any:
    return json.loads(file.read_text())


def sites_at(profile: Any, comment: str) -> list[Any]:
    return [site for site in profile["sites"] if (site["file"], site["line"]) == (str(SOURCE), line_of(comment))]
