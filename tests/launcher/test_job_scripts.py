"""Jobs of several programs, and the options that scripts for other launchers have."""

import subprocess

import pytest

from harness import build, run
from test_oshrun import HERE, OSHRUN, both_paths, job_program


@both_paths
def test_several_programs_are_one_job(path):
    result = run(OSHRUN, "-n", 1, job_program(), ":", "-n", 2, job_program(), launcher="none", path=path,
                 env={"EXPECTED_PES": 3})
    assert (result.status, sorted(result.out.splitlines())) == (0, ["done 0", "done 1", "done 2"]), result


def test_each_program_has_its_own_variables_and_directory(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "show").write_text('#!/bin/sh\necho "$PMI_RANK $1 $A,$B,$C $(pwd)"\n')
    (tmp_path / "show").chmod(0o755)
    result = run(OSHRUN, "-genv", "A", "all", "-env", "B", "b", "-n", 1, "./show", "first", ":",
                 "-n", 2, "-x", "C=c", "-wdir", "sub", "./show", "second", launcher="none", cwd=tmp_path)
    assert sorted(result.out.splitlines()) == [
        f"0 first all,b, {tmp_path}", *(f"{pe} second all,,c {tmp_path}/sub" for pe in (1, 2))], result
    result = run("true", options=["-wdir", tmp_path / "show"])
    assert result.status == 2 and result.err.endswith("show': Not a directory\n"), result


@pytest.mark.parametrize("option, out, err", [("--tag-output", "[1,{}]<stdout>:", "[1,{}]<stderr>:"),
                                              ("-prepend-rank", "[{}] ", "[{}] ")])
def test_tagged_output(option, out, err):
    result = run("sh", "-c", "printf 'a\\n\\nb'; sleep 0.05; echo c; echo d >&2", options=[option])
    assert sorted(result.out.splitlines()) == [out.format(pe) + line for pe in (0, 1) for line in ("", "a", "bc")]
    assert sorted(result.err.splitlines()) == [err.format(pe) + "d" for pe in (0, 1)]


@pytest.mark.parametrize("package, launcher, name", [("ompi-c", "oshrun", "Open MPI"), ("mpich", "mpirun", "MPICH")])
@pytest.mark.no_sanitizer
def test_an_mpi_that_cannot_join_the_job_is_named(package, launcher, name):
    flags = subprocess.check_output(["pkg-config", "--libs", package], text=True).split()
    result = run(build(HERE / "job.c", "-lquietus", "-Wl,--no-as-needed", *flags), launcher=launcher)
    [line] = result.err.splitlines()
    assert result.status == 0 and f"PE 0: warning: this program is linked with {name}" in line, result
