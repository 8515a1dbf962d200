"""The driver's own logic. Shell scripts stand in for libraries, as real ones do not hang or crash on demand."""
import random
from pathlib import Path

import pytest

from driver import results, tables
from driver.command_line import main
from driver.contenders import Contender
from driver.launch import parse_figures
from driver.rounds import Entrant, Runner, paired_ratios
from driver.suites import Job, Suite, all_suites
from driver.targets import LEVEL, MET, MISSED, UNMEASURED, verdicts
from harness import wait_for


def run_script(tmp_path, name, script, rounds=1):
    """Runs `script` with $row set to each of the rows a, b and c that the driver asks for."""
    program = tmp_path / "program"
    program.write_text(f'#!/bin/sh\ncd "{tmp_path}"\nfor row; do\n{script}\ndone\n')
    program.chmod(0o755)
    runner = Runner({name: Contender(name, name, (), ())}, tmp_path, built={(name, "script"): program})
    job = Job("script", ("a", "b", "c"), (name,), rounds=rounds, patience=2)
    return runner.run_suite(Suite("test", "", (job,))), runner.quietus_failed


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_the_median_round_counts(tmp_path):
    (tmp_path / "figures").write_text("5\n9\n4\n" "3\n9.5\n6\n" "4\n1\n70\n")
    script = r'printf "%s\t%s\n" $row $(head -n 1 figures); sed -i 1d figures'
    table, failed = run_script(tmp_path, "quietus", script, rounds=3)
    assert table == {"a": {"quietus": 4}, "b": {"quietus": 9}, "c": {"quietus": 6}}
    assert not failed


@pytest.mark.parametrize("name, is_a_failure", [("openmpi", False), ("quietus", True), ("static", True)])
def test_a_crash_costs_one_row(tmp_path, capsys, name, is_a_failure):
    table, failed = run_script(tmp_path, name, r'[ $row = b ] && exit 3; printf "%s\t1\n" $row', rounds=2)
    assert table == {"a": {name: 1}, "b": {}, "c": {name: 1}}
    assert failed == is_a_failure
    assert capsys.readouterr().err == f"bench: {name}: status 3 in b\n"


def test_a_hang_costs_one_row_and_leaves_no_process(tmp_path, capsys):
    script = r'[ $row = b ] && { sleep 100 & echo $! >child; wait; }; printf "%s\t1\n" $row'
    table, _ = run_script(tmp_path, "openmpi", script)
    assert table == {"a": {"openmpi": 1}, "b": {}, "c": {"openmpi": 1}}
    assert "silent for 2 s in b" in capsys.readouterr().err
    child = int((tmp_path / "child").read_text())
    wait_for(lambda: not is_running(child), 10)


def test_figures_survive_warnings_and_a_cut_anywhere():
    generator = random.Random(1)
    for _ in range(200):
        figures = {f"row{i}": round(generator.uniform(0, 1e6), 3) for i in range(5)}
        noise = ["", "UCX  WARN\tno device\n", "\n", "12\n"]
        output = "".join(f"{generator.choice(noise)}{row}\t{figure}\n" for row, figure in figures.items())
        assert parse_figures(output) == figures
        assert parse_figures(output[:generator.randrange(len(output))]).items() < figures.items()


@pytest.mark.parametrize("suite, row, cells, expected", [
    ("host", "heap.p8", {"quietus": 3, "openmpi": 12, "floor": 1}, [MET]),
    ("host", "heap.p8", {"quietus": 30, "openmpi": 120, "floor": 20}, [MET, MET]),
    ("host", "heap.p8", {"quietus": 30, "openmpi": 200, "openmpi5": 119, "floor": 19}, [MISSED, MISSED]),
    ("host", "global.put1m", {"quietus": 120, "floor": 100}, [MISSED]),
    ("host", "all.malloc_free", {"quietus": 1}, [UNMEASURED]),
    ("tcp", "heap.g8", {"quietus": 105, "openmpi": 100}, [MET]),
    ("tcp", "heap.g8", {"quietus": 106, "openmpi": 100}, [MISSED]),
    ("tcp", "heap.g8", {"quietus": 100, "openmpi": 100, "ucx": 99, "over ucx": 1.04}, [MET, MISSED]),
    ("variants", "heap.g8", {"quietus": 1, "threads": 2}, []),
    ("allocator", "fill", {"quietus": 105, "openmpi": 100}, [LEVEL]),
    ("allocator", "fill", {"quietus": 115, "openmpi": 100}, [MISSED]),
    ("variants", "heap.g8", {"quietus": 10, "threads": 12, "context": 13}, [MET, MISSED, UNMEASURED]),
    ("backlog", "added_memory", {"quietus": 65}, [MISSED]),
])
def test_targets(suite, row, cells, expected):
    assert [verdict.result for verdict in verdicts(suite, {row: cells}, row)] == expected


def test_a_paired_ratio_is_the_median_of_the_rounds_ratios():
    entrants = [Entrant(Contender(name, name, (), ()), Path(), ["a"], {"a": figures})
                for name, figures in (("quietus", [10.0, 30, 20]), ("ucx", [10.0, 15, 40]))]
    assert paired_ratios(entrants, "a") == {"over ucx": 1}


def test_rows_are_chosen_by_pattern():
    suites = {suite.name: suite for suite in all_suites([])}
    assert suites["host"].only(["p8", "all.l"]).rows() == ["heap.p8", "global.p8", "all.lock"]
    assert suites["scale"].only(["8pes.mem"]).rows() == ["direct.8pes.memory", "tcp.8pes.memory"]
    assert suites["collectives"].only(["4pes.re*.4MiB"]).rows() == ["4pes.reduce.4MiB"]


def test_a_later_run_replaces_whole_rows_and_keeps_the_rest(tmp_path):
    path = tmp_path / "results.json"
    runs: list[tuple[str, results.Table]] = [
        ("host", {"heap.p8": {"quietus": 1, "openmpi": 9}, "heap.g8": {"quietus": 2}}),
        ("tcp", {"heap.p8": {"quietus": 3}}),
        ("host", {"heap.p8": {"quietus": 4}})]
    for suite, table in runs:
        saved = results.load(path)
        saved.merge(suite, table)
        saved.save(path)
    assert results.load(path).tables == {"host": {"heap.p8": {"quietus": 4}, "heap.g8": {"quietus": 2}},
                                         "tcp": {"heap.p8": {"quietus": 3}}}


def test_the_report_lists_rows_where_a_peer_is_ahead():
    table: results.Table = {"all.barrier": {"quietus": 100, "openmpi": 50, "floor": 80},
                            "all.lock": {"quietus": 100, "openmpi": 500, "floor": 80}}
    saved = results.Results("a machine", tables={"host": table})
    shortfalls = tables.markdown_report(saved, all_suites([])[:1], {}).split("### Where Quietus is not ahead")[1]
    assert "| host | all.barrier | 0.50 |" in shortfalls and "all.lock" not in shortfalls


def test_a_series_is_listed_with_its_worst_size():
    table: results.Table = {f"put_latency.{size}": {"quietus": 100, "openmpi": peer}
                            for size, peer in (("8B", 80), ("16B", 50), ("32B", 90))}
    assert tables.shortfalls({"transfers-tcp": table})[1:] == [
        ["transfers-tcp", "put_latency at 8B, 16B, 32B", "0.50", "lead >= 0.95: MISSED (0.50)"]]


@pytest.mark.parametrize("arguments, cause", [
    (["hots"], "no suite is named 'hots'"),
    (["--rows", "nothing"], "no row of host matches nothing"),
    (["--quietus", "nowhere"], "Quietus is not installed in nowhere"),
    (["--report"], "has no figures"),
    (["--report", "--results", __file__], "is not a results file"),
])
def test_bad_input_gets_one_line(tmp_path, capsys, monkeypatch, arguments, cause):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main([*arguments, "--work", str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert cause in errors and errors.count("\n") == 1
