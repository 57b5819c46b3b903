import csv
from importlib import import_module
from pathlib import Path

import pytest

import torchse
from tests.experiments import corpora
from torchse.apps.main import main

TIMIT = ["experiment=swdl_figure2", "experiment/size=tiny", "methods=[noisy,logmmse_paper,swdl_paper]"]


@pytest.fixture
def root(tmp_path, speech, noisy, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return corpora.make(tmp_path / "é, [a]=1", speech, noisy)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_sphere_files_give_a_report_and_a_second_run_keeps_the_cells(root, capsys):
    (root / "TIMIT/TEST/DR1").rename(root / "TIMIT/TEST/=1+1<b>")
    paths = [f"data.speech={root}/TIMIT/TEST", f"data.train={root}/TIMIT/TRAIN", f"output={root}/out"]
    for line in ("6 cells computed and 0 kept", "0 cells computed and 6 kept"):
        assert main(["reproduce", *TIMIT, *paths]) == 0
        assert line in capsys.readouterr().err
    first, second = sorted((root / "out" / "swdl_figure2").iterdir())
    scores = rows(first / "scores.csv")
    assert scores == rows(second / "scores.csv")
    assert list(scores[0]) == [
        "method",
        "sentence",
        "noise",
        "snr",
        "pesq_raw",
        "i3",
        "segmental_snr",
        "cbak",
    ]
    assert all(row["sentence"].startswith("'=1+1<b>/") for row in scores)

    mean = rows(first / "means.csv")[0]
    assert (mean["metric"], mean["method"], mean["sentences"]) == ("pesq_raw", "noisy", "2")
    assert float(mean["mean"]) == pytest.approx(
        sum(float(row["pesq_raw"]) for row in scores[:2]) / 2, abs=1e-4
    )
    assert {row["against"] for row in rows(first / "differences.csv")} == {"noisy", "logmmse_paper"}
    lead = rows(first / "by_noise.csv")[0]
    assert (lead["against"], lead["noise"]) == ("noisy", "white")
    pesq = [float(row["pesq_raw"]) for row in scores]
    assert float(lead["mean"]) == pytest.approx((sum(pesq[4:]) - sum(pesq[:2])) / 2, abs=1e-4)
    page = (first / "report.html").read_text(encoding="utf-8")
    assert all(heading in page for heading in ("Differences", "ANOVA", "HSD", "Lilliefors"))


def test_a_sweep_shares_its_cells(root, capsys):
    words = ["experiment=dtcwt_tables34,dtcwt_table5", "experiment/size=tiny", f"data.speech={root}/voice"]
    assert main(["reproduce", "-m", *words, "methods=[noisy,dtcwt_nmf_paper]", "metrics=[stoi]"]) == 0
    assert "0 cells computed and 2 kept" in capsys.readouterr().err
    pages = [
        path.read_text(encoding="utf-8") for path in sorted(root.parent.glob("runs/sweep/*/*/report.html"))
    ]
    assert [("0.757" in page, "(paper)" in page) for page in pages[:1]] == [
        (True, True)
    ] and "0.765" in pages[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "swdl_figure2"),
        (["experiment=swdl_figur2"], "the nearest is 'swdl_figure2'"),
        (["experiment=swdl_figure2", "experiment/size=smal"], "the nearest is 'small'"),
        (["experiment=swdl_figure2", "test.man=3"], "the nearest is 'test.men'"),
        (TIMIT, "data.speech=FOLDER"),
        ([*TIMIT, "data.speech=nowhere"], "nowhere: no such file or folder"),
        ([*TIMIT, "methods=[swld]"], "the nearest is 'swdl'"),
        ([*TIMIT, "seed=first"], "seed"),
        ([*TIMIT, "model.divergence=euclidean"], "model.divergence"),
        ([*TIMIT, "+sead=1"], "the nearest is 'seed'"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


OWN = """
import torch
class Echo(torch.nn.Module):
    def __init__(self, delay=1, steps=2, batch_size=1, clip_seconds=0.25):
        super().__init__()
        self.delay, self.gain = delay, torch.nn.Parameter(torch.zeros(()))
    def forward(self, noisy):
        return noisy + self.gain * noisy.roll(self.delay, -1)
"""


def test_a_model_of_ones_own_is_scored_and_adapted_by_the_class_that_is_named(root, capsys, monkeypatch):
    Path("own_echo.py").write_text(OWN)
    monkeypatch.syspath_prepend(Path.cwd())
    torchse.save(import_module("own_echo").Echo(), "mine.safetensors")
    words = ["reproduce", "experiment=dtcwt_tables34", "experiment/size=tiny", f"data.speech={root}/voice"]
    words += ["metrics=[si_sdr]", "hydra.run.dir=run", "methods=[noisy,mine.safetensors]"]
    assert main(words) == 2 and "model_class=" in capsys.readouterr().err
    words.append("model_class=own_echo.Echo")
    assert main([*words, "methods=[noisy]"]) == 2 and "would be ignored" in capsys.readouterr().err
    more = "+recipes.more={model:mine.safetensors,learns_from:all,adapt:true,fit:{steps:2,batch_size:1}}"
    assert main([*words, more, "methods=[noisy,mine.safetensors,more]"]) == 0
    noisy, mine, adapted = (float(row["si_sdr"]) for row in rows(Path("run/scores.csv")))
    assert noisy == mine != adapted

    Path("own_echo.py").write_text(OWN.replace("noisy + self", "noisy - self"))
    capsys.readouterr()
    assert main(words) == 0 and "1 cells computed and 1 kept" in capsys.readouterr().err
