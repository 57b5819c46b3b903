"""Recordings that trip up denoisers, through every bundled model."""

import pytest
import torch

import torchse
from tests.audio.making import decibels
from tests.models import difference, model_of
from torchse import audio, presets
from torchse.enhancers.streaming import OVERLAP_SECONDS, SEGMENT_SECONDS

RATE = 16000
TUNED = [name for name in presets.names() if not name.endswith("_paper")]


@pytest.fixture(params=TUNED)
def model(request):
    return model_of(request.param)


@pytest.fixture(scope="module")
def clean(speech):
    return speech[: 3 * RATE]


def hiss(like, snr, seed=0):
    return (
        torch.randn(like.shape, generator=torch.Generator().manual_seed(seed)) * like.std() / 10 ** (snr / 20)
    )


def improvement(output, noisy, clean):
    """By how many dB the error fell. A shift or a change of level counts as error."""
    return difference(noisy, clean) - difference(output, clean)


def test_telephone_speech_in_a_48_khz_file(model, clean):
    narrow = audio.resample(clean, RATE, 8000)
    clean, noisy = audio.resample(torch.stack([narrow, narrow + hiss(narrow, 5)]), 8000, 48000)
    output = torchse.enhance(noisy, 48000, model)
    assert improvement(output, noisy, clean) > 3
    spectrum = torch.fft.rfft(output).abs()
    assert decibels(spectrum[len(spectrum) * 5 // 24 :], spectrum) < -45  # above 5 kHz


def test_long_digital_silence_stays_silent_and_spoils_nothing(model, clean):
    noisy, gap = clean + hiss(clean, 5), torch.zeros(6 * RATE)
    parts = torchse.enhance(torch.cat([gap, noisy, gap, noisy]), RATE, model).view(2, -1)
    assert parts[:, RATE // 4 : len(gap) - RATE // 4].abs().max() < 1e-7
    usual = improvement(model(noisy), noisy, clean)
    assert usual > 2
    assert min(improvement(part[len(gap) :], noisy, clean) for part in parts) > usual - 1.5


def test_a_recording_that_starts_in_mid_word_keeps_that_word(model, speech):
    start = int(speech[: 6 * RATE].abs().argmax())
    noisy, clean = (speech + hiss(speech, 10))[: start + 3 * RATE], speech[start : start + 3 * RATE]
    output = torchse.enhance(noisy[start:], RATE, model)
    assert abs(decibels(output[: RATE // 4], clean[: RATE // 4])) < 3
    assert improvement(output, model(noisy)[start:], clean) > -2


def test_noise_that_changes_half_way_is_followed_with_no_seam(model, speech):
    """The pause lies across the join of two segments, where a seam would be a step in the noise's level."""
    clean = torch.cat(
        [speech.tile(3)[: (SEGMENT_SECONDS - 1) * RATE], torch.zeros((OVERLAP_SECONDS + 2) * RATE)]
    )
    half = len(clean) // 2
    noisy = clean + torch.cat(
        [hiss(clean, 20)[:half], hiss(clean, 5, 1).diff()[: len(clean) - half] / 2**0.5]
    )
    output = torchse.enhance(noisy, RATE, model)
    settled = slice(half + 4 * RATE, half + 9 * RATE)
    assert improvement(output[settled], noisy[settled], clean[settled]) > 4
    pause = slice((1 - 2 * (OVERLAP_SECONDS + 2)) * RATE // 2, -RATE // 4)
    levels = [
        decibels(*pair) for pair in zip(*(x[pause].view(-1, RATE // 8) for x in (output, noisy)), strict=True)
    ]
    assert max(levels) < -10


def test_a_very_quiet_stereo_recording_is_cleaned_like_a_loud_one_and_keeps_its_image(model, clean):
    clean = audio.resample(clean, RATE, 44100)
    noisy, pans = clean + hiss(clean, 5), torch.tensor([[1.0], [-0.3]])
    output = torchse.enhance(noisy * pans * 1e-4, 44100, model, channel_dim=0) * 1e4
    assert difference(output, torchse.enhance(noisy, 44100, model) * pans) < -35
    assert improvement(output[0], noisy, clean) > 4


@pytest.mark.parametrize("seconds", [0.1, 2])
@pytest.mark.parametrize(
    "name",
    [name for name in TUNED if name != "dnn_irm"],
)
def test_a_noise_sample_at_another_level_does_no_harm(name, clean, seconds):
    model = model_of(name)
    noisy, sample = clean + hiss(clean, 5), 100 * hiss(clean, 5, seed=1)[: int(seconds * RATE)]
    informed, alone = (torchse.enhance(noisy, RATE, model, noise) for noise in (sample, None))
    assert improvement(informed, alone, clean) > -0.5


@pytest.mark.parametrize("name", presets.names())
def test_a_noise_sample_is_used_or_refused(name, clean):
    noisy, sample = (clean + hiss(clean, 5))[:RATE], hiss(clean, 5, seed=1)[:RATE]
    try:
        informed = torchse.enhance(noisy, RATE, model_of(name), sample)
    except torchse.InputError as error:
        assert "noise sample" in str(error)
    else:
        assert difference(informed, torchse.enhance(noisy, RATE, model_of(name))) > -60
