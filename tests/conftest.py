import signal
import sys

import pytest

from harness import PREFIX, SANITIZER, TESTS

# Tests import the helper modules that lie beside them.
sys.path += [str(directory) for directory in sorted(TESTS.iterdir()) if directory.is_dir()]


def pytest_configure() -> None:
    if not (PREFIX / "bin/oshcc").exists():
        raise pytest.UsageError(f'no installation in {PREFIX}: run the tests with "make check"')
    # nohup and a script's "&" leave these ignored, and jobs would inherit that. A handler is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if SANITIZER:
        for item in items:
            if item.get_closest_marker("no_sanitizer"):
                item.add_marker(pytest.mark.skip(reason="cannot run with a sanitizer"))
