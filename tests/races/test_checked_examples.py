"""The examples are free of races, and the checker notices when one of their synchronizing calls is taken out."""

import re

import pytest

from checked_jobs import HERE, build_checked, reported_places
from harness import ROOT, run

pytestmark = pytest.mark.no_sanitizer
EXAMPLES = ROOT / "examples"
NAMES = sorted(file.name for file in EXAMPLES.iterdir()
               if file.suffix in (".c", ".cpp", ".f") and "mpi" not in file.name)
REMOVABLE = re.findall(r"^#define (\w+)\(\.\.\.\)", (HERE / "removable.h").read_text(), re.M)

# Calls without which the example still has no race, with the reason.
HARMLESS = {
    ("conjugate_gradient.c", "shmem_barrier_all();"): "it only starts the clocks together",
}


def removals():
    for name in (name for name in NAMES if name.endswith(".c")):
        for number, line in enumerate((EXAMPLES / name).read_text().splitlines(), 1):
            code = line.split("//")[0].strip()
            if any(f"{routine}(" in code for routine in REMOVABLE):
                yield pytest.param(name, number, (name, code) not in HARMLESS, id=f"{name}:{number}")


def build_example(name):
    return build_checked(EXAMPLES / name, *(["-include", HERE / "removable.h", "-lm"] if name.endswith(".c") else []))


@pytest.mark.parametrize("name", NAMES)
def test_example_has_no_race(name):
    result = run(build_example(name), pes=3, env={"REMOVED_LINE": 0}, limit=90)
    assert (result.status, result.err) == (0, ""), result


@pytest.mark.parametrize("name, line, makes_a_race", removals())
def test_removal(name, line, makes_a_race):
    result = run(build_example(name), pes=3, env={"REMOVED_LINE": line, "SHMEM_RACE_STOP": 1}, limit=90)
    assert bool(reported_places(result)) == makes_a_race, result


def test_removal_in_fortran(tmp_path):
    source = tmp_path / "ring.f"
    source.write_text((EXAMPLES / "start_pes.f").read_text().replace("CALL SHMEM_BARRIER_ALL", ""))
    assert reported_places(run(build_checked(source), pes=3))


@pytest.mark.slow
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("source, arguments", [
    ("extensions/any_type.cpp", []), ("extensions/cxx_collectives.cpp", []), ("irregular/exceptions.cpp", []),
    ("extensions/cxx_objects.cpp", ["arrays", "handlers", "threads", "outlives_its_session", "one_goes_on",
                                    "one_leaves_an_inner_session"])])
def test_the_programs_for_cxx_have_no_race(source, arguments, path):
    result = run(build_checked(HERE.parent / source, "-std=c++17", "-O1"), *arguments, pes=3, path=path, limit=120)
    assert result.status == 0 and not reported_places(result), result
