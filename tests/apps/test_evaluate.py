"""`torchse evaluate`, as its users run it."""

import base64
import csv
import errno
import io
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pesq
import pystoi
import pytest
import torch

from tests.apps.browser import browsing
from tests.apps.folders import contents, litter, put
from torchse import audio, metrics
from torchse.apps.main import main
from torchse.metrics import recognition
from torchse.report import scoring
from torchse.report.evaluation import Evaluation
from torchse.tables.manifest import Condition

ODD = "=1+1<b>.wav"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pair(noisy, speech):
    return noisy[8000:24000], speech[8000:24000]


@pytest.fixture
def one(pair):
    put("noisy/a.wav", pair[0])
    put("clean/a.wav", pair[1])


def evaluate(*words):
    return main(["evaluate", "-o", "out", *words])


def scores():
    return list(csv.DictReader(Path("out/scores.csv").read_text("utf-8").splitlines()))


def test_the_table_and_the_report_of_two_systems(pair):
    noisy, clean = pair
    names = [ODD, "b, [é].WAV", "sub/c.wav", "d.wav"]
    expected = {}
    for index, name in enumerate(names):
        put(f"clean/{name}", clean, subtype="FLOAT")
        for system, gain in (("noisy", 1), ("<i>$x$", 0.1)):
            estimate = clean + gain * (noisy - clean) * (1 + index / 4)
            put(f"{system}/{name}", estimate, subtype="FLOAT")
            both = clean.numpy(), estimate.numpy()
            expected[name.replace("=", "'="), system] = [pesq.pesq(16000, *both), pystoi.stoi(*both, 16000)]
    rows = (f"{name};{'<u>rain' if index % 2 else 'fan'};{index // 2},5" for index, name in enumerate(names))
    Path("manifest.csv").write_text("File;Noise;SNR\r\n" + "\r\n".join(rows), "utf-8-sig")

    assert evaluate("clean", "noisy", "<i>$x$", "--metrics", "pesq", "stoi", "--jobs", "2") == 0
    assert list(scores()[0]) == ["file", "system", "noise", "snr", "pesq", "stoi"]
    assert len(scores()) == len(expected)
    for row in scores():
        own = [float(row["pesq"]), float(row["stoi"])]
        assert own == pytest.approx(expected[row["file"], row["system"]], abs=1e-4)

    with browsing() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address := Path("out/report.html").resolve().as_uri())
        assert page.locator("h2").all_inner_texts() == [
            *("Means", "Paired tests", "By SNR", "By noise", "Worst files"),
            *("Worst file: d.wav", "Median file: sub/c.wav", f"Best file: {ODD}"),
        ]
        assert page.locator("b, i, u").count() == 0
        mean = sum(own[0] for (_, system), own in expected.items() if system == "noisy") / 4
        assert page.locator("td").nth(1).inner_text().startswith(f"{mean:.3f} ± ")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 13
        page.wait_for_function("() => [...document.querySelectorAll('audio')].every(own => own.readyState)")
        assert page.locator("audio").evaluate_all("all => all.map(own => own.duration)") == [1] * 9
        playing = "[...document.querySelectorAll('audio')].filter(own => !own.paused).length"
        page.click("h1")  # a browser plays nothing until its user has acted
        for player in page.locator("audio").all()[:2]:
            player.evaluate("own => { own.loop = true; return own.play(); }")
        assert page.evaluate(playing) == 1
        assert [url for url in asked if not url.startswith("data:")] == [address]


def test_every_fault_is_named_and_counted_and_none_ends_the_run(pair, capsys):
    noisy, clean = pair
    for name in ("good", "silent", "longer", "faster", "stereo", "lonely", "nan"):
        put(f"clean/{name}.wav", clean)
    put("noisy/good.FLAC", noisy)
    put("noisy/silent.wav", 0 * noisy)
    put("noisy/longer.wav", noisy.repeat(2))
    put("noisy/faster.wav", audio.resample(noisy, 16000, 48000), 48000)
    put("noisy/stereo.wav", noisy.expand(2, -1))
    put("noisy/nan.wav", noisy / 0, subtype="FLOAT")
    put("noisy/stray\x1b[0m.wav", noisy)
    for folder, signal_ in (("clean", clean), ("noisy", noisy)):
        put(f"{folder}/short.wav", signal_[4000:4800])
        put(f"{folder}/phone.wav", signal_[::2], 8000)
        litter(folder)
    assert evaluate("clean", "noisy", "--metrics", "pesq", "stoi", "--jobs", "1") == 1
    stoi = {Path(row["file"]).stem: row["stoi"] for row in scores()}
    assert {name for name in stoi if not stoi[name]} == {"silent", "short", "nan", "empty", "cut"}
    same = [float(stoi[name]) for name in ("longer", "faster", "stereo")]
    assert same == pytest.approx([float(stoi["good"])] * 3, abs=1e-3)
    printed, report = capsys.readouterr(), Path("out/report.html").read_text("utf-8")
    for text in (printed.out + printed.err, report):
        for note in (
            "lonely.wav: has no partner in noisy",
            "stray%1B[0m.wav: has no clean partner",
            "longer.wav: has 32000 samples and the clean file 16000",
            "faster.wav: is at 48000 Hz",
            "phone.wav: pesq is wide-band",
            "silent.wav: no pesq, stoi (silence)",
            "nan.wav: holds NaN",
            "empty.wav: the file is empty",
            "(7 missing, 2 as worst)",
            "(6 missing, 2 as worst)",
        ):
            assert note in text


def test_two_files_pair_whatever_their_names_and_telephone_speech_gets_narrow_band_pesq(pair):
    put("x.wav", pair[1][::2], 8000)
    put("y.flac", pair[0][::2], 8000)
    assert evaluate("x.wav", "y.flac") == 0
    (row,) = scores()
    assert list(row)[2:] == ["pesq_nb", "stoi", "estoi", "si_sdr"]
    assert all(row.values())


def test_any_name_can_be_printed(one, pair, monkeypatch):
    for name in ("clean/b.wav", "雨/a.wav", "雨/b.wav"):
        put(name, pair[1])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert evaluate("clean", "noisy", "雨", "--metrics", "si_sdr", "--jobs", "1") == 0
    assert rb"\u96e8" in printed.getvalue()
    assert "| 雨 | 156.536 ± 0.000 |" in Path("out/means.md").read_text("utf-8")


def test_no_system_gains_by_leaving_out_muting_spoiling_or_cutting_short_its_worst_files(pair, capsys):
    noisy, clean = pair
    for index, gain in enumerate((0.1, 0.15, 0.2, 4)):
        put(f"clean/{index}.wav", clean)
        for system in ("honest", "drops", "mutes", "spoils", "cuts"):
            put(f"{system}/{index}.wav", clean + gain * (noisy - clean), subtype="FLOAT")
    Path("drops/3.wav").unlink()
    Path("spoils/3.wav").write_text("no sound")
    put("mutes/3.wav", 0 * clean)
    put("cuts/3.wav", (clean + 4 * (noisy - clean))[:8000], subtype="FLOAT")
    Path("manifest.csv").write_text("file,noise,snr\n0,fan,5\n1,fan,5\n2,fan,0\n3,fan,0\n")
    words = "clean honest drops mutes spoils cuts --metrics stoi si_sdr --jobs 1"
    assert evaluate(*words.split()) == 1

    rows = [
        line.strip("| ").split(" | ") for line in Path("out/means.md").read_text("utf-8").splitlines()[2:7]
    ]
    honest, *others = ([float(cell.split()[0]) for cell in row[1:]] for row in rows)
    assert all(own < fair for other in others for own, fair in zip(other, honest, strict=True))
    remark = "(1 missing, 1 as worst)"
    assert [all(cell.endswith(remark) for cell in row[1:]) for row in rows] == [
        False,
        True,
        True,
        True,
        False,
    ]
    assert remark in capsys.readouterr().out
    assert remark in Path("out/means.tex").read_text("utf-8")
    report = Path("out/report.html").read_text("utf-8")
    assert f">drops {remark}<" in report.partition("Paired tests")[2].partition("By SNR")[0]
    plots = [base64.b64decode(plot).decode() for plot in re.findall(r"svg\+xml;base64,([^\"]*)", report)]
    assert [f"mutes {remark}" in plot for plot in plots] == [True] * 4
    assert "the rest is scored as silence" in report


def test_with_no_reference_folders_are_rated_on_all_their_files(noisy, speech, capsys):
    noisy, speech = noisy[8000:48500], speech[8000:48500]
    put("before/a.flac", noisy)
    put("after/a.wav", speech[:-3000])
    put("after/b.wav", speech)
    assert evaluate("--no-reference", "before", "after", "--jobs", "2") == 0
    before, after, _ = scores()
    assert list(before) == ["file", "system", *metrics.NO_REFERENCE]
    for name, score in metrics.score(
        audio.read("before/a.flac")[0], None, 16000, metrics.NO_REFERENCE
    ).items():
        assert float(after[name]) > float(before[name]) == pytest.approx(float(score), abs=0.01)
    printed = capsys.readouterr()
    assert "(1 missing, 1 as worst)" in printed.out
    assert "b.wav: has no partner in before" in printed.err
    assert "after/a.flac: lasts 2.3 s, and 2.5 s in before" in printed.err
    assert "<figcaption>clean" not in Path("out/report.html").read_text("utf-8")


def test_wer_is_over_all_words_and_takes_a_files_text_or_its_sentences(one, pair, monkeypatch, capsys):
    for name in ("b", "c"):
        put(f"noisy/{name}.wav", pair[0])
    Path("manifest.csv").write_text("file,speech,noise,snr\na,long.wav,fan,0\nb,short.wav,fan,0\nc,c,fan,0")
    Path("texts.csv").write_text("file;text\nlong;One, two, three, four five six seven eight\nb;=One!")
    monkeypatch.setattr(recognition, "whisper", lambda *_: None)
    monkeypatch.setattr(scoring, "transcribe", lambda *_, **__: ["=one"])
    words = "--no-reference noisy --transcripts texts.csv --metrics wer --jobs 1"
    assert evaluate(*words.split()) == 0
    assert [(row["wer"], row["heard"]) for row in scores()] == [
        ("0.875", "'=one"),
        ("0.0", "'=one"),
        ("", ""),
    ]
    printed = capsys.readouterr()
    assert f"{7 / 9:.3f} ± " in printed.out
    assert "c.wav: is not in texts.csv" in printed.err


def test_a_report_of_many_rows_is_whole_on_a_phone_and_on_paper():
    names = ["pesq", "stoi", "estoi", "si_sdr", "dnsmos_ovrl", "distill_mos"]
    put("x.wav", torch.ones(800))
    conditions = {f"{n}.wav": Condition(f"kind_of_noise_number_{n % 30}", n % 3, str(n)) for n in range(60)}
    results = [
        scoring.Scored(scoring.Pair(file, system, Path("x.wav")), dict.fromkeys(names, -n / 3), [])
        for n, file in enumerate(conditions)
        for system in ("noisy", "a_system_with_a_long_unbroken_name")[: 1 + bool(n)]
    ]
    Evaluation(results, conditions, conditions, ["x" * 200] * 40).write_report(Path("report.html"))
    hidden = """() => [...document.querySelectorAll('body *')].filter(own => {
        const box = own.getBoundingClientRect();
        return box.right > innerWidth || (own.matches('div, ul') && own.scrollHeight > own.clientHeight + 1);
    }).length"""
    with browsing() as page:
        page.goto(Path("report.html").resolve().as_uri())
        for width, media in ((390, "screen"), (700, "print"), (1280, "screen")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            assert page.evaluate(hidden) == 0
            assert page.locator("section", has_text="By noise").locator("tbody tr:visible").count() == 60
            scales = page.locator("img[src*=svg]").evaluate_all(
                "all => all.map(i => i.width / i.naturalWidth)"
            )
            assert len(scales) == 6
            assert min(scales) > 0.9  # so its 13 px text stays at 12


def test_earlier_results_survive_a_second_run_and_a_full_disk(one, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out").mkdir()
    Path("out/scores.csv").write_text("mine")
    assert evaluate("clean", "noisy") == 2
    monkeypatch.setattr(csv, "writer", full)
    assert evaluate("clean", "noisy", "--metrics", "si_sdr", "--overwrite") == 2
    assert contents("out") == {"scores.csv": b"mine"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("clean noisy --metrics pseq", "nearest is 'pesq'"),
        ("clean noisy --jobs 0", "--jobs must be"),
        ("clean noisy noisy/", "given twice"),
        ("noisy", "or pass --no-reference"),
        ("--no-reference noisy --metrics stoi", "stoi needs a clean reference"),
        ("--no-reference noisy other", "score them apart"),
        ("clean noisy --metrics wer", "wer needs --transcripts"),
        ("clean noisy --language en", "needs --transcripts"),
        ("clean nowhere", "no such file"),
        ("clean other", "no file in other has the name"),
        ("clean noisy --manifest clean/a.wav", "not UTF-8"),
    ],
)
def test_mistakes_get_one_line(one, pair, capsys, words, cause):
    put("other/b.wav", pair[0])
    assert evaluate(*words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the workers must be forked")
def test_a_killed_worker_is_reported(one, pair, monkeypatch, capsys):
    put("other/a.wav", pair[0])
    monkeypatch.setattr(scoring, "Track", lambda _: os.kill(os.getpid(), signal.SIGKILL))
    assert evaluate("clean", "noisy", "other", "--jobs", "2") == 2
    assert "try fewer --jobs" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_stops_the_workers_with_one_line(noisy, speech):
    for folder, signal_ in (("clean", speech), ("noisy", noisy)):
        put(f"{folder}/0.wav", signal_)
        for index in range(1, 200):
            os.link(f"{folder}/0.wav", f"{folder}/{index}.wav")
    command = [sys.executable, "-m", "torchse", "evaluate", "clean", "noisy", "-o", "out", "--jobs", "2"]
    heed = partial(
        signal.signal, signal.SIGINT, signal.SIG_DFL
    )  # a background job inherits its being ignored
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=heed
    ) as run:

        def started():
            """The workers that have a second thread, which they get once they are set up."""
            children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            return [child for child in children if len(list(Path(f"/proc/{child}/task").iterdir())) > 1]

        while run.poll() is None and len(workers := started()) < 2:
            time.sleep(0.1)
        os.killpg(run.pid, signal.SIGINT)
        assert run.stderr.read() == "torchse: interrupted\n"
    assert run.returncode == 130
    assert not any(Path(f"/proc/{worker}").exists() for worker in workers)
    assert not contents("out")
