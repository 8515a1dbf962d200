"""Spin checks the drain and the windows of remote calls in every order of events, on small jobs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.no_sanitizer, pytest.mark.skipif(not shutil.which("spin"), reason="spin is not installed")]

CHAIN = ["PES=4", "SENDERS=1", "CALLS=9", "HOPS=2", "MOST=5"]
RING = ["PES=3", "SENDERS=3", "CALLS=2", "HOPS=3", "MOST=6"]
TWO_ROUNDS = ["PES=2", "ROUNDS=2", "BUDGET=3"]
THREE_PES = ["PES=3", "ROUNDS=1", "BUDGET=2"]


def first_error(model, definitions, folder):
    def step(*command):
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=300).stdout

    (folder / model).write_text("".join(f"#define {line.replace('=', ' ', 1)}\n" for line in definitions) +
                                Path(__file__).with_name(model).read_text())
    step("spin", "-a", model)
    step("cc", "-w", "-DSAFETY", "-DMEMLIM=2000", "pan.c", "-o", "pan")
    report = step("./pan", "-m1000000")
    if error := re.search(r"^pan:\d+: (.*)", report, re.M):
        return error[1]
    assert "errors: 0" in report and "not completed" not in report and "too small" not in report, report
    return None


@pytest.mark.parametrize("model, definitions", [
    ("windows.pml", CHAIN), ("windows.pml", RING), ("drain.pml", TWO_ROUNDS), ("drain.pml", THREE_PES)])
def test_the_protocol_holds(model, definitions, tmp_path):
    assert first_error(model, definitions, tmp_path) is None


@pytest.mark.parametrize("model, definitions, broken", [
    ("windows.pml", [*CHAIN, "KEPT(taken)=0"], "packets<="),
    ("windows.pml", [*RING, "KEPT(taken)=taken"], "left==0"),
    ("drain.pml", [*THREE_PES, "IS_OVER=(total_sent[turn] == total_run[turn])"], "unfinished"),
    ("drain.pml", [*TWO_ROUNDS, "MAY_RUN(round)=true"], "round==epoch"),
])
def test_a_simpler_protocol_would_not(model, definitions, broken, tmp_path):
    assert broken in first_error(model, definitions, tmp_path)
