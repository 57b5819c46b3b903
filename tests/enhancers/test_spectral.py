"""`wiener`, `logmmse` and `swdl` at any rate, and with a noise sample."""

import pytest
import torch

import torchse
from tests.models import difference, model_of
from torchse import audio, checkpoint, metrics

each_model = pytest.mark.parametrize("name", ["wiener", "logmmse", "swdl"])


def level(signal):
    return 10 * signal.square().mean(-1).log10()


def above(hertz, signal):
    spectrum = torch.fft.rfft(signal)
    return torch.fft.irfft(spectrum * (torch.fft.rfftfreq(signal.shape[-1], 1 / 48000) > hertz))


def white(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.fixture(scope="module")
def bright(speech):
    """Speech at 48 kHz, with its own band above 4 kHz mirrored to above 12 kHz."""
    voice = audio.resample(speech[:64000], 16000, 48000)
    return voice + 0.5 * above(
        12000,
        above(4000, voice) * torch.cos(torch.arange(len(voice)).double() * 2 * torch.pi * 20 / 48).float(),
    )


@each_model
@pytest.mark.parametrize("lookahead", [True, False])
def test_the_top_band_is_cleaned_and_kept(name, lookahead, bright):
    model = torchse.load(name, sample_rate=48000, lookahead=lookahead)
    whine = torch.sin(torch.arange(len(bright)).double() * 2 * torch.pi * 15700 / 48000).float()
    for noise, under, fall in (
        (whine, 22, 15),
        (above(9000, white(len(bright))), 15, 10 if lookahead else 9),
    ):
        noise = noise * 10 ** ((level(bright) - level(noise) - under) / 20)
        assert level(above(8000, model(bright + noise) - bright)) < level(noise) - fall
    assert level(above(8000, model(bright))) == pytest.approx(level(above(8000, bright)), abs=1)


@each_model
def test_at_rate_is_the_same_model(name, noisy):
    model, state = model_of(name), torch.get_rng_state()
    assert torch.equal(
        model.at_rate(44100)(noisy[:9000]), torchse.load(name, sample_rate=44100)(noisy[:9000])
    )
    assert torch.equal(torch.get_rng_state(), state)
    assert model.sample_rate == 16000
    assert not any(weights.requires_grad for weights in model.parameters())
    assert model.at_rate(1000) is model
    assert torchse.load(name).double().at_rate(8000)(noisy[:900].double()).dtype == torch.float64


@pytest.mark.parametrize("name", ["wiener_paper", "logmmse_paper", "swdl_paper"])
def test_the_papers_keep_their_rate(name):
    assert model_of(name).at_rate(48000) is model_of(name)


def test_an_older_dictionary_keeps_its_own_bins(tmp_path, noisy):
    model = torchse.SWDL(sample_rate=22050, atoms=4, any_rate=False)
    settings = {name: value for name, value in model.settings.items() if name != "any_rate"}
    checkpoint.write(tmp_path / "old", checkpoint.Checkpoint("SWDL", settings, model.state_dict()))
    assert torchse.load(tmp_path / "old").dictionary.shape == (513, 4)
    assert difference(torchse.load(tmp_path / "old")(noisy[:5000]), model(noisy[:5000])) < -80
    with pytest.raises(torchse.InputError, match="do not fit"):
        torchse.load(tmp_path / "old", sample_rate=24000)


@each_model
def test_a_noise_sample_does_no_harm_even_if_it_is_wrong(name, speech, noisy):
    speech, noise = speech[:64000], (noisy - speech)[:80000]
    samples = torch.stack(
        [0 * noise[64000:], noise[64000:], white(16000), white(16000).cumsum(0), speech[16000:32000]]
    )
    plain, *informed = metrics.si_sdr(
        model_of(name)(noisy[:64000].expand(5, -1), noise=samples), speech, 16000
    )
    assert min(informed) > plain - 0.3


@each_model
def test_a_sample_of_steady_noise_helps(name, speech):
    speech = speech[8000:56000]
    noisy = speech + white(len(speech)) * speech.std()
    plain, informed = (model_of(name)(noisy, noise=sample) for sample in (None, white(32000, seed=1)))
    assert metrics.si_sdr(informed, speech, 16000) > metrics.si_sdr(plain, speech, 16000) + 0.05


@pytest.mark.parametrize("lookahead", [True, False])
def test_swdl_keeps_raised_and_whispered_voices(lookahead, speech):
    time, formants = torch.arange(48000) / 16000, [(800, 130, 1), (1200, 150, 0.6), (2800, 250, 0.2)]
    voices = [speech[:48000] * white(48000)]
    for pitch in (450, 580, 700):  # calls of a second
        phase = 2 * torch.pi * (pitch * (1 + 0.02 * torch.sin(2 * torch.pi * 5 * time))).cumsum(0) / 16000
        weights = [sum(a / (1 + ((k * pitch - f) / b) ** 2) for f, b, a in formants) for k in range(1, 10)]
        voices.append((time % 1.5 > 0.4) * sum(a * torch.sin(k * phase) for k, a in enumerate(weights, 1)))
    voices = torch.stack(voices)
    voices = voices / voices.std(-1, keepdim=True) + 1e-4 * white(4, 48000)
    assert (level(voices) - level(torchse.load("swdl", lookahead=lookahead)(voices))).max() < 3
