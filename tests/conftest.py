import sys

import pytest

from harness import PREFIX, SANITIZER, TESTS

# Tests import the helper modules that lie beside them.
sys.path += [str(directory) for directory in sorted(TESTS.iterdir()) if directory.is_dir()]


def pytest_configure() -> None:
    if not (PREFIX / "bin/oshcc").exists():
        raise pytest.UsageError(f'no installation in {PREFIX}: run the tests with "make check"')


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if SANITIZER:
        for item in items:
            if item.get_closest_marker("no_sanitizer"):
                item.add_marker(pytest.mark.skip(reason="cannot run with a sanitizer"))
