"""The heap and the library's tables take memory in step with what the program uses."""
from pathlib import Path

import pytest

from harness import build, run

HERE = Path(__file__).parent


def passes(name, path, pes=2):
    result = run(build(HERE / "pages.c"), name, pes=pes, path=path, limit=60)
    assert (result.status, result.err) == (0, ""), result
    if "not allowed" in result.out:
        pytest.skip("the system does not allow it")


@pytest.mark.parametrize("path", ["direct", "tcp", "native-sm"])
@pytest.mark.parametrize("name", ["mapped_as_it_grows", "freed", "shrunk", "freed_in_small_blocks", "untouched",
                                  pytest.param("random_calls", marks=pytest.mark.sanitize)])
def test_pages(name, path):
    passes(name, path)


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("name", ["kept_for_a_loop_and_then_freed", "huge_where_filled", "locked_in_memory"])
def test_pages_over_time(name, path):
    if name == "huge_where_filled" and "[never]" not in shared_huge_pages():
        pytest.skip("the system gives every block huge pages")
    passes(name, path)


def shared_huge_pages():
    setting = Path("/sys/kernel/mm/transparent_hugepage/shmem_enabled")
    return setting.read_text() if setting.exists() else ""


@pytest.mark.parametrize("path, pes", [("direct", 3), ("tcp", 2)])
@pytest.mark.parametrize("name", ["threads_with_many_psyncs", "threads_with_psyncs_on_the_stack", "many_locks",
                                  "many_teams_and_contexts"])
def test_many_objects(name, path, pes):
    passes(name, path, pes)
