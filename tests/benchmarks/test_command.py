"""`python -m benchmarks` at its smoke size, and the arithmetic of its rows."""

import re
import shutil
import sys

import pytest
import torch

from benchmarks import gpu, report
from benchmarks.__main__ import PARTS, ROOT, main
from benchmarks.measure import OURS, Bench, Times, Usage, python


def test_every_part_runs_and_fills_its_place_on_the_page(tmp_path, capsys):
    page = tmp_path / "performance.md"
    shutil.copy(ROOT / "docs" / "performance.md", page)
    options = ["--smoke", "--results", str(tmp_path), "--page", str(page)]
    assert main(options) == 0, capsys.readouterr().err
    text = page.read_text(encoding="utf-8")
    results, _ = report.load(tmp_path / "cpu")
    assert set(results) == set(PARTS["cpu"])
    for rows in results.values():
        assert all(row.seconds > 0 for row in rows)
        assert report.table(rows) in (tmp_path / "cpu" / "README.md").read_text(encoding="utf-8")
    for part in set(re.findall(r"<!-- (\w+) -->", text)) - {"summary", "end"}:
        assert f"<!-- {part} -->\n{report.table(results[part], brief=True)}\n<!-- end -->" in text
    assert (tmp_path / re.search(r"!\[.*\]\((.*)\)", text)[1]).read_bytes().startswith(b"\x89PNG")

    assert main(["transforms", *options]) == 0
    assert report.load(tmp_path / "cpu")[0]["solvers"] == results["solvers"]


def test_the_kernels_part_is_for_cuda(capsys):
    with pytest.raises(SystemExit):
        main(["kernels"])
    assert "unknown part for cpu 'kernels'" in capsys.readouterr().err


def test_the_gpu_run_goes_on_past_a_part_that_fails_or_hangs(tmp_path, monkeypatch):
    code = {"inference": "exit(1)", "kernels": "print('begun'); import time; time.sleep(99)", "speed": ""}
    monkeypatch.setattr(gpu, "_command", lambda part, *_: [sys.executable, "-S", "-u", "-c", code[part]])
    monkeypatch.setattr(gpu, "LIMIT_SECONDS", 2)
    assert gpu.main([str(tmp_path), "--rehearse", *code]) == 1
    outcomes = re.findall(r": (.*),", (tmp_path / "summary.txt").read_text())
    assert outcomes == ["failed", "ran out of time", "passed"]
    assert (tmp_path / "kernels.log").read_text() == "begun\n"


def test_a_speed_up_is_the_median_of_the_rounds_ratios_to_the_fastest_peer():
    times = Times({OURS: [1, 2, 4], "slow": [9, 9, 9], "fast": [3, 8, 4]}, {OURS: 7}, {})
    row = times.row("feature", "function", "input")
    assert (row.seconds, row.peers, row.speed_up) == (2, {"slow": 9, "fast": 4}, 3)
    assert report.table([row]).endswith("| 2 s ±75% | 7 | 9 s ±0% | 4 s ±62% | 3× |")


def test_runs_take_turns_and_the_warm_up_does_not_count(tmp_path):
    calls = []

    def run(name):
        return lambda: calls.append(name) or Usage(0.9 if calls.count(name) == 1 else 0.1, None)

    runs = {name: run(name) for name in (OURS, "peer")}
    times = Bench(torch.device("cpu"), tmp_path).measure(runs)
    assert calls[:8] == [OURS, "peer"] * 4
    assert [set(rounds) for rounds in times.rounds.values()] == [{0.1}, {0.1}]


def test_a_process_reports_its_own_peak_memory_and_not_its_parents():
    assert 200 < python("-S", "-c", "b'x' * 200_000_000")().megabytes < 240
