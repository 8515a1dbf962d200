"""Each rule of the memory model has a racy program, which gets just its report, and a right one, which gets none."""

import pytest

from checked_jobs import RACE_STATUS, build_checked, pairs_in, reported_places
from harness import run

pytestmark = pytest.mark.no_sanitizer
FLAGS = {"ordering.c": [], "accesses.c": [], "extensions.c": [], "threads.cpp": ["-std=c++17", "-fopenmp"],
         "cxx.cpp": ["-std=c++17"]}
PAIRS = [pair for source in FLAGS for pair in pairs_in(source)]


def cases():
    for index, pair in enumerate(PAIRS):
        # The verdict rests on neither the path nor, for the library's calls, the compiler. Each gets a sample.
        for compiler, path in ("gcc", "direct"), ("clang", "direct"), ("gcc", "tcp"):
            if path == "tcp" and "shmem_ptr" in pair.name:
                continue
            is_sampled = path == "tcp" or (compiler == "clang" and pair.source == "ordering.c")
            marks = [pytest.mark.slow] if is_sampled and index % 10 != 0 else []
            yield pytest.param(pair, compiler, path, id=f"{pair.name}-{compiler}-{path}", marks=marks)


@pytest.mark.parametrize("pair, compiler, path", cases())
def test_pair(pair, compiler, path, tmp_path):
    program = build_checked(pair.source, *FLAGS[pair.source], compiler=compiler)
    right = run(program, pair.name, "right", pes=4, path=path, cwd=tmp_path)
    assert (right.status, right.out, right.err) == (0, "ran to the end\n", ""), right

    racy = run(program, pair.name, "racy", pes=4, path=path, cwd=tmp_path)
    assert (racy.status, racy.out) == (RACE_STATUS, "ran to the end\n"), racy
    assert reported_places(racy) == [pair.places], racy
    assert [phrase for phrase in pair.phrases if phrase not in racy.err] == [], racy
