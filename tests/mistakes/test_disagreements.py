"""PEs that disagree about a collective get a line from one of them, which names both sides."""
import re

import pytest

from mistake_jobs import CHECK, PATHS, only_message, scenario

# Whichever PE speaks, its line has all these.
ALWAYS = {
    "malloc_sizes": ["shmem_malloc", " 1000", " 2000", "the same size"],
    "calloc_sizes": ["shmem_calloc", " 1000", " 2000"],
    "alignments": ["shmem_align", "another alignment"],
    "realloc_sizes": ["shmem_realloc", " 1000", " 2000"],
    "different_blocks_freed": ["shmem_free", "must free the same block"],
    "barrier_and_reduction": ["different collective", "shmem_barrier_all", "shmem_long_sum_reduce"],
    "barrier_and_malloc": ["different collective", "shmem_barrier_all", "shmem_malloc"],
    "broadcast_and_fcollect": ["different collective", "shmem_long_broadcast", "shmem_long_fcollect"],
    "barrier_and_finalize": ["shmem_barrier_all", "has finalized or exited without entering this collective"],
    "active_set_collectives": ["different collective", "shmem_barrier", "shmem_fcollect64"],
    "counts": ["the count differs", " 24 bytes| 24 to", " 40 bytes| 40 to"],
    "far_counts": ["the count differs", " 32000 "],
    "fcollect_counts": ["shmem_long_fcollect", "the count differs"],
    "roots": ["root 0", "root 2", "the same root"],
    "carried_counts": ["the count differs", " 9600 ", " 11200 "],
    "carried_roots": ["root 0", "root 1", "the same root"],
}
WITH_CHECK = {
    "types": ["shmem_double_sum_reduce", "shmem_long_sum_reduce", "another type"],
    "operations": ["shmem_long_max_reduce", "shmem_long_sum_reduce", "another operation"],
}


@pytest.mark.parametrize("path, pes", [("direct", 3), ("direct", 11), ("tcp", 3)])
@pytest.mark.parametrize("name", ALWAYS)
def test_always(name, path, pes):
    result = scenario("collectives", name, path, pes=pes)
    only_message(result)
    assert all(re.search(part, result.err) for part in ALWAYS[name]), result


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", WITH_CHECK)
def test_with_check(name, path):
    result = scenario("collectives", name, path, env=CHECK)
    only_message(result)
    assert all(part in result.err for part in [*WITH_CHECK[name], "collectives.c:"]), result
