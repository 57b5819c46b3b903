"""`torchse evaluate`, as its users run it."""

import csv
import errno
import io
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pesq
import pystoi
import pytest

from tests.apps.browser import browsing
from tests.apps.folders import contents, litter, put
from torchse import audio
from torchse.apps.main import main
from torchse.report import scoring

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
            *("Means", "By SNR", "By noise", "ANOVA", "Tukey's HSD", "Lilliefors test"),
            *(f"Best file: {ODD}", "Median file: sub/c.wav", "Worst file: d.wav"),
        ]
        assert page.locator("b, i, u").count() == 0
        mean = sum(own[0] for (_, system), own in expected.items() if system == "noisy") / 4
        assert page.locator("td").nth(1).inner_text().startswith(f"{mean:.3f} ± ")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 11
        page.wait_for_function("() => [...document.querySelectorAll('audio')].every(own => own.readyState)")
        assert page.locator("audio").evaluate_all("all => all.map(own => own.duration)") == [1] * 9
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
            "(6 missing)",
            "(5 missing)",
        ):
            assert note in text


def test_two_files_pair_whatever_their_names_and_telephone_speech_gets_narrow_band_pesq(pair):
    put("x.wav", pair[1][::2], 8000)
    put("y.flac", pair[0][::2], 8000)
    assert evaluate("x.wav", "y.flac") == 0
    (row,) = scores()
    assert list(row)[2:] == ["pesq_nb", "stoi", "estoi", "si_sdr"]
    assert all(row.values())


def test_unequal_sets_are_flagged_and_any_name_can_be_printed(one, pair, monkeypatch):
    for name in ("clean/b.wav", "雨/a.wav", "雨/b.wav"):
        put(name, pair[1])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert evaluate("clean", "noisy", "雨", "--metrics", "si_sdr", "--jobs", "1") == 0
    assert rb"\u96e8" in printed.getvalue()
    assert "Files: noisy 1, 雨 2. The systems do not all" in Path("out/report.html").read_text("utf-8")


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
    monkeypatch.setattr(scoring, "read_pair", lambda _: os.kill(os.getpid(), signal.SIGKILL))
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
