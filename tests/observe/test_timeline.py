"""The timeline, from real jobs."""

from collections import defaultdict

import pytest

from phases import line_of, observed, phases, read

BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])


def rows_of(events):
    """For each PE and kind of row, its spans, which must be in order and apart."""
    names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert len({tid for _, tid in names}) == len(names)
    rows = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            rows[event["pid"], event["tid"]].append(event)
    kinds = defaultdict(list)
    for key, spans in rows.items():
        assert all(0 <= a["ts"] <= a["ts"] + a["dur"] <= b["ts"] + 1e-4 for a, b in zip(spans, spans[1:]))
        kinds[key[0] - 1, names[key]] += spans
    return kinds


def count(spans):
    return sum(span["args"].get("count", 1) for span in spans)


@pytest.mark.sanitize
@BOTH_PATHS
def test_every_call_and_region_is_there(path, tmp_path):
    profile, events = observed("regions", tmp_path, path=path)
    rows = rows_of(events)
    for pe in profile["pes"]:
        calls, regions = rows[pe["pe"], "calls"], rows[pe["pe"], "regions"]
        assert count(calls) == pe["calls"]
        fetches = [span for span in calls if span["name"] == "shmem_long_g"]
        assert {span["args"]["at"] for span in fetches} == {f"phases.c:{line_of('gather')}"}
        [outer] = [span for span in regions if span["name"] == "outer <b>"]
        assert outer["dur"] >= 30_000 and all(0 <= span["ts"] - outer["ts"] <= outer["dur"] for span in fetches)
        assert [span["dur"] >= 10_000 for span in regions if span["name"] == "inner"] == [True] * 3


@BOTH_PATHS
def test_pes_share_one_clock(path, tmp_path):
    rows = rows_of(observed("late", tmp_path, path=path)[1])
    early, late = ([span for span in rows[pe, "calls"] if span["name"] == "shmem_barrier_all"] for pe in (0, 1))
    assert len(early) == len(late) == 6
    assert all(waits["ts"] + waits["dur"] >= arrives["ts"] - 100 for waits, arrives in zip(early, late))


def test_a_long_run_makes_a_small_file(tmp_path):
    profile, events = observed("many", tmp_path)
    rows = rows_of(events)
    assert count(rows[1, "calls"]) == profile["pes"][1]["calls"] > 150_000 and count(rows[1, "regions"]) == 50_000
    assert all(20 < len(spans) < 8192 for spans in rows.values())


def test_the_setting_serves_other_launchers_and_needs_no_profile(tmp_path):
    assert phases("regions", launcher="hydra", env={"SHMEM_TIMELINE": "on"}, cwd=tmp_path).status == 0
    [file] = tmp_path.iterdir()
    assert file.name == "quietus-timeline.json" and len(rows_of(read(file)["traceEvents"])) == 4


@pytest.mark.parametrize("options, words", [
    (["--timeline", "missing/time.json"], "SHMEM_TIMELINE: cannot write"),
    (["--profile", "run.html", "--timeline", "./run.json"], "SHMEM_TIMELINE: the profile is written to"),
])
def test_a_file_that_will_not_do_stops_the_job_at_once(options, words, tmp_path):
    result = phases("hang", options=options, cwd=tmp_path)
    [line] = result.err.splitlines()
    assert result.status == 1 and words in line and list(tmp_path.iterdir()) == [], result
