"""Call sites, regions, pauses and advice in the profile."""

import pytest

from browser import ask
from harness import TESTS, build, run
from phases import SOURCE, line_of, observed, phases, read, sites_at

BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])


def regions_of(owner):
    return {region["name"]: (region["passes"], region["calls"], region["bytes"]) for region in owner["regions"]}


@pytest.mark.sanitize
@BOTH_PATHS
def test_calls_are_counted_by_line_and_region(path, tmp_path):
    profile, _ = observed("regions", tmp_path, path=path)
    fetches = {site["region"]: site for site in sites_at(profile, "gather")}
    assert {region: site["calls"] for region, site in fetches.items()} == {"inner": 30, "outer <b>": 4}
    site = fetches["inner"]
    assert (site["routine"], site["function"], site["place"]) == (
        "shmem_long_g", "gather", f"phases.c:{line_of('gather')}")
    assert [share[:3] for share in site["pes"]] == [[0, 15, 120], [1, 15, 120]]
    assert [(site["function"], site["region"]) for site in sites_at(profile, "before")] == [("regions", "")]
    assert sum(site["ns"] for site in profile["sites"]) == sum(routine["ns"] for routine in profile["routines"])
    for pe in profile["pes"]:  # right() makes two calls for each fetch
        assert regions_of(pe) == {"inner": (3, 45, 120), "outer <b>": (1, 51, 136), "never ended": (1, 1, 0)}
        inner, _, outer = pe["regions"]
        assert 30e6 <= inner["elapsed_ns"] <= outer["elapsed_ns"] <= pe["elapsed_ns"]
        assert pe["path"].startswith("direct" if path == "direct" else "UCX") and pe["atomics"] == "cpu"
        assert pe["device"] == "" if path == "direct" else "tcp/lo" in pe["device"]


def test_a_wrapper_counts_for_each_of_its_callers(tmp_path):
    source = TESTS / "observe/wrapper.c"
    wrapper, thrice, once = (f"wrapper.c:{number}" for number, line in enumerate(source.read_text().splitlines(), 1)
                             if line.endswith("/* marked */"))
    result = run(build(source), env={"SHMEM_PROFILE": tmp_path / "run.html"})
    assert (result.status, result.err) == (0, ""), result
    [site] = [site for site in read(tmp_path / "run.json")["sites"] if site["routine"] == "shmem_long_g"]
    assert (site["place"], site["calls"]) == (wrapper, 800)
    assert {tuple(way["places"]): [share[:2] for share in way["pes"]] for way in site["callers"]} == {
        (thrice,): [[0, 300], [1, 300]], (once,): [[0, 100], [1, 100]]}
    seen = ask((tmp_path / "run.html").read_text(), tmp_path, sites='choose("#steps", 1), rows("#sites")')
    assert sorted(row[:3] for row in seen["sites"] if row[1] == "shmem_long_g") == sorted([
        [f"{thrice}through {wrapper}", "shmem_long_g", "600"], [f"{once}through {wrapper}", "shmem_long_g", "200"]])


def test_without_debug_information_a_site_has_its_function_and_address(tmp_path):
    result = run(build(SOURCE, "-g0", "-O0"), "fetches", env={"SHMEM_PROFILE": tmp_path / "run.html"})
    assert result.status == 0, result
    [site] = [site for site in read(tmp_path / "run.json")["sites"] if site["routine"] == "shmem_long_g"]
    assert (site["file"], site["line"], site["function"]) == ("", 0, "gather") and site["place"].startswith("phases+0x")


def test_fortran_has_lines_and_regions(tmp_path):
    result = run(build(TESTS / "fortran/setup.f90", "-O0"), env={"SHMEM_PROFILE": tmp_path / "run.html"})
    assert (result.status, result.err) == (0, ""), result
    [site] = [site for site in read(tmp_path / "run.json")["sites"] if site["region"] == "meeting"]
    assert site["routine"] == "shmem_barrier_all" and site["place"].startswith("setup.f90:")


@BOTH_PATHS
def test_pcontrol_pauses_the_counts_and_the_clock(path, tmp_path):
    profile, events = observed("paused", tmp_path, path=path)
    assert sum(site["calls"] for site in sites_at(profile, "gather")) == 2 * 1010
    assert regions_of(profile) == {"across": (2, 6000, 16000)}
    spans = {event["pid"] - 1: event["dur"] * 1000 for event in events if event["name"] == "across"}
    assert all(spans[pe["pe"]] - pe["regions"][0]["elapsed_ns"] >= 300e6 for pe in profile["pes"])


def test_regions_need_names_and_beginnings(tmp_path):
    result = phases("nameless")
    assert result.status == 1 and "shmemx_region_begin: the region has no name" in result.err, result
    result = phases("stray", pes=1, env={"SHMEM_PROFILE": tmp_path / "run.html"})
    [line] = result.err.splitlines()
    assert result.status == 0 and 'shmemx_region_end: this thread has not begun a region "typo"' in line, result


@pytest.mark.parametrize("job, path, env, line, words", [
    ("fetches", "tcp", {}, "gather", "shmemx_forall"),
    ("fetches", "direct", {}, "gather", None),
    ("lone_quiets", "tcp", {}, "quiet", "A quiet follows every single transfer"),
    ("shared_quiets", "tcp", {}, "quiet", None),
    ("late", "direct", {}, "barrier", "PE 1 arrives late"),
    ("late", "tcp", {}, "barrier", "PE 1 arrives late"),
    ("late_by_turns", "direct", {}, "barrier", None),
    ("updates", "tcp", {"SHMEM_ATOMICS": "ucx"}, "update", "SHMEM_ATOMICS=cpu"),
    ("updates", "tcp", {}, "update", None),
])
def test_advice_is_given_only_where_it_applies(job, path, env, line, words, tmp_path):
    profile, _ = observed(job, tmp_path, env, path=path, pes=3 if line == "barrier" else 2)
    [site] = sites_at(profile, line)
    assert [site for site in profile["sites"] if site["advice"]] == ([site] if words else [])
    assert words is None or words in site["advice"]


def test_the_page_shows_sites_regions_and_paths(tmp_path):
    observed("regions", tmp_path)
    seen = ask((tmp_path / "run.html").read_text(), tmp_path, sites='rows("#sites")', regions='rows("#regions")',
               paths='rows("#paths")', markup='all("td b").length', timeout='one("#timeout").hidden',
               of_pe_1='choose("#scope", 1), rows("#sites")')
    fetches = [f"phases.c:{line_of('gather')}gather", "shmem_long_g", "inner"]
    assert [*fetches, "30"] in [row[:4] for row in seen["sites"]]
    assert [*fetches, "15"] in [row[:4] for row in seen["of_pe_1"]]
    assert ["outer <b>", "2"] in [row[:2] for row in seen["regions"]] and seen["markup"] == 0
    assert seen["paths"] == [["0–1", "direct", "–", "by CPUs"]] and seen["timeout"]


def test_the_page_puts_advice_under_its_line(tmp_path):
    observed("late", tmp_path)
    line, advice, *_ = ask((tmp_path / "run.html").read_text(), tmp_path, sites='rows("#sites")')["sites"]
    assert line[0].startswith(f"phases.c:{line_of('barrier')}") and advice[0].startswith("PE 1 arrives late")
