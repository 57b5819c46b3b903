"""Whole recordings on a GPU: the function, the command, an hour of audio, and a card that is nearly full."""

import subprocess
import sys

import pytest
import torch

import torchse
from tests.models import difference
from torchse import audio


@pytest.fixture
def stereo(noisy):
    return audio.resample(noisy, 16000, 48000) * torch.tensor([[0.5], [0.3]])


@pytest.mark.parametrize("name", ["default", "dtcwt_nmf"])
def test_the_function(device, name, stereo):
    clip = stereo[:, :96000].numpy()
    here, there = (torchse.enhance(clip, 48000, name, channel_dim=0, device=each) for each in ("cpu", device))
    assert difference(there, here) < -40


def test_the_command_on_short_and_long_files(device, stereo, tmp_path):
    signals = {"short.wav": stereo[:, :50000], "long.wav": stereo.tile(8 if device.type == "cuda" else 1)}
    for name, signal in signals.items():
        audio.write(tmp_path / "in" / name, signal, 48000)
    words = ["enhance", tmp_path / "in", "-o", tmp_path / "out", "--device", device.type]
    done = subprocess.run([sys.executable, "-m", "torchse", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name, signal in signals.items():
        wanted = torchse.enhance(signal, 48000, channel_dim=0)
        assert difference(audio.read(tmp_path / "out" / name)[0], wanted) < -35


@pytest.mark.parametrize("lookahead", [True, False])
def test_an_hour_ends_as_well_cleaned_as_it_began(device, lookahead, noisy, speech):
    """Without look-ahead it has more frames than cuDNN takes at once."""
    repeats = -(-3600 * 16000 // len(noisy)) if device.type == "cuda" else 4
    model = torchse.load("default", lookahead=lookahead).to(device)
    clean = model(noisy.to(device).tile(repeats)).view(repeats, -1).cpu()
    assert clean.isfinite().all()
    assert difference(clean[-2], speech) < min(
        difference(noisy, speech) - 3, difference(clean[1], speech) + 1.5
    )


def test_a_large_batch_in_two_gigabytes(device, noisy):
    model, batch = (
        torchse.load("swdl").to(device),
        noisy.to(device).expand(512 if device.type == "cuda" else 2, -1),
    )
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.mem_get_info()[1])
    try:
        last = model(batch)[-1].cpu()
    finally:
        if device.type == "cuda":
            torch.cuda.set_per_process_memory_fraction(1.0)
    assert difference(last, model.cpu()(noisy)) < -40
