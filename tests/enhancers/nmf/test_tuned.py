import copy

import numpy as np
import pytest
import torch

import torchse
from tests.models import model_of
from tests.references import dtcwt_nmf as literal
from torchse import metrics
from torchse.enhancers.nmf import fitting
from torchse.enhancers.nmf.loss import MaskLoss, Powers
from torchse.enhancers.nmf.mask import LearnedRatioMask
from torchse.training.run import Run

NAMES = ["dtcwt_nmf", "dwpt_nmf", "stft_nmf"]
SMALL = {"speech_atoms": 16, "noise_atoms": 8, "context": 1, "shifts": 1, "batch_size": 2}


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def beeps(length, seed):
    """Short chords that a noise tracker cannot follow."""
    time = torch.arange(length) / 16000
    on = (torch.rand(length // 1600 + 1, generator=seeded(seed)) < 0.4).repeat_interleave(1600)[:length]
    chord = sum(torch.sin(2 * torch.pi * hertz * time) for hertz in (430, 860, 1290))
    return chord * on + 0.01 * torch.randn(length, generator=seeded(seed))


def gain_in_beeps(model, speech, **options):
    clean = speech[96000:]
    noise = beeps(len(clean), 1)
    noisy = clean + noise * clean.std() / noise.std()
    return metrics.si_sdr(model(noisy, **options), clean, 16000) - metrics.si_sdr(noisy, clean, 16000)


@pytest.mark.parametrize("name", NAMES)
def test_bundled_model_cleans_the_example(name, noisy, speech):
    before, after = (
        metrics.score(x, speech[:80000], 16000, ["pesq", "stoi", "si_sdr"])
        for x in (noisy[:80000], model_of(name)(noisy[:80000]))
    )
    assert after["pesq"] > before["pesq"] + 0.2
    assert after["stoi"] > before["stoi"]
    assert after["si_sdr"] > before["si_sdr"] + 4


def test_stages_are_kl_nmf_on_frames_with_context(noisy):
    model = copy.deepcopy(model_of("stft_nmf")).double()
    model.sparsity, signal = 0.0, noisy[None, 8000:16000].double()
    evidence, _ = model.evidence(signal, model.grid(signal))
    features, bands = model.features(evidence)[0].numpy().T, model.bands.count
    count = features.shape[1]
    padded = np.pad(features, ((0, 0), (3, 3)))
    V = np.vstack([padded[:, start : start + count] for start in (0, 2, 3, 4, 6)])
    H = literal.activations(
        V, np.hstack([model.log_analysis.exp(), evidence.atoms[0]]), model.iterations, "kl"
    )
    inside = features.any(0)
    activations = model.activations(evidence)
    np.testing.assert_allclose(activations[0].T, H * inside, rtol=1e-6, atol=1e-12)

    rows = model.log_synthesis.exp().numpy()[:, : model.speech_atoms] @ (H * inside)[: model.speech_atoms]
    summed = np.zeros_like(padded)
    for slot, start in zip(rows.reshape(5, bands, count), (0, 2, 3, 4, 6), strict=True):
        summed[:, start : start + count] += slot / 5
    speech, _ = model.estimates(evidence, activations)
    np.testing.assert_allclose(speech[0].T, summed[:, 3:-3] * inside, rtol=1e-6, atol=1e-12)


def test_the_mask_starts_as_a_squared_ratio():
    speech, noise = 0.5 + torch.rand(2, 1, 9, 5, generator=seeded(0))
    ones = torch.ones_like(speech)
    mask = LearnedRatioMask(5)(speech, noise, 0 * ones, ones, ones).detach()
    torch.testing.assert_close(mask, 0.02 + 0.98 * speech**2 / (speech**2 + noise**2), atol=1e-3, rtol=0)


def test_the_loss_prefers_the_ideal_mask(noisy, speech):
    model = model_of("stft_nmf")
    pair = torch.stack([noisy, speech])[:, None, :48000] / speech.std()
    _, powers = fitting.examples(model, lambda _: pair, 1)
    loss, ideal = MaskLoss(model.bands, 16000, 2.0), (powers.cross / (powers.noisy + 1e-12)).clamp(0, 1)
    nothing = torch.ones_like(ideal)
    assert loss(nothing, Powers(*[powers.clean] * 3)) < 0.05
    assert loss(ideal, powers) + 1 < min(loss(nothing, powers), loss(ideal.roll(10, 1), powers))


def test_a_noise_sample_teaches_atoms_at_any_level(speech):
    model, sample = model_of("stft_nmf"), beeps(48000, 0)
    loud, faint = (gain_in_beeps(model, speech, noise=sample * scale) for scale in (1, 1e-4))
    assert loud > gain_in_beeps(model, speech) + 3
    assert abs(loud - faint) < 0.01


def test_refinement_improves_on_plain_nmf(speech):
    data, plain, refined = ([speech[:96000]], [beeps(48000, 0)]), Run(), Run()
    factored = torchse.STFTNMF(**SMALL, steps=0).fit(*data, run=plain)
    model = torchse.STFTNMF(**SMALL, steps=20, steps_per_minute=1000).fit(*data, run=refined)
    assert [step for step, _ in plain.losses] == [10, 20, 30]
    assert plain.losses[-1][1] < plain.losses[0][1]
    assert [step for step, _ in refined.losses] == list(range(1, 21))
    assert gain_in_beeps(model, speech) > gain_in_beeps(factored, speech) > 3


@pytest.mark.parametrize("steps", [0, 12])
def test_a_fitted_model_is_adapted(speech, steps):
    model = torchse.load("stft_nmf", steps=steps, steps_per_minute=1000, batch_size=2, train_iterations=10)
    before, atoms = gain_in_beeps(model, speech), model.log_analysis.exp()
    model.fit([speech[:96000]], [beeps(48000, 0)])
    assert gain_in_beeps(model, speech) > before + 2
    assert torch.cosine_similarity(model.log_analysis.exp(), atoms, 0).mean() > 0.5


def test_learns_from_speech_alone_at_another_rate_and_repeats(speech, noisy):
    speech, noisy = (torchse.audio.resample(x, 16000, 8000) for x in (speech, noisy))
    first, second = (
        torchse.DTCWTNMF(**SMALL, sample_rate=8000, levels=7, steps=2).fit([speech], seed=3) for _ in range(2)
    )
    assert torch.equal(first.log_synthesis, second.log_synthesis)
    assert metrics.si_sdr(first(noisy), speech, 8000) > metrics.si_sdr(noisy, speech, 8000) + 2


def test_refuses_a_huge_dictionary():
    with pytest.raises(torchse.InputError, match="too many"):
        torchse.STFTNMF(frame_length=4096, resolution=4096, speech_atoms=1024)
