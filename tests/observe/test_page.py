"""The profile's page, as Chromium draws it."""

import json
import os
import re
import shutil

import pytest

from browser import ask, with_data
from harness import TESTS, build, run


def page_of(directory, *args, pes, program=None):
    result = run(program or build(TESTS / "observe/workload.c"), *args, pes=pes, limit=120,
                 env={"SHMEM_PROFILE": directory / "run.html"})
    assert (result.status, result.err) == (0, ""), result
    return (directory / "run.html").read_text(encoding="utf-8")


def test_a_version_1_profile_is_drawn_and_can_be_explored(tmp_path):
    sample = json.loads((TESTS / "observe/fixtures/profile-1.json").read_text())
    seen = ask(with_data(page_of(tmp_path, pes=1), sample), tmp_path,
               summary='texts("#summary dd")', note='one("#waiting-note").textContent',
               waiting='boxes(".bar .waiting").map((box) => box.height)', by_time='rows("#routines")',
               by_name='one("#routines button").click(), rows("#routines")',
               reversed='one("#routines button").click(), rows("#routines")',
               of_pe_2='all(".bar")[2].click(), rows("#routines")',
               cell='hover(one("#heat"), 0.8, 0.5)', empty_cell='hover(one("#heat"), 0.8, 0.2)',
               by_bytes='rows("#pairs")', by_calls='choose("#measure", "calls"), rows("#pairs")')
    assert seen["summary"][0] == "3 PEs"
    assert seen["summary"][4] == str(sum(routine["calls"] for routine in sample["routines"]))
    assert "PE 0 least" in seen["note"]
    assert seen["waiting"][0] < 20 and min(seen["waiting"][1:]) > 100
    assert seen["by_time"][0][:2] == ["shmem_barrier_all", "3"]
    assert ["shmem_putmem", "6", "6 KiB"] in [row[:3] for row in seen["by_time"]]
    assert [row[0] for row in seen["by_name"]] == sorted(routine["name"] for routine in sample["routines"])
    assert seen["reversed"] == seen["by_name"][::-1]
    assert ["shmem_putmem", "3", "3 KiB"] in [row[:3] for row in seen["of_pe_2"]]
    assert seen["cell"] == "PE 1 → PE 2\n2 calls, 2 KiB"
    assert seen["empty_cell"] == "PE 0 → PE 2\nnothing"
    assert [row[0] for row in seen["by_bytes"][:2]] == ["PE 2 → PE 0", "PE 1 → PE 2"]
    assert [row[1] for row in seen["by_calls"]] == ["6", "3", "3", "2", "1"]


def test_128_pes_stay_readable(tmp_path):
    seen = ask(page_of(tmp_path, "ring", pes=128), tmp_path, painted="painted()", bars='boxes(".bar")',
               heat='boxes("#heat")[0]', across='boxes("#target-axis .tick")', down='boxes("#caller-axis .tick")',
               below='boxes("#pe-axis .tick")', width="[document.documentElement.scrollWidth, innerWidth]",
               cell='hover(one("#heat"), 101.5 / 128, 100.5 / 128)')
    assert {tuple(cell) for cell in seen["painted"]} == {(pe, to) for pe in range(128) for to in (0, (pe + 1) % 128)}
    assert seen["cell"] == "PE 100 → PE 101\n101 calls, 101 KiB"
    assert len(seen["bars"]) == 128 and min(bar["width"] for bar in seen["bars"]) >= 4
    assert seen["heat"]["width"] == seen["heat"]["height"] >= 4 * 128
    for axis, end, start in ("across", "right", "left"), ("below", "right", "left"), ("down", "bottom", "top"):
        assert len(seen[axis]) >= 8
        assert all(label[end] < following[start] for label, following in zip(seen[axis], seen[axis][1:]))
    assert seen["width"][0] <= seen["width"][1]


def test_a_thousand_pes_share_the_cells_of_the_map(tmp_path):
    sample = json.loads((TESTS / "observe/fixtures/profile-1.json").read_text())
    sample["pes"] = [{**sample["pes"][0], "pe": pe, "targets": [[999 - pe, 1, 8]]} for pe in range(1000)]
    seen = ask(with_data(page_of(tmp_path, pes=1), sample), tmp_path, painted="painted()", pairs='rows("#pairs")')
    assert seen["painted"] == [[row, 249 - row] for row in range(250)]
    assert seen["pairs"][0] == ["PEs 0–3 → PEs 996–999", "4", "32 B"]


@pytest.mark.sanitize
def test_names_and_arguments_stay_text(tmp_path):
    program = shutil.copy(build(TESTS / "observe/workload.c"), tmp_path / "<b id=markup>&amp;")
    words = ["</script><b id=markup>", "<!--<script>", "\"'\\`${1}", "@PROFILE@", "", "a\nb\x01", "é€😀\u2028"]
    page = page_of(tmp_path, *words, os.fsdecode(b"caf\xe9\xff"), pes=2, program=program)
    expected = [str(program), *words, "caf\ufffd\ufffd"]
    assert json.loads((tmp_path / "run.json").read_text(encoding="utf-8"))["command"] == expected
    seen = ask(page, tmp_path, words='texts("#command bdi")', name='texts("h1")', title="document.title",
               markup='all("#markup").length', map_hidden='one("#traffic").hidden')
    assert seen == {"words": expected, "name": [program.name], "title": f"{program.name}: Quietus profile",
                    "markup": 0, "map_hidden": True}


def test_the_page_needs_no_other_file(tmp_path):
    page = page_of(tmp_path, pes=1)
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page)
    assert "default-src 'none'" in page
