import numpy as np
import pytest
import torch

import torchse
from tests.models import difference
from tests.references import swdl as reference
from torchse import audio, metrics, presets
from torchse.training.run import Run
from torchse.transforms.stft import power


@pytest.fixture(scope="module")
def narrow(speech):
    """Two seconds at 8 kHz: speech, and white noise at 0 dB."""
    clean = audio.resample(speech[6000:38000], 16000, 8000)
    return clean, torch.randn(len(clean), generator=torch.Generator().manual_seed(0)) * clean.std()


@pytest.mark.parametrize("name", ["swdl", "logmmse"])
def test_matches_the_frame_by_frame_form(name, noisy):
    model, noisy = torchse.load(name, paired=False), noisy[:70100]
    dictionary = model.dictionary.numpy() if name == "swdl" else None
    assert (
        difference(model(noisy), reference.enhance(noisy.double().numpy(), dictionary, model.settings)) < -50
    )


def test_the_paper_preset_is_algorithm_1(narrow):
    clean, noise = (part[:6001].double() for part in narrow)
    model = torchse.load("swdl_paper", sparsity=0.7).double()
    assert (model.sample_rate, *model.dictionary.shape) == (8000, 257, 512)
    variance = model.noise_power(noise)
    beta = 0.7 * variance.mean().sqrt().item()
    wanted = reference.algorithm_1(
        (clean + noise).numpy(), model.dictionary.numpy(), variance.numpy(), beta, 30
    )
    assert difference(model(clean + noise, noise_power=variance), wanted) < -60


def test_the_sparsity_that_is_found_meets_equation_9(narrow):
    clean, noise = narrow
    model = torchse.load("swdl_paper", iterations=15)
    Y = model.stft((clean + noise)[None]).abs()
    variance = model.noise_power(noise).expand(Y.shape)
    beta = model.find_sparsity(Y, variance, torch.tensor([Y.shape[1]]))
    taken = (model.magnitudes(Y, variance, beta) - Y).square().sum()
    assert taken / variance.sum() == pytest.approx(1, abs=0.03)


def test_swdl_beats_lstsa_with_the_true_noise_power(narrow):
    clean, noise = narrow
    models = [torchse.load(name) for name in ("swdl_paper", "logmmse_paper")]
    outputs = [model(clean + noise, noise_power=model.noise_power(noise)) for model in models]
    swdl, lstsa, unprocessed = metrics.pesq_raw(torch.stack([*outputs, clean + noise]), clean, 8000)
    assert swdl > lstsa > unprocessed


def test_noise_power_is_that_of_a_frame_whatever_the_padding():
    model = torchse.load("wiener_paper")
    noise = 3 * torch.randn(80000, generator=torch.Generator().manual_seed(0))
    wanted = 9 * np.square(np.hamming(241)[:-1]).sum()
    for signal in (noise, torch.cat([noise, torch.zeros(50000)])):
        assert model.noise_power(signal).mean() == pytest.approx(wanted, rel=0.02)
    with pytest.raises(torchse.InputError, match="257 bins"):
        model(noise, noise_power=torch.ones(5))


def test_each_item_takes_its_own_noise_power(narrow):
    clean, noise = (part[:3000] for part in narrow)
    model = torchse.load("swdl_paper", iterations=3, sparsity=1)
    noises = torch.stack([noise, 0.1 * noise.flip(0)])
    batch = model(clean + noises, noise_power=model.noise_power(noises))
    assert difference(batch[1], model(clean + noises[1], noise_power=model.noise_power(noises[1]))) < -50


def test_equation_8_learns_unit_atoms_at_a_falling_cost(narrow):
    run = Run()
    model = presets.create("swdl_paper", atoms=24, training_iterations=40).fit([narrow[0]], run=run)
    assert model.dictionary.min() >= 0
    torch.testing.assert_close(model.dictionary.norm(dim=0), torch.ones(24))
    costs = [cost for _, cost in run.losses]
    assert costs == sorted(costs, reverse=True)
    energy = power(model.stft(0.05 * narrow[0] / narrow[0].std())).sum(-1).mean()
    assert costs[-1] < 0.1 * energy / 2


def test_gradient_steps_improve_on_equation_8(speech, noisy):
    settings = {"atoms": 32, "iterations": 6, "training_iterations": 20, "learning_rate": 0.2}
    before, after = (
        torchse.SWDL(steps=steps, **settings).fit([speech], [noisy - speech]) for steps in (0, 12)
    )
    assert not after.dictionary.requires_grad
    assert metrics.si_sdr(after(noisy), speech, 16000) > metrics.si_sdr(before(noisy), speech, 16000)
