import os
import pty
import re
import select
import shutil
import subprocess
import sys
import time
from subprocess import PIPE

import numpy as np
import pytest
import soundfile
import torch

from tests.apps import pulse
from tests.models import difference, model_of
from torchse import audio
from torchse.apps.main import main

LIVE = [sys.executable, "-m", "torchse", "live"]
RAW = ["--raw", "--format=float32le", "--rate=48000", "--channels=1", "--latency-msec=200"]
needs_pulse = pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs PulseAudio")


def streamed(name, signal, rate, **options):
    stream = model_of(name).stream(sample_rate=rate, **options)
    return torch.cat([stream.feed(signal), stream.flush()], -1)


@pytest.fixture
def piped(tmp_path, monkeypatch):
    """Run `torchse live --pipe` here, from one file to another."""
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)

    def run(data, *words):
        (tmp_path / "in").write_bytes(data)
        with (
            (tmp_path / "in").open() as source,
            (tmp_path / "out").open("w") as sink,
            monkeypatch.context() as patch,
        ):
            patch.setattr(sys, "stdin", source)
            patch.setattr(sys, "stdout", sink)
            return main(["live", "--pipe", *words]), (tmp_path / "out").read_bytes()

    return run


def test_a_pipe_gives_output_while_its_input_is_open(noisy):
    samples = (audio.resample(noisy[:32000], 16000, 48000) * 32768).round().short()
    data = samples.numpy().tobytes()
    with pulse.running(*LIVE, "--pipe", "--rate", 48000, stdin=PIPE, stdout=PIPE, bufsize=0) as live:
        live.stdin.write(data[:9601])  # 0.1 s, and half a sample
        early = b""
        while len(early) < 9600 - 2 * 0.04 * 48000:
            assert select.select([live.stdout], [], [], 120)[0], "the output waits for the input's end"
            early += (more := live.stdout.read(9600))
            assert more
        rest, _ = live.communicate(data[9601:], timeout=60)
    assert live.returncode == 0
    assert (
        difference(np.frombuffer(early + rest, "<i2") / 32768, streamed("default", samples / 32768, 48000))
        < -60
    )


@pytest.mark.parametrize(
    ("encoding", "subtype"),
    [("s16le", "PCM_16"), ("s24le", "PCM_24"), ("s32le", "PCM_32"), ("f32le", "FLOAT")],
)
def test_each_format_is_libsndfiles(encoding, subtype, noisy, piped, tmp_path):
    stereo, raw = torch.stack([noisy[8000:12001], noisy[30000:34001]]), tmp_path / "a.raw"
    soundfile.write(raw, stereo.T, 44100, subtype, "LITTLE")
    words = ["--rate=44100", "--channels=2", "--model=wiener", f"--format={encoding}"]
    assert piped(raw.read_bytes(), *words, "--max-attenuation=0") == (0, raw.read_bytes())
    raw.write_bytes(piped(raw.read_bytes(), *words)[1])
    result, _ = soundfile.read(raw, samplerate=44100, channels=2, subtype=subtype, endian="LITTLE")
    assert difference(result.T, streamed("wiener", stereo, 44100)) < -50


def test_a_pipe_keeps_what_it_can_of_bad_input(piped, capsys):
    words = ["--rate=8000", "--model=wiener"]
    assert piped(b"", *words) == (0, b"")
    assert piped(bytes(2001), *words) == (2, bytes(2000))
    assert "middle of a sample" in capsys.readouterr().err
    assert piped(b"RIFF" + bytes(100), *words) == (2, b"")
    assert "is WAV, not raw" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "needs --rate"),
        ("--rate 48", "from 4000 to 384000"),
        ("--rate 48000 --channels 0", "--channels must be"),
        ("--rate 48000 --input 0", "--input cannot go with --pipe"),
        ("--rate 48000 --model stft_nmf", "cannot stream"),
        ("--rate 48000 --model wiener --max-attenuation=-3", "0 dB or more"),
    ],
)
def test_misuse_is_named(words, cause, piped, capsys):
    assert piped(bytes(100), *words.split()) == (2, b"")
    assert cause in capsys.readouterr().err


def on_devices(environment, **options):
    words = ["--input=pulse", "--output=pulse", "--rate=48000", "--buffer=200"]
    return pulse.running(*LIVE, *words, env=environment, **options)


def levels(samples):
    """In dB, of each 50 ms that holds no gap, in rising order."""
    windows = np.asarray(samples[: len(samples) // 2400 * 2400]).reshape(-1, 2400)
    return np.sort(10 * np.log10(np.square(windows[windows.all(-1)]).mean(-1)))


@needs_pulse
def test_it_cleans_from_one_device_to_another(noisy, tmp_path):
    """Judged by levels, which a dropout on a busy machine does not change."""
    sound = audio.resample(noisy[:96000], 16000, 48000)
    (tmp_path / "room.raw").write_bytes(sound.numpy().tobytes())
    terminal, screen = pty.openpty()
    with pulse.server() as (_, environment), on_devices(environment, stderr=screen) as live:
        os.close(screen)
        said = b""
        while b"dropouts" not in said:
            said += os.read(terminal, 4096)
        with pulse.running("parec", "--device=call.monitor", *RAW, tmp_path / "call.raw", env=environment):
            subprocess.run(
                ["pacat", "--device=room", *RAW, tmp_path / "room.raw"], env=environment, check=True
            )
            time.sleep(1)
        live.terminate()  # as Ctrl-C, whose signal a background job would ignore
        while not re.search(rb"\d+ dropouts? in \d+ s", said):
            said += os.read(terminal, 4096)
        assert live.wait(30) == 0
    os.close(terminal)
    assert re.search(rb"in \[#{10,} *\] +-\d+ dB  out \[#{10,}", said)
    before, after = levels(sound), levels(np.fromfile(tmp_path / "call.raw", "<f4"))
    assert after[-3:].mean() == pytest.approx(before[-10:].mean(), abs=4)
    assert after[5] < before[4] - 8


@needs_pulse
def test_a_missing_or_lost_device_gets_a_line():
    with pulse.server() as (server, environment):

        def run(*words):
            return subprocess.run([*LIVE, *words], env=environment, capture_output=True, text=True)

        assert re.search(r"\d+  pulse: ALSA, \d+ inputs", run("--list").stdout)
        for name in ("Theremin", "99"):
            done = run("--input", name)
            assert done.returncode == 2
            assert done.stderr == f"torchse: there is no input device '{name}': see torchse live --list\n"
        with on_devices(environment, stderr=PIPE, text=True) as live:
            assert "cleaning 'pulse' to 'pulse' at 48000 Hz" in live.stderr.readline()
            server.kill()
            said = live.communicate(timeout=30)[1]
    assert live.returncode == 2
    assert "was a device unplugged?" in said.splitlines()[-1]
    assert "Traceback" not in said
