"""The profile and the timeline of a job that does not end."""

import pytest

from browser import ask
from phases import phases, read, sites_at

FILES = {"SHMEM_PROFILE": "run.html", "SHMEM_TIMELINE": "time.json"}
LIMIT = 2


def check_stuck(directory, pes):
    profile = read(directory / "run.json")
    [site] = sites_at(profile, "hang")
    assert (profile["ending"], site["region"]) == ("timeout", "stuck")
    assert [share[:2] for share in site["pes"]] == [[pe, 1] for pe in pes] and site["waited_ns"] == site["ns"] > 0
    events = read(directory / "time.json")["traceEvents"]
    assert {event["pid"] - 1 for event in events if event["name"] == "stuck"} == {0, *pes}


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("how", [{"options": ["--timeout", LIMIT], "env": FILES},
                                 {"launcher": "hydra", "env": {**FILES, "SHMEM_TIMEOUT": LIMIT}}],
                         ids=["oshrun", "hydra"])
def test_the_files_show_where_it_stood(how, path, tmp_path):
    result = phases("hang", pes=3, path=path, cwd=tmp_path, limit=20, **how)
    assert result.status == 124, result
    check_stuck(tmp_path, [1, 2])


def test_a_pe_that_cannot_answer_is_named(tmp_path):
    result = phases("stop", pes=3, options=["--timeout", LIMIT], env=FILES, cwd=tmp_path, limit=20)
    assert result.status == 124, result
    check_stuck(tmp_path, [1])
    seen = ask((tmp_path / "run.html").read_text(), tmp_path, note='!one("#timeout").hidden && texts("#timeout")[0]')
    assert seen["note"].startswith("The job timed out.") and seen["note"].endswith("Nothing came from PE 2.")
