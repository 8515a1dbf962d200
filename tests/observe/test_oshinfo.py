"""oshinfo, and the pages that list the settings."""

import re
import subprocess

import pytest

from harness import PREFIX, ROOT, run
from settings_pages import current_pages

OSHINFO = PREFIX / "bin/oshinfo"


def oshinfo(*args, **env):
    return run(OSHINFO, *args, launcher="none", env=env)


@pytest.mark.sanitize
def test_it_gives_the_version_the_build_the_transports_and_every_setting():
    result = oshinfo(SMA_SYMMETRIC_SIZE="1.5g", SHMEM_CHECK="TRUE", UCX_TLS="tcp,self")
    assert (result.status, result.err) == (0, ""), result
    assert re.fullmatch(r"Quietus \d+\.\d+\.\d+, OpenSHMEM 1\.6\n", oshinfo("--version").out)
    assert result.out.startswith(oshinfo("--version").out)
    for pattern in r"compiler +\w+ \d", r"UCX +1\.\d+", r"tcp +.*\blo\b", r"posix +memory", r".*UCX_TLS=tcp,self":
        assert re.search(rf"^  {pattern}", result.out, re.MULTILINE), pattern
    assert "\nSHMEM_SYMMETRIC_SIZE = 1536M (default: unset)\n" in result.out
    assert "\nSHMEM_CHECK = on (default: off)\n" in result.out
    rows = [line.split("\t") for line in oshinfo("--parsable").out.splitlines()]
    assert [row[0] for row in rows] == re.findall(r"^(SHMEM_\w+) = ", result.out, re.MULTILINE)
    assert all(f"{meaning} Takes {forms}." in " ".join(result.out.split()) for *_, forms, meaning in rows)


def test_parsable_rows_keep_their_shape_whatever_the_value():
    rows = [line.split("\t") for line in oshinfo("--parsable", SHMEM_TRACE="a\tb\nc").out.splitlines()]
    assert {len(row) for row in rows} == {5}
    assert ["SHMEM_TRACE", r"a\x09b\x0ac", "off"] in [row[:3] for row in rows]


@pytest.mark.parametrize("args, env, status, text", [
    (["--frobnicate"], {}, 2, 'unknown option "--frobnicate"'),
    (["--help", "me"], {}, 2, "at most one option"),
    ([], {"SHMEM_BATCH": "often"}, 1, 'SHMEM_BATCH="often" is not valid: give auto, on or off'),
    ([], {"SHMEM_CHEKC": "1"}, 0, "did you mean SHMEM_CHECK?")])
def test_a_mistake_gets_one_line(args, env, status, text):
    result = oshinfo(*args, **env)
    [line] = result.err.splitlines()
    assert result.status == status and line.startswith("oshinfo: ") and text in line


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([OSHINFO, "--version"], stdout=full, stderr=subprocess.PIPE, text=True, timeout=30)
    assert result.returncode == 1 and "cannot write" in result.stderr


def test_the_man_page_has_every_option():
    result = oshinfo("--help")
    options = set(re.findall(r"--\w+", result.out))
    manual = (PREFIX / "share/man/man1/oshinfo.1").read_text().replace("\\-", "-")
    assert result.status == 0 and options and options == set(re.findall(r"--\w+", manual))


def test_the_manual_and_the_man_page_equal_the_table():
    for page, text in current_pages(OSHINFO).items():
        assert page.read_text() == text, "run: make update-settings-pages"


def test_the_manuals_examples_are_true():
    manual = (ROOT / "docs/settings.md").read_text()
    sizes = re.findall(r"^\| (`[\d.].*`) \| ([\d,]+) \|$", manual, re.MULTILINE)
    assert sizes
    for spellings, size in sizes:
        for spelling in re.findall(r"`(.+?)`", spellings):
            shown = oshinfo("--parsable", SHMEM_SYMMETRIC_SIZE=spelling).out
            assert shown == oshinfo("--parsable", SHMEM_SYMMETRIC_SIZE=size.replace(",", "")).out != ""
    assert oshinfo(SHMEM_DIRECT="maybe").err.removeprefix("oshinfo: ") in manual
    assert oshinfo(SHMEM_HEAP_SIZE="1G").err.removeprefix("oshinfo: warning: ") in manual
