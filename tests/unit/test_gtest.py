"""Runs each GoogleTest case as a test of its own."""

import subprocess

import pytest

from harness import BUILD_DIR, run

UNIT_TESTS = BUILD_DIR / "unit_tests"


def cases():
    listing = subprocess.run([UNIT_TESTS, "--gtest_list_tests"], capture_output=True, text=True, check=True).stdout
    suite = ""
    for line in listing.splitlines():
        name = line.split("#")[0].strip()
        if line.startswith(" "):
            yield pytest.param(suite + name, marks=[pytest.mark.threads] if "Thread" in suite + name else [])
        else:
            suite = name


@pytest.mark.sanitize
@pytest.mark.parametrize("case", cases())
def test_unit(case):
    result = run(UNIT_TESTS, f"--gtest_filter={case}", launcher="none", limit=60)
    assert result.status == 0, result
    if "[  SKIPPED ]" in result.out:
        pytest.skip(result.out)
    assert "[  PASSED  ] 1 test." in result.out
