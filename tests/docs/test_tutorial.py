"""The tutorial's commands print what it shows, and its excerpts are those of its programs."""

import re
import shutil

import pytest

from harness import PREFIX, ROOT, run

PAGE = (ROOT / "docs/tutorial.md").read_text()
PROGRAMS = ROOT / "examples/tutorial"


def comparable(output):
    """PEs print in any order, and either of the two may report their race."""
    return sorted(re.sub(r"PE [01]", "PE n", line) if re.search("race on|status 66", line) else line
                  for line in output.splitlines())


def test_excerpts_come_from_the_program_that_was_last_linked():
    def unindented(text):
        return re.sub(r"^ +", "", text, flags=re.M)

    excerpts = list(re.finditer(r"```c\n(.*?)```", PAGE, re.S))
    assert excerpts
    for excerpt in excerpts:
        name = re.findall(r"examples/tutorial/(\w+\.c)", PAGE[:excerpt.start()])[-1]
        assert unindented(excerpt[1]) in unindented((PROGRAMS / name).read_text()), name


def test_every_program_is_shown_and_installed():
    shown = set(re.findall(r"examples/tutorial/(\w+\.c)", PAGE))
    assert shown == {file.name for file in PREFIX.glob("share/doc/*/examples/tutorial/*")}


@pytest.mark.no_sanitizer
def test_commands_print_what_is_shown(tmp_path):
    for source in PROGRAMS.glob("*.c"):
        shutil.copy(source, tmp_path)
    transcript = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.S))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]]
    assert steps
    settings = ['PATH="$0:$PATH"']
    for command, shown in steps:
        if command.startswith(("export ", "unset ")):
            settings.append(command)
            continue
        result = run("sh", "-c", "; ".join([*settings, command]), PREFIX / "bin", launcher="none", cwd=tmp_path,
                     limit=120)
        assert comparable(result.out + result.err) == comparable(shown), (command, result)
        assert (result.status != 0) == shown.startswith("quietus:"), (command, result)
