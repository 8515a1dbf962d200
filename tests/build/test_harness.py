"""The harness must notice what it promises to notice."""

import psutil
import pytest

from harness import build, launcher_broke, run, start, wait_for


def test_a_job_that_hangs_fails():
    with pytest.raises(pytest.fail.Exception, match="still running"):
        run("sleep", 60, launcher="none", limit=0.2)


def test_a_pe_that_hangs_under_mpirun_gets_no_second_run(recwarn):
    with pytest.raises(pytest.fail.Exception, match="still running"):
        run("sleep", 60, launcher="mpirun", limit=3, aborts=True)
    assert not recwarn


@pytest.mark.no_sanitizer
def test_a_launcher_is_blamed_only_when_its_pes_are_long_gone(tmp_path):
    (tmp_path / "headless.c").write_text("""#include <pthread.h>
        #include <unistd.h>
        static void* hang(void* unused) { pause(); return unused; }
        int main(void) { pthread_t thread; pthread_create(&thread, 0, hang, 0); pthread_exit(0); }""")
    for pe, is_blamed in [("true", True), ("sleep 1.5", False), (build(tmp_path / "headless.c"), False)]:
        with start("sh", "-c", f"{pe} & exec sleep 60", launcher="none") as job:
            children = wait_for(psutil.Process(job.process.pid).children)
            assert launcher_broke(job, 2) == is_blamed, pe
            for child in children:
                child.kill()


def test_waiting_fails_at_the_deadline_or_when_the_job_ends():
    with pytest.raises(pytest.fail.Exception, match="no luck"):
        wait_for(lambda: False, 0.05, lambda: "no luck")
    with start("echo", "one", launcher="none") as job:
        assert job.wait_for_output("o(.)e")[1] == "n"
        with pytest.raises(pytest.fail.Exception, match="ended without printing"):
            job.wait_for_output("two")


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
