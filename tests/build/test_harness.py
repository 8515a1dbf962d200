"""The harness must notice what it promises to notice."""

import pytest

from harness import build, run


def test_a_job_that_hangs_fails():
    with pytest.raises(pytest.fail.Exception, match="still running"):
        run("sleep", 60, launcher="none", limit=0.2)


def test_a_pe_that_hangs_under_mpirun_gets_no_second_run(recwarn):
    with pytest.raises(pytest.fail.Exception, match="still running"):
        run("sleep", 60, launcher="mpirun", limit=3)
    assert not recwarn


def test_a_surviving_process_fails():
    with pytest.raises(pytest.fail.Exception, match="left processes behind"):
        run("sh", "-c", "sleep 60 &", launcher="none")


@pytest.mark.parametrize("launcher", ["mpirun", "hydra"])
def test_other_launchers_start_every_pe(launcher):
    result = run("printenv", "EXPECTED_PES", pes=3, launcher=launcher)
    assert (result.status, result.out.split()) == (0, ["3"] * 3), result


def test_a_changed_header_rebuilds_the_program(tmp_path):
    (tmp_path / "main.c").write_text('#include "value.h"\nint value = VALUE;\n')
    objects = []
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        objects.append(build(tmp_path / "main.c", "-c").read_bytes())
    assert objects[0] != objects[1]
