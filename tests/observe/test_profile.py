"""The profile's data, from real jobs."""

import json

import pytest

from harness import TESTS, build, run

SAMPLE = TESTS / "observe/fixtures/profile-1.json"
BOTH_PATHS = pytest.mark.parametrize("path", ["direct", "tcp"])


def workload(*args, **how):
    return run(build(TESTS / "observe/workload.c"), *args, **how)


def profile_of(job, directory, **how):
    result = workload(job, env={"SHMEM_PROFILE": directory / "run.html"}, **how)
    assert (result.status, result.err) == (0, ""), result
    return json.loads((directory / "run.json").read_text())


def counts(owner):
    return {routine["name"]: (routine["calls"], routine["bytes"]) for routine in owner["routines"]}


def has_shape_of(value, sample):
    """Whether a reader written for the sample finds all that it looks for."""
    if isinstance(sample, dict):
        return all(has_shape_of(value[key], member) for key, member in sample.items())
    return has_shape_of(value[0], sample[0]) if isinstance(sample, list) else type(value) is type(sample)


def check_ring(profile):
    assert (profile["format"], profile["version"]) == ("quietus-profile", 1)
    assert [pe["pe"] for pe in profile["pes"]] == [0, 1, 2]
    assert counts(profile)["shmem_putmem"] == (6, 6 * 1024)
    assert counts(profile)["shmem_long_g"] == (9, 72)
    assert counts(profile)["shmem_barrier_all"] == (3, 0)
    assert [pe["targets"] for pe in profile["pes"]] == [
        [[0, 3, 24], [1, 1, 1024]], [[0, 3, 24], [2, 2, 2048]], [[0, 6, 3096]]]
    for pe in profile["pes"]:
        assert counts(pe)["shmem_putmem"][0] == pe["pe"] + 1
        assert pe["ns"] == sum(routine["ns"] for routine in pe["routines"])
        assert pe["waited_ns"] <= pe["ns"] <= pe["elapsed_ns"]
    late, *punctual = profile["pes"]
    assert all(pe["waited_ns"] > late["waited_ns"] for pe in punctual)


@pytest.mark.sanitize
@BOTH_PATHS
@pytest.mark.parametrize("job", ["ring", "start_pes"])
def test_counts_are_exact_and_the_format_is_the_samples(job, path, tmp_path):
    profile = profile_of(job, tmp_path, pes=3, path=path)
    check_ring(profile)
    assert profile["command"][1:] == [job]
    assert has_shape_of(profile, json.loads(SAMPLE.read_text()))


def test_the_sample_means_what_it_did():
    check_ring(json.loads(SAMPLE.read_text()))


@pytest.mark.parametrize("launcher", ["mpirun", "hydra"])
def test_the_setting_serves_other_launchers(launcher, tmp_path):
    check_ring(profile_of("ring", tmp_path, pes=3, launcher=launcher))


@pytest.mark.threads
@BOTH_PATHS
def test_threads_lose_no_call(path, tmp_path):
    for pe in profile_of("threaded", tmp_path, path=path)["pes"]:
        assert counts(pe)["shmem_long_atomic_add"] == (8000, 64000)
        assert pe["targets"] == [[1 - pe["pe"], 8000, 64000]]


@BOTH_PATHS
def test_targets_are_in_world_numbering(path, tmp_path):
    assert [pe["targets"] for pe in profile_of("team", tmp_path, pes=3, path=path)["pes"]] == [[[2, 1, 8]]] * 3


@BOTH_PATHS
def test_a_second_init_carries_on(path, tmp_path):
    assert counts(profile_of("again", tmp_path, path=path))["shmem_long_atomic_inc"][0] == 4


@pytest.mark.parametrize("name, page, data", [
    ("my run.html", "my run.html", "my run.json"), ("run.1", "run.1", "run.1.json"),
    ("run.json", "run.html", "run.json")])
def test_both_files_are_written_where_the_job_started(name, page, data, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    how = {"options": ["--profile", name]} if name.endswith(".html") else {"env": {"SHMEM_PROFILE": name}}
    result = workload("chdir", cwd=tmp_path, **how)
    assert (result.status, result.err) == (0, ""), result
    assert sorted(file.name for file in tmp_path.rglob("*")) == sorted(["elsewhere", page, data])
    assert (tmp_path / data).read_text() in (tmp_path / page).read_text()


def test_a_file_that_cannot_be_written_stops_the_job_at_once(tmp_path):
    result = workload(pes=3, env={"SHMEM_PROFILE": tmp_path / "missing/run.html"})
    assert result.status == 1, result
    [line] = result.err.splitlines()
    assert f"SHMEM_PROFILE: cannot write {tmp_path}/missing/run.html: No such file or directory" in line
    assert "word 0" not in result.out


def test_a_full_disk_is_reported(tmp_path):
    (tmp_path / "run.html").symlink_to("/dev/full")
    [line] = workload(env={"SHMEM_PROFILE": tmp_path / "run.html"}).err.splitlines()
    assert "run.html: No space left on device" in line


def test_a_failed_job_leaves_the_last_profile_alone(tmp_path):
    (tmp_path / "run.html").write_text("earlier")
    assert workload("crash", env={"SHMEM_PROFILE": tmp_path / "run.html"}).status != 0
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"run.html": "earlier"}
