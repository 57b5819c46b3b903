"""Videos and other containers, made and played by the `ffmpeg` program, which shares no code with torchse."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from scipy.signal import butter, correlate, sosfilt

from tests.audio.making import hiss

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
RATE = 48000


def ffmpeg(words, program="ffmpeg"):
    command = [program, "-v", "error", *["-nostdin", "-y"] * (program == "ffmpeg"), *words.split()]
    return subprocess.run(command, check=True, capture_output=True).stdout


def probe(name):
    return json.loads(ffmpeg(f"-of json -show_streams -show_chapters -show_format {name}", "ffprobe"))


def picture(seconds=2):
    return f"-f lavfi -i testsrc=s=32x32:r=10:d={seconds},format=yuv420p"


def rumble(channels, seconds, name="rumble.wav"):
    """Sound that lossy codecs keep, and that is unlike itself at any other time or in any other channel."""
    sound = sosfilt(butter(4, 2000, fs=RATE, output="sos"), hiss(channels, int(RATE * seconds), level=0.3))
    soundfile.write(name, sound.T, RATE)
    return sound


def hums(name="hums.wav", layout="5.1", channels=6):
    """A tone of its own in each channel, low enough for an LFE channel. Returns their frequencies."""
    tones, order = 40 + 10 * np.arange(channels), "|".join(map(str, range(channels)))
    soundfile.write("bare.wav", 0.3 * np.sin(2 * np.pi * np.outer(np.arange(RATE) / RATE, tones)), RATE)
    ffmpeg(f"-i bare.wav -af channelmap=channel_layout={layout}:map={order} {name}")
    return list(tones)


def tones_of(samples):
    return list(abs(np.fft.rfft(samples, RATE)).argmax(-1))


def played(name, track=0):
    """A track `(channels, time)` at 48 kHz, on a clock that reads 0.2 s as the picture starts."""
    streams = probe(name)["streams"]
    sound = [each for each in streams if each["codec_type"] == "audio"][track]
    films = [each for each in streams if each["codec_type"] == "video"]
    start = float(films[0]["start_time"]) if films else None
    clock = "PTS-STARTPTS+0.2/TB" if start is None else f"PTS+{0.2 - start}/TB"
    timed = f"asetpts={clock},aresample={RATE}:async=1:min_hard_comp=0.03:first_pts=0"
    data = ffmpeg(f"-copyts -i {name} -map 0:a:{track} -af {timed} -f f32le -")
    return np.frombuffer(data, np.float32).reshape(-1, sound["channels"]).T


def lag(signal, reference, at, seconds=0.2):
    """By how many seconds `signal` is later than `reference`, around the latter's second `at`."""
    start = round(at * RATE)
    match = correlate(signal, reference[start : start + round(seconds * RATE)], "valid")
    return (match.argmax() - start) / RATE
