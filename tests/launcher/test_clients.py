"""The process-manager clients under the real launchers."""

import functools
import subprocess
from pathlib import Path

import pytest

from harness import BUILD_DIR, LAUNCHERS, build, run

HERE = Path(__file__).parent
PROBE = BUILD_DIR / "manager_probe"
PROTOCOLS = {"oshrun": "PMI-1", "hydra": "PMI-1", "mpirun": "PMIx"}


def ranks(protocol, size):
    return [f"{protocol} {rank} of {size}" for rank in range(size)]


@pytest.mark.sanitize
@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("launcher", PROTOCOLS)
def test_values_of_any_length_reach_every_rank(launcher, pes):
    result = run(PROBE, pes=pes, launcher=launcher)
    assert (result.status, sorted(result.out.splitlines())) == (0, ranks(PROTOCOLS[launcher], pes)), result


def test_hydras_port_handshake():
    result = run(PROBE, pes=3, launcher="hydra", options=["-pmi-port"])
    assert (result.status, sorted(result.out.splitlines())) == (0, ranks("PMI-1", 3)), result


@pytest.mark.parametrize("status", [0, 5])
@pytest.mark.parametrize("launcher", PROTOCOLS)
def test_abort_ends_the_job_with_its_status_and_output(launcher, status):
    result = run(PROBE, "abort", status, pes=3, launcher=launcher)
    assert result.status == status and "last words" in result.out, result


@pytest.mark.parametrize("outer, inner", [("mpirun", "oshrun"), ("mpirun", "hydra"), ("oshrun", "mpirun"),
                                          ("hydra", "mpirun"), ("hydra", "oshrun"), ("oshrun", "oshrun")])
def test_the_inner_of_two_launchers_is_used(outer, inner):
    result = run(*LAUNCHERS[inner], "-n", 2, PROBE, pes=1, launcher=outer)
    assert (result.status, sorted(result.out.splitlines())) == (0, ranks(PROTOCOLS[inner], 2)), result


@pytest.mark.parametrize("env", [{}, {"SLURM_JOB_ID": 1, "SLURM_NTASKS": 8, "SLURM_PROCID": 0},
                                 {"PMI_FD": 99, "PMI_RANK": 0, "PMI_SIZE": 1}])
def test_a_process_on_its_own_is_a_singleton(env):
    result = run(PROBE, launcher="none", env=env)
    assert (result.status, result.out) == (0, "singleton 0 of 1\n"), result


@pytest.mark.parametrize("env, cause", [
    ({"SLURM_STEP_NUM_TASKS": 4}, "SLURM_STEP_NUM_TASKS=4"),
    ({"OMPI_COMM_WORLD_SIZE": 2}, "OMPI_COMM_WORLD_SIZE=2"),
    ({"PMI_FD": 99, "PMI_RANK": 1, "PMI_SIZE": 2}, "was closed"),
    ({"PMI_FD": 1, "PMI_RANK": 1, "PMI_SIZE": 2}, "was closed"),
    ({"PMI_PORT": "no-port", "PMI_ID": 0}, "not HOST:PORT"),
])
def test_one_of_many_never_runs_alone(env, cause):
    result = run(PROBE, launcher="none", env=env)
    assert (result.status, result.out) == (1, "") and cause in result.err and "with oshrun" in result.err, result


@pytest.mark.no_sanitizer
def test_a_static_program_names_the_launchers_that_work():
    result = run(build(HERE / "job.c", "-static"), launcher="mpirun")
    assert result.status == 1 and "done" not in result.out, result
    assert "fully static" in result.err and "oshrun, mpiexec.hydra or srun --mpi=pmi2" in result.err, result


@functools.cache
def fence_answers():
    includes = subprocess.check_output(["pkg-config", "--cflags-only-I", "pmix"], text=True).split()
    return build(HERE / "fence_answers.c", "-rdynamic", *includes)


@pytest.mark.sanitize
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("answer", ["callback_later", "callback_first", "operation_succeeded"])
def test_a_fence_may_succeed_in_any_way(answer, path):
    result = run(fence_answers(), answer, launcher="mpirun", path=path)
    assert (result.status, result.out, result.err) == (0, "fences 2\n" * 2, ""), result


@pytest.mark.sanitize
@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("answer", ["error", "callback_with_error", "silence"])
def test_a_failed_fence_warns_once_and_clean_up_goes_on(answer, path):
    result = run(fence_answers(), answer, launcher="mpirun", path=path, env={"SHMEM_FENCE_TIMEOUT": "0.5"})
    assert (result.status, result.out) == (0, "fences 1\n" * 2), result
    warnings = result.err.splitlines()
    assert warnings and all("warning" in line and "fence" in line for line in warnings), result
    assert len({line.split(":")[1] for line in warnings}) == len(warnings), result


@pytest.mark.sanitize
def test_a_late_callback_does_not_disturb_the_next_init():
    result = run(fence_answers(), "silence", "again", launcher="mpirun", env={"SHMEM_FENCE_TIMEOUT": "1"})
    assert (result.status, result.out) == (0, "fences 1\n" * 2), result


def test_a_job_of_one_asks_for_no_fence():
    result = run(fence_answers(), "silence", pes=1, launcher="mpirun")
    assert (result.status, result.out, result.err) == (0, "fences 0\n", ""), result
