"""What a job does with its settings."""

import pytest

from harness import PREFIX, TESTS, build, run


def job(pes=4, path="direct", **env):
    return run(build(TESTS / "observe/workload.c"), pes=pes, path=path, env=env)


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_a_mistyped_name_gets_one_warning_for_the_job(path):
    result = job(path=path, SHMEM_SYMETRIC_SIZE="1G", SHMEM_OFI_PROVIDER="verbs", SHMEM_SYMMETRIC_HEAP_SIZE="1G")
    [line] = result.err.splitlines()
    assert result.status == 0
    assert line.startswith("quietus: PE 0: warning: SHMEM_SYMETRIC_SIZE ") and "mean SHMEM_SYMMETRIC_SIZE?" in line


@pytest.mark.parametrize("name, value, forms", [
    ("SHMEM_SYMMETRIC_SIZE", "lots", "512M"), ("SMA_SYMMETRIC_SIZE", "99999999T", "below 2^63"),
    ("SHMEM_CHECK", "2", "on/off")])
def test_a_malformed_value_ends_the_job_with_the_accepted_forms(name, value, forms):
    result = job(pes=8, **{name: value})
    lines = result.err.splitlines()
    assert (result.status, result.out) == (1, ""), result
    assert 1 <= len(lines) <= 3 and all(f'{name}="{value}"' in line and forms in line for line in lines), result


@pytest.mark.parametrize("prefix", ["SHMEM", "SMA"])
def test_version_and_info_are_printed_once(prefix):
    version = run(PREFIX / "bin/oshinfo", "--version", launcher="none").out.split(",")[0]
    result = job(**{f"{prefix}_VERSION": "0"})
    assert (result.status, (result.out + result.err).count(version)) == (0, 1), result

    settings = {f"{prefix}_INFO": "", "SHMEM_BATCH": "no"}
    table = run(PREFIX / "bin/oshinfo", launcher="none", env=settings).out.split("\nSettings\n")[1]
    result = job(**settings)
    assert result.status == 0
    for line in table.splitlines():
        assert (result.out + result.err).count(line) == table.count(line), line


def test_debug_says_more():
    assert job().err == ""
    result = job(SHMEM_DEBUG="1")
    assert result.status == 0 and "quietus: PE " in result.err
