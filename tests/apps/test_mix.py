"""`torchse mix`, as its users run it."""

import csv
import errno
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.apps.folders import contents, litter, put
from tests.audio.making import decibels, hiss, voice
from torchse.apps.main import main
from torchse.audio import mono
from torchse.audio.writing import Sink
from torchse.data import clips, mixing, mixtures

VOICE = voice(8000)
TONE = 0.9 * np.sin(np.arange(80000))  # always active, so its active level is its RMS


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mix(*words, output="out"):
    return main(["mix", *words, "-o", output])


def manifest(folder="out"):
    return list(csv.DictReader(Path(folder, "manifest.csv").read_text("utf-8").splitlines()))


def pair(row):
    return [soundfile.read(Path("out", kind, row["file"]))[0] for kind in ("clean", "noisy")]


def test_every_noise_at_every_snr_and_nothing_clips():
    put("speech/anna/a.wav", TONE, 8000)
    put("noise/rain/1.flac", hiss(3000, 2).T, 44100)
    assert mix("speech", "noise", "white", "babble", "speech_shaped", "--snr", "-5", "30") == 0
    rows = manifest()
    assert {(row["noise"], row["snr"]) for row in rows} == {
        (noise, snr) for noise in ("rain", "white", "babble", "speech_shaped") for snr in ("-5.0", "30.0")
    }
    assert contents("out/clean").keys() == contents("out/noisy").keys() == {row["file"] for row in rows}
    for row in rows:
        clean, noisy = pair(row)
        assert decibels(clean, noisy - clean) == pytest.approx(float(row["snr"]), abs=0.05)
        assert np.abs(noisy).max() < 0.991
        np.testing.assert_allclose(clean, float(row["gain"]) * TONE, atol=1e-4)


def test_the_seed_and_no_other_file_decides_a_mixture():
    put("speech/b.wav", VOICE, 8000)
    put("cafe.wav", hiss(40000), 8000)
    words = "speech", "cafe.wav", "white", "--snr", "0"
    mix(*words, output="first")
    mix(*words, "--seed", "1", output="other")
    put("speech/a.wav", VOICE, 8000)
    mix(*words, output="again")
    assert contents("first/noisy").items() < contents("again/noisy").items()
    assert not contents("first/noisy").items() & contents("other/noisy").items()


def test_odd_names_and_junk_with_the_output_inside_the_input(capsys):
    for name in ("a, [b] é.WAV", "=1+1<b>.wav", "twin.wav", "twin.flac", "long" * 62 + ".wav"):
        put(f"my speech/{name}", VOICE, 16000)
    put("my speech/silent.wav", 0 * VOICE, 16000)
    put("a=b/hum.wav", hiss(800), 8000)
    litter("my speech")
    litter("a=b")
    words = "my speech", "a=b", "babble", "--snr", "0", "--sample-rate", "8000"
    assert mix(*words, output="my speech/out") == 1
    first = contents("my speech/out")
    assert set(contents("my speech/out/noisy")) == {
        f"{name}_{noise}_0dB.wav"
        for name in ("a, [b] é", "=1+1<b>", "twin.wav", "twin.flac")
        for noise in ("a=b", "babble")
    }
    assert manifest("my speech/out")[0]["file"].startswith("'=1+1<b>")
    assert soundfile.info("my speech/out/clean/twin.wav_babble_0dB.wav").samplerate == 8000
    said = capsys.readouterr().err
    assert all(name in said for name in ("empty.wav", "cut.flac", "silent.wav", "too long"))
    assert mix(*words, "--overwrite", output="my speech/out") == 1
    assert contents("my speech/out") == first


def test_nothing_is_replaced_unasked_and_a_second_run_adds_to_the_manifest(capsys):
    put("a.wav", VOICE, 8000)
    mix("a.wav", "white", "--snr", "0")
    before = contents("out")
    assert mix("a.wav", "white", "--snr", "5") == 2
    assert mix("out/clean", "white", "--snr", "5", "--overwrite") == 2
    assert "is an input" in capsys.readouterr().err
    assert contents("out") == before
    assert mix("a.wav", "white", "--snr", "5", "--overwrite") == 0
    assert [row["snr"] for row in manifest()] == ["0.0", "5.0"]


@pytest.mark.parametrize(
    ("fault", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "full"), 2)]
)
def test_a_stopped_run_lists_what_it_wrote(monkeypatch, fault, status):
    def write(sink, block, real=Sink.write):
        if sink.name.match("noisy/*5dB*"):
            raise fault
        real(sink, block)

    put("a.wav", VOICE, 8000)
    monkeypatch.setattr(Sink, "write", write)
    assert mix("a.wav", "white", "--snr", "0", "5") == status
    assert [row["file"] for row in manifest()] == list(contents("out/noisy")) == ["a_white_0dB.wav"]
    assert list(contents("out/clean")) == ["a_white_0dB.wav"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(monkeypatch, stop):
    put("speech/anna/a.wav", VOICE, 8000)
    monkeypatch.setattr(Sink, "write", lambda sink, block: signal.raise_signal(stop))
    assert mix("speech", "white", "--snr", "0") >= 128
    assert not Path("out").exists()


@pytest.mark.parametrize("locked", ["out", "out/clean"])
def test_a_read_only_folder_is_named(capsys, locked):
    put("a.wav", VOICE, 8000)
    Path(locked).mkdir(0o555, parents=True)
    mix("a.wav", "white", "--snr", "0", output="imports")
    Path().chmod(0o755)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        assert mix("a.wav", "white", "--snr", "0", "--overwrite") == 2
    finally:
        os.seteuid(user)
    said = capsys.readouterr().err
    assert "out/clean" in said and ".part" not in said


def test_long_files_are_mixed_in_blocks_to_the_same_result(monkeypatch):
    put("a.wav", np.concatenate([TONE, 0 * TONE, 0.3 * TONE, TONE]), 8000)
    put("long.wav", np.concatenate([np.zeros(10**6), hiss(9000).ravel()]), 11025)
    put("short.wav", hiss(77777), 8000)
    words = "a.wav", "long.wav", "short.wav", "white", "--snr", "-5", "20"
    mix(*words, output="whole")
    monkeypatch.setattr(mono, "BLOCK_SAMPLES", 20000)
    for module in (clips, mixing, mixtures):
        monkeypatch.setattr(module, "HELD_SAMPLES", 30000)
    sizes, real = [], Sink.write
    monkeypatch.setattr(Sink, "write", lambda sink, block: sizes.append(block.numel()) or real(sink, block))
    assert mix(*words) == 0 and max(sizes) < 4 * len(TONE)
    for row in manifest("whole"):
        np.testing.assert_allclose(pair(row)[1], soundfile.read(f"whole/noisy/{row['file']}")[0], atol=1e-4)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.wav whit --snr 0", "nearest is 'white'"),
        ("a.wav white --snr nan", "--snr must lie"),
        ("a.wav white --snr 0 --sample-rate 16", "--sample-rate must lie"),
        ("a.wav zero.wav --snr 0", "no noise that can be used"),
        ("zero.wav white --snr 0", "no speech that can be used"),
        ("missing white --snr 0", "no such file"),
    ],
)
def test_mistakes_are_named_and_write_nothing(capsys, words, cause):
    put("a.wav", VOICE, 8000)
    put("zero.wav", 0 * VOICE, 8000)
    assert mix(*words.split()) == 2
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()
