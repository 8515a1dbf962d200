"""Run only by "make check-huge": it needs 17 GiB of memory."""

import pytest

from api_jobs import passes, program


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_more_than_4_gib(path):
    passes(program("huge.c"), pes=2, path=path, env={"SHMEM_SYMMETRIC_SIZE": "8.1G"}, limit=900)
