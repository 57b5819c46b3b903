import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
import torch
import torchaudio

from torchse.enhancers.dnn_irm.contrast import DECAY, QUIET, ContrastFeatures
from torchse.enhancers.dnn_irm.features import ComplementaryFeatures
from torchse.transforms.gammatone import Gammatone
from torchse.transforms.stft import power

RATE = 16000


@pytest.fixture(scope="module")
def features():
    return ComplementaryFeatures(RATE).double()


@pytest.fixture(scope="module")
def signal(noisy):
    clip = noisy[16000:24000].double()
    return clip / clip.std()


def test_mfccs_are_torchaudios(features, signal):
    mel = {"n_fft": 512, "win_length": 320, "hop_length": 160, "n_mels": 64, "f_min": 50, "center": False}
    peer = torchaudio.transforms.MFCC(
        RATE, 31, log_mels=True, melkwargs={**mel, "window_fn": torch.hamming_window}
    )
    # torchaudio centres the window in the 512 points, and our first frame starts a hop before the signal.
    expected = peer.double()(torch.nn.functional.pad(signal, (96 + 160, 0))).T
    ours = features.mfcc(power(features.stft(signal)))
    torch.testing.assert_close(ours[: len(expected)], expected, atol=1e-3, rtol=0)


def test_rasta_plp_matches_filtering_levinson_and_the_cepstral_recursion(features, signal):
    spectrum = power(features.stft(signal))
    log = np.log((spectrum @ features.bark_bands).numpy() + 1e-6)
    passed = scipy.signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], log - log[0], axis=0)
    expected = []
    for heard in np.exp(passed + features.loudness.numpy()) ** (1 / 3):
        r = scipy.fft.idct(np.pad(heard, 1, "edge"), type=1)[:13]
        a = scipy.linalg.solve_toeplitz(r[:-1], r[1:])
        c = [np.log(r[0] - a @ r[1:])]
        for n in range(1, 13):
            c.append(a[n - 1] + sum(k / n * c[k] * a[n - k - 1] for k in range(1, n)))
        expected.append(c)
    np.testing.assert_allclose(features.rasta_plp(spectrum), expected, atol=1e-6)


def test_rasta_plp_ignores_a_fixed_filter(features, signal):
    spectrum = power(features.stft(signal))[:, :1] * torch.ones(257) + 1
    tilted = spectrum * torch.linspace(0.1, 10, 257)
    torch.testing.assert_close(features.rasta_plp(tilted), features.rasta_plp(spectrum), atol=1e-4, rtol=0)


@pytest.mark.parametrize("band", [4, 9, 14])
def test_ams_peaks_at_the_modulation_frequency(features, band):
    phase = 2 * torch.pi * torch.arange(4000).double() / RATE
    modulated = (1 + torch.cos(np.linspace(15.6, 400, 15)[band] * phase)) * torch.sin(3100 * phase)
    assert features.ams(modulated)[10, 2:].argmax() + 2 == band  # the first two hold the envelope's mean


def test_there_are_246_and_the_second_half_are_the_slopes_of_the_first(features, signal):
    cochleagram = Gammatone(RATE).double()(signal[None])
    described = features(signal[None], cochleagram, torch.ones(1, cochleagram.shape[1], 1, dtype=bool))[0]
    assert described.shape[-1] == features.size == 246
    static, deltas = described.chunk(2, -1)
    np.testing.assert_allclose(static[:, -64:] ** 15, cochleagram[0], rtol=1e-6, atol=1e-9)
    slopes = scipy.signal.savgol_filter(static, 9, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(deltas, slopes, atol=1e-8)


def test_contrasts_match_weighted_means_over_all_frames():
    energy = np.random.default_rng(0).exponential(size=(90, 4))
    total = energy.mean(1, keepdims=True)
    steady = scipy.signal.convolve(energy, np.full((5, 1), 0.2), "same") + QUIET
    distance = np.abs(np.arange(90)[:, None] - np.arange(90))
    weights = (DECAY**distance + np.eye(90)) * (total / (total + QUIET)).T
    weights /= weights.sum(1, keepdims=True)
    references = [(weights @ steady**-0.5) ** -2, weights @ total]
    expected = np.hstack([np.log((energy + QUIET) / reference) for reference in references])
    ours = ContrastFeatures(4)(None, torch.from_numpy(energy)[None], torch.ones(1, 90, 1, dtype=bool))
    np.testing.assert_allclose(ours[0], expected, atol=1e-8)
