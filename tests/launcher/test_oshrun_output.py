"""Standard input, output and error under oshrun."""

import collections
import contextlib
import os
import pty
import select
import subprocess
import sys
import time

import psutil
import pytest

from harness import PREFIX, environment, run

OSHRUN = str(PREFIX / "bin/oshrun")


def shell(script, *arguments, env=None):
    """Runs a bash script in which $0 is oshrun."""
    return run("bash", "-o", "pipefail", "-c", script, OSHRUN, *arguments, launcher="none", env=env)


@contextlib.contextmanager
def oshrun(*arguments, **streams):
    with subprocess.Popen([OSHRUN, *arguments], env=environment(), **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, wanted):
    text = b""
    while wanted not in text:
        assert select.select([descriptor], [], [], 20)[0], text
        more = os.read(descriptor, 4096)
        assert more, text
        text += more
    return text


def test_only_pe_0_gets_standard_input():
    result = run("sh", "-c", 'echo "$PMI_RANK:$(cat)"', pes=3, stdin="text")
    assert sorted(result.out.splitlines()) == ["0:text", "1:", "2:"], result


def test_one_pes_bytes_pass_unchanged(tmp_path):
    (tmp_path / "in").write_bytes(bytes(range(256)) * 4000 + bytes(300_000))
    assert shell('"$0" -n 1 cat <"$1" | cmp - "$1"', tmp_path / "in").status == 0


WRITE_IN_PIECES = """
import os
letter = bytes([ord("a") + int(os.environ["PMI_RANK"])])
for number, length in enumerate([1, 70, 5000, 70_000, 1_000_000] * 2):
    line = letter * length + b"\\n"
    for start in range(0, len(line), 3001):
        os.write(1 + number % 2, line[start:start + 3001])
"""


@pytest.mark.sanitize
@pytest.mark.threads
@pytest.mark.parametrize("redirection", ["", "2>&1", "2>&1 | (sleep 0.5; cat)"])
def test_lines_of_any_length_stay_whole(redirection):
    result = shell(f'"$0" -n 4 "$1" -c "$2" {redirection}', sys.executable, WRITE_IN_PIECES)
    seen = collections.Counter(("".join(set(line)), len(line)) for line in (result.out + result.err).splitlines())
    assert result.status == 0
    assert seen == {(letter, length): 2 for letter in "abcd" for length in [1, 70, 5000, 70_000, 1_000_000]}


# PE 0 stops in the middle of a long line until PE 1 has printed much more than a pipe holds.
HOLD_THE_FLOOR = """
if [ $PMI_RANK = 0 ]; then head -c 300000 /dev/zero; echo >"$0/a"; read x <"$0/b"; echo
else read x <"$0/a"; head -c $1 /dev/zero; echo; grep VmHWM /proc/$PPID/status >&2; echo >"$0/b"; fi
"""


@pytest.mark.no_sanitizer
def test_an_unfinished_line_neither_blocks_the_others_nor_fills_memory(tmp_path):
    result = shell('cd "$2"; mkfifo a b; "$0" -n 2 sh -c "$1" . 100000000 | wc -lc', HOLD_THE_FLOOR, tmp_path)
    assert (result.status, result.out.split()) == (0, ["2", "100300002"]), result
    assert int(result.err.split()[1]) < 30_000, result


def test_no_output_is_lost_without_a_temporary_directory(tmp_path):
    result = shell('cd "$2"; mkfifo a b; "$0" -n 2 sh -c "$1" . 1000000 | tr -d "\\n" | wc -c', HOLD_THE_FLOOR,
                   tmp_path, env={"TMPDIR": tmp_path / "absent"})
    assert (result.status, result.out) == (0, "1300000\n"), result


def test_output_written_before_a_failure_reaches_a_slow_reader():
    result = shell('"$0" -n 1 sh -c "seq 20000; printf end; kill -9 \\$\\$" | (sleep 1; tail -n 2)')
    assert (result.status, result.out) == (137, "20000\nend"), result


def test_a_closed_reader_ends_the_job_quietly():
    result = shell('"$0" -n 3 yes | head -n 1')
    assert (result.status, result.out, result.err) == (141, "y\n", ""), result


def test_a_full_disk_is_an_error():
    result = shell('"$0" -n 2 echo lost >/dev/full')
    assert (result.status, result.err) == (1, "oshrun: cannot write the job's output: No space left on device\n")


def test_closed_standard_descriptors():
    assert shell('"$0" -n 2 sh -c "cat && echo a && echo b >&2" <&- >&- 2>&-').status == 0


def test_a_reader_that_never_reads_does_not_hold_up_a_signal():
    with oshrun("-n", "2", "yes", stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        read_until(process.stdout.fileno(), b"y")
        everyone = psutil.Process(process.pid).children(recursive=True)
        time.sleep(0.2)
        process.terminate()
        assert process.wait(10) == 143
        assert not psutil.wait_procs(everyone, timeout=2)[1]


def test_the_librarys_messages_are_not_repeated_for_every_pe():
    result = run("sh", "-c", 'echo "quietus: PE $PMI_RANK: warning: same" >&2; echo own >&2', pes=40)
    assert (result.err.count("own\n"), result.err.count("quietus: ")) == (40, 1), result
    assert result.err.endswith(" also said: warning: same\n"), result


ASK = 'if [ $PMI_RANK = 0 ]; then printf "name? "; read name; echo "hello $name"; fi'


def test_a_prompt_comes_through_a_pipe():
    with oshrun("-n", "2", "sh", "-c", ASK, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert read_until(process.stdout.fileno(), b"? ") == b"name? "
        assert process.communicate(b"you\n", timeout=20)[0] == b"hello you\n"


def test_pe_0_reads_the_terminal_and_ctrl_c_ends_the_job():
    script = f"test -t 1 || exit 9; {ASK}; sleep 100"
    terminal, line = pty.openpty()
    command = ["setsid", "--ctty", OSHRUN, "-n", "2", "sh", "-c", script]
    with subprocess.Popen(command, env=environment(), stdin=line, stdout=line, stderr=line) as process:
        try:
            read_until(terminal, b"name? ")
            os.write(terminal, b"you\n")
            assert read_until(terminal, b"hello you\r\n") == b"you\r\nhello you\r\n"
            os.write(terminal, b"\x03")
            assert process.wait(10) == -2
            assert b"PE" not in read_until(terminal, b"ending the job on signal 2")
        finally:
            process.kill()
            os.close(terminal)
            os.close(line)
