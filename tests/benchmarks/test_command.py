"""`python -m benchmarks` at its smoke size, and the arithmetic of its rows."""

import re
import shutil

import pytest
import torch

from benchmarks import kernels, report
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
    for part, rows in results.items():
        assert all(row.seconds > 0 for row in rows)
        assert f"<!-- {part} -->\n{report.table(rows)}\n<!-- end -->" in text
    assert (tmp_path / re.search(r"!\[.*\]\((.*)\)", text)[1]).read_bytes().startswith(b"\x89PNG")

    assert main(["transforms", *options]) == 0
    assert report.load(tmp_path / "cpu")[0]["solvers"] == results["solvers"]


def test_the_kernels_part_is_for_cuda_and_gets_a_section_of_its_own(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["kernels"])
    assert "unknown part for cpu 'kernels'" in capsys.readouterr().err

    cpu, page = torch.device("cpu"), tmp_path / "page.md"
    rows = list(kernels.rows(Bench(cpu, tmp_path, smoke=True)))
    report.save(tmp_path, "kernels", cpu, rows)
    page.write_text("<!-- peers -->\nkept\n<!-- end -->\n<!-- cuda -->\nreplaced\n<!-- end -->\n")
    report.publish(tmp_path, torch.device("cuda"), page)
    text = page.read_text(encoding="utf-8")
    assert "kept" in text and "replaced" not in text and "`nesterov_nnls`" in text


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
