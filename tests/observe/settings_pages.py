"""Writes the table of settings into the manual's page and the man page: settings_pages.py OSHINFO"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = re.compile(r"(The rows come from[^\n]*\n).*?([^\n]*End of the rows)", re.DOTALL)


def markdown(rows: list[list[str]]) -> str:
    lines = [f"| `{name}` | {default} | {forms} | {meaning} |\n" for name, _, default, forms, meaning in rows]
    return "\n| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n" + "".join(lines) + "\n"


def roff(rows: list[list[str]]) -> str:
    entries = [f".TP\n.B {name}\n{meaning}\nTakes {forms}.\nDefault: {default}.\n"
               for name, _, default, forms, meaning in rows]
    return "".join(entries).replace("-", r"\-").replace("^", r"\(ha")


def with_rows(page: Path, rows: str) -> str:
    text, count = ROWS.subn(lambda match: match[1] + rows + match[2], page.read_text())
    assert count == 1, f"{page} has lost the comments that mark its rows"
    return text


def current_pages(oshinfo: Path) -> dict[Path, str]:
    """What each page should hold."""
    output = subprocess.run([oshinfo, "--parsable"], env={}, capture_output=True, text=True, check=True).stdout
    rows = [line.split("\t") for line in output.splitlines()]
    pages = {ROOT / "docs/settings.md": markdown(rows), ROOT / "tools/oshinfo/quietus-settings.7": roff(rows)}
    return {page: with_rows(page, text) for page, text in pages.items()}


if __name__ == "__main__":
    for path, content in current_pages(Path(sys.argv[1]).resolve()).items():
        path.write_text(content)
