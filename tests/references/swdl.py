"""Both forms of SWDL in plain NumPy, one frame after another, for recordings of up to 30 seconds."""

import numpy as np
from scipy.special import exp1


def analyse(signal, window, n_fft):
    hop = len(window) // 2
    padded = np.concatenate([np.zeros(hop), signal, np.zeros(len(window) - 1)])
    starts = range(0, len(padded) - len(window) + 1, hop)
    return np.array([np.fft.rfft(padded[start : start + len(window)] * window, n_fft) for start in starts])


def synthesise(spectra, window, length):
    hop = len(window) // 2
    signal, weight = np.zeros((2, (len(spectra) + 1) * hop))
    for index, spectrum in enumerate(spectra):
        place = slice(index * hop, index * hop + len(window))
        signal[place] += np.fft.irfft(spectrum)[: len(window)] * window
        weight[place] += window**2
    return signal[hop : hop + length] / weight[hop : hop + length]


def nesterov(D, x, u, beta, iterations, start=None):
    """Eq. 4 for one frame."""
    step = 1 / (D.T @ (u * D.sum(1)))
    g = ahead = np.zeros(D.shape[1], D.dtype) if start is None else start
    t = 1.0
    for _ in range(iterations):
        moved = np.maximum(ahead - step * (D.T @ (u * (D @ ahead - x)) + beta), 0)
        next_t = (1 + (1 + 4 * t * t) ** 0.5) / 2
        g, ahead, t = moved, moved + (t - 1) / next_t * (moved - g), next_t
    return g


def noise_floors(power):
    """For the start and for the end."""
    blocks = np.array([power[start : start + 4].mean(0) for start in range(0, len(power), 4)])
    dealt = (np.resize(each, (8, 8, blocks.shape[1])) for each in (blocks, blocks[::-1]))
    return [2.6 * np.exp(np.log(groups.min(0)).mean(0)) for groups in dealt]


def track(power, noise, decay):
    """Gerkmann and Hendriks' tracker."""
    snr = 10**1.5
    mean_presence = 1 / (2 + snr)
    for frame in power:
        presence = 1 / (1 + (1 + snr) * np.exp(-frame / noise * snr / (1 + snr)))
        mean_presence = 0.9 * mean_presence + 0.1 * presence
        presence = np.minimum(presence, 1.98 - mean_presence)
        noise = decay * noise + (1 - decay) * ((1 - presence) * frame + presence * noise)
        yield noise


def log_mmse(posterior, alpha, least):
    last = 0
    for gamma in posterior:
        prior = np.maximum(alpha * last + (1 - alpha) * np.maximum(gamma - 1, 0), least)
        gain = prior / (1 + prior) * np.exp(exp1(prior / (1 + prior) * gamma) / 2)
        last = gain**2 * gamma
        yield gain


def both_ways(forwards, backwards):
    return (np.array(list(forwards)) + np.array(list(backwards))[::-1]) / 2


def enhance(noisy, dictionary, settings):
    """`swdl`, with the settings of a model. Without a dictionary, `logmmse`."""
    window = np.sqrt(np.hanning(513)[:-1])
    spectra = analyse(noisy, window, 512)
    power = np.abs(spectra) ** 2
    (first, last), decay = noise_floors(power), settings["noise_decay"]
    noise = both_ways(track(power, first, decay), track(power[::-1], last, decay))
    posterior = np.clip(power / noise, 1e-6, 1e6)
    runs = (
        log_mmse(each, settings["alpha"], settings["least_prior"]) for each in (posterior, posterior[::-1])
    )
    gains = np.minimum(both_ways(*runs), 1)
    hertz = np.fft.rfftfreq(512, 1 / settings["sample_rate"])
    treble = settings.get("sibilance", 0) * np.clip(hertz / 1000 - 4, 0, 1)
    for index in range(0 if dictionary is None else len(gains)):
        variance, gamma = np.maximum(noise[index] / noise[index].mean(), 1e-9), posterior[index]
        estimate = gains[index] ** 2 * gamma
        x = ((estimate * variance) ** 0.25).astype(dictionary.dtype)
        u = ((variance * np.sqrt(1 + estimate) + 0.005) ** -0.25).astype(dictionary.dtype)
        speech = (dictionary @ nesterov(dictionary, x, u, settings["sparsity"], settings["iterations"])) ** 4
        speech = speech + (treble + estimate / (estimate + settings["sure_snr"])) * estimate * variance
        gains[index] = speech / (speech + variance * np.sqrt(gamma) / settings["boost"])
    gains[:, hertz < settings["low_cut"]] = 0
    floor = 10 ** (-settings["max_attenuation"] / 20)
    return synthesise(spectra * (floor + (1 - floor) * gains), window, len(noisy))


def algorithm_1(noisy, dictionary, variance, beta, iterations):
    """`swdl_paper` at 8 kHz, for a given noise power and β."""
    window = np.hamming(241)[:-1]
    spectra = analyse(noisy, window, 512)
    prior, X, g = 0, 0, None
    for index, spectrum in enumerate(spectra):
        Y = np.abs(spectrum)
        gamma = Y**2 / variance
        instant = np.maximum(gamma - 1, 0)
        alpha = 1 / (1 + ((instant - prior) / (1 + instant)) ** 2)
        prior = alpha * X**2 / variance + (1 - alpha) * instant
        u = (1 + prior) / np.maximum(gamma, 0.01)
        g = nesterov(dictionary, prior / (1 + prior) * Y, u, beta, iterations, g)
        X = dictionary @ g
        spectra[index] = X * np.exp(1j * np.angle(spectrum))
    return synthesise(spectra, window, len(noisy))
