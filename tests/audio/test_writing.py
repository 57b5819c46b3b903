import errno
import resource
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from tests.audio.making import decibels, hiss, voice
from torchse import InputError, audio
from torchse.audio import formats
from torchse.audio.header import Header


@pytest.mark.parametrize("suffix", formats.WRITTEN)
@pytest.mark.parametrize("rate", [16000, 48000])
def test_every_format_keeps_the_rate_the_length_and_the_level(tmp_path, suffix, rate):
    sound = voice(rate, 0.37) * np.array([[1.0], [0.5]])
    audio.write(tmp_path / f"a{suffix.upper()}", torch.from_numpy(sound), rate)
    with soundfile.SoundFile(tmp_path / f"a{suffix.upper()}") as file:
        assert (file.format, file.samplerate, file.frames) == (formats.WRITTEN[suffix], rate, sound.shape[1])
        assert decibels(file.read().T - sound, sound) < -25


def test_integers_are_rounded_to_the_nearest_and_saturate(tmp_path):
    audio.write(tmp_path / "a.wav", torch.tensor([0.4, 0.6, -0.4, -0.6, 40000, -40000]) / 32768, 8000)
    assert soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tolist() == [0, 1, 0, -1, 32767, -32768]


def test_mu_law_does_not_wrap(tmp_path):
    audio.write(tmp_path / "a.wav", torch.tensor([1.5, -1.5]), 8000, "ULAW")
    np.testing.assert_allclose(soundfile.read(tmp_path / "a.wav")[0], [0.98, -0.98], atol=0.01)


def test_a_wav_past_4_gib_becomes_rf64():
    hours = Header(48000, 2, frames=5 * 3600 * 48000, subtype="PCM_24")
    assert formats.encoding(Path("a.wav"), hours)[:2] == ("RF64", "PCM_24")


@pytest.mark.parametrize(
    ("name", "samples", "rate", "cause"),
    [
        ("a.waw", torch.zeros(9), 8000, "the nearest is '.wav'"),
        ("a.wma", torch.zeros(9), 8000, "read but not written"),
        ("a.opus", torch.zeros(9), 44100, "cannot hold a rate of 44100"),
        ("a.mp3", torch.zeros(3, 9), 8000, "2 channels at most"),
        ("a.wav", torch.tensor([torch.nan]), 8000, "NaN"),
    ],
)
def test_what_cannot_be_written_is_refused_and_leaves_nothing(tmp_path, name, samples, rate, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        audio.write(tmp_path / name, samples, rate)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.opus", "a.mp3", "a.m4a"])
@pytest.mark.parametrize("short_by", [10, 3000])
def test_a_write_that_runs_out_of_room_keeps_the_earlier_file(tmp_path, name, short_by):
    sound = torch.from_numpy(hiss(24000))
    audio.write(tmp_path / name, sound, 16000)
    earlier = (tmp_path / name).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) - short_by, limits[1]))
    try:
        with pytest.raises(OSError, match=name) as caught:
            audio.write(tmp_path / name, sound, 16000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


@pytest.mark.parametrize("suffix", [".m4a", ".mp4", ".mov", ".mka", ".webm", ".wv"])
@pytest.mark.parametrize(("rate", "subtype"), [(16000, "PCM_16"), (48000, "PCM_24")])
def test_ffmpegs_formats_keep_the_length_the_timing_and_the_level(tmp_path, suffix, rate, subtype):
    sound = voice(rate, 0.37) * np.array([[1.0], [0.5]])
    audio.write(tmp_path / f"a{suffix}", torch.from_numpy(sound), rate, subtype)
    heard = audio.resample(*audio.read(tmp_path / f"a{suffix}"), rate).numpy()
    assert heard.shape == sound.shape
    assert decibels(heard - sound, sound) < (-70 if suffix in (".mov", ".mka", ".wv") else -20)
