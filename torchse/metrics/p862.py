"""PESQ (ITU-T P.862), through the `pesq` package."""

import math
from functools import partial
from itertools import compress, count, pairwise

import numpy as np
import torch
from torch import Tensor

from torchse.errors import InputError
from torchse.metrics.pairs import Signal, at_rate, pair_by_pair, score_pairs
from torchse.metrics.pauses import Sliceable, energies, quiet_cuts, spoken, stretch

# The ITU's code overruns its table at 50 utterances, and an utterance with its pause can be 0.39 s.
SAFE_SECONDS = 19
MOST_UTTERANCES = 40  # by our count, which leaves a margin for its own
LONGEST_SECONDS = 60  # its table of disturbed passages can overrun too, from 96 s
PHRASE_SECONDS = 2.4
STEP_SECONDS = 0.004  # of the ITU's own search for a delay, and of our fades
MOST_DELAY_SECONDS = 1
WIDE_BAND = 16000
RAW_BEST, RAW_WORST = 4.5, -0.5
MAPPINGS = {"nb": (1.4945, 4.6607), "wb": (1.3669, 3.8224)}  # the slope and offset of P.862.1 and P.862.2


def _itu(estimate: np.ndarray, reference: np.ndarray, rate: int, mode: str) -> float:
    from pesq import PesqError
    from pesq import pesq as itu_pesq

    score = itu_pesq(rate, reference, estimate, mode, on_error=PesqError.RETURN_VALUES)
    return score if score > 0 else math.nan  # error codes are negative


def _utterances(reference: np.ndarray, rate: int) -> int:
    """The most utterances that the ITU's detector could find, were its threshold 10 dB higher or lower."""
    from scipy.ndimage import binary_closing, binary_opening
    from scipy.signal import butter, sosfilt

    telephone = butter(2, (400, 3400), "bandpass", fs=rate, output="sos")
    levels = energies(sosfilt(telephone, reference), round(STEP_SECONDS * rate), len(reference))
    levels = levels.clip(min=1e-4 * levels.max())
    threshold = 1.001 * levels.mean()
    for _ in range(12):
        noise = levels[levels <= threshold]
        threshold = 1.001 * (noise.mean() + 2 * noise.std())

    def found(threshold: float) -> int:
        # It drops clicks of 16 ms, bridges pauses of 200 ms, and counts what then lasts 200 ms: here, 160.
        speech = binary_closing(binary_opening(np.pad(levels > threshold, 50), np.ones(5)), np.ones(48))
        return int(np.diff(binary_opening(speech, np.ones(40))).sum()) // 2

    return max(map(found, threshold * np.geomspace(0.1, 10, 9)))


def _delay(estimate: Sliceable, reference: Sliceable, rate: int) -> int:
    """By how many samples the estimate's envelope follows the reference's."""
    step, reach = round(STEP_SECONDS * rate), round(MOST_DELAY_SECONDS / STEP_SECONDS)
    heard, clean = (
        np.diff(np.sqrt(energies(signal, step, len(reference)))) for signal in (estimate, reference)
    )
    return step * int(np.correlate(np.pad(heard, reach), clean).argmax() - reach)


def _joined(signal: Sliceable, spans: np.ndarray, rate: int) -> np.ndarray:
    """The spans `(n, 2)` of a signal end to end, faded so that no join clicks."""
    phrases = []
    for start, stop in spans:
        at = np.arange(start, stop)
        fade = (np.minimum(at - start, stop - at) / (STEP_SECONDS * rate)).clip(max=1)
        phrases.append(stretch(signal, start, stop) * fade)
    return np.concatenate(phrases)


def any_length(estimate: Sliceable, reference: Sliceable, *, rate: int, mode: str) -> float:
    """PESQ of one pair at the ITU's `rate`, in the `mode` "wb" or "nb".

    The ITU's code gets the whole pair if it can hold it. It levels and equalises whatever it is given, so
    a piece cut from one place would hide a passage that is too quiet. A longer pair's phrases are dealt out
    in turn instead, which makes each hand a sample of the whole. The hands' disturbances are pooled as
    P.862 pools time, by their root mean square.
    """
    if len(reference) <= LONGEST_SECONDS * rate:
        heard, clean = (stretch(signal, 0, len(reference)) for signal in (estimate, reference))
        if len(clean) <= SAFE_SECONDS * rate or _utterances(clean, rate) <= MOST_UTTERANCES:
            return _itu(heard, clean, rate, mode)
    spans = np.array(list(pairwise(quiet_cuts(reference, rate, PHRASE_SECONDS))))
    deals = ([spans[first::hands] for first in range(hands)] for hands in count(2))
    hands = next(deal for deal in deals if all(np.diff(hand).sum() <= SAFE_SECONDS * rate for hand in deal))
    delay = _delay(estimate, reference, rate)

    def raw(hand: np.ndarray) -> float:
        heard = _joined(estimate, hand + delay, rate)
        if not heard.any():
            return RAW_WORST
        mos = _itu(heard, _joined(reference, hand, rate), rate, mode)
        return float(raw_from_mos(torch.tensor(mos), mode))

    speech = spoken([np.square(_joined(reference, hand, rate)).mean() for hand in hands])
    scores = np.array([raw(hand) for hand in compress(hands, speech)])
    if np.isnan(scores).all():
        return math.nan
    pooled = RAW_BEST - math.sqrt(np.nanmean(np.square(RAW_BEST - scores)))
    slope, offset = MAPPINGS[mode]
    return 0.999 + 4 / (1 + math.exp(offset - slope * pooled))


def _pesq(estimate: Signal, reference: Signal, sample_rate: int, mode: str) -> Tensor:
    rate = itu_rate(sample_rate)
    score = pair_by_pair(partial(any_length, rate=rate, mode=mode))
    return score_pairs(at_rate(score, sample_rate, rate), estimate, reference, shortest=sample_rate // 4)


def itu_rate(sample_rate: int) -> int:
    """The rate at which PESQ scores signals of `sample_rate`."""
    return WIDE_BAND if sample_rate >= WIDE_BAND else 8000


def pesq(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """Wide-band PESQ (ITU-T P.862.2): predicted listening quality, from 1.04 to 4.64.

    It lines the signals up and ignores their levels. It is the `pesq` package's score, on the CPU; a pair
    too long for that (over 60 s, or 40 utterances) is scored from samples of its phrases. Rix et al.
    (2001), "Perceptual evaluation of speech quality (PESQ): a new method for speech quality assessment of
    telephone networks and codecs".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz: 16000 or more. Higher rates are resampled to it.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s, or that holds no
        utterance.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = pesq(torch.stack([clean, clean + torch.randn(24000)]), clean, 16000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (4.6, True)
    """
    if sample_rate < WIDE_BAND:
        raise InputError(f"pesq is wide-band and needs 16000 Hz or more, not {sample_rate} Hz; use pesq_nb")
    return _pesq(estimate, reference, sample_rate, "wb")


def pesq_nb(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """Narrow-band PESQ on the listening scale (ITU-T P.862.1), from 1.02 to 4.55.

    As `pesq`, but heard through a telephone handset. Rix et al. (2001), "Perceptual evaluation of speech
    quality (PESQ): a new method for speech quality assessment of telephone networks and codecs".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. They are scored at 16000, or at 8000 if it is less.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s, or that holds no
        utterance.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = pesq_nb(torch.stack([clean, clean + torch.randn(24000)]), clean, 8000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (4.5, True)
    """
    return _pesq(estimate, reference, sample_rate, "nb")


def raw_from_mos(mos: Tensor, mode: str = "nb") -> Tensor:
    """Undo the mapping to the listening scale."""
    slope, offset = MAPPINGS[mode]
    return (offset - (4 / (mos - 0.999) - 1).log()) / slope


def pesq_raw(estimate: Signal, reference: Signal, sample_rate: int) -> Tensor:
    """Narrow-band PESQ as older papers print it (ITU-T P.862), from -0.5 to 4.5.

    It is `pesq_nb` before the mapping to the listening scale. Rix et al. (2001), "Perceptual evaluation of
    speech quality (PESQ): a new method for speech quality assessment of telephone networks and codecs".

    Args:
        estimate: The signals to score, `(..., time)`, as a tensor or an array.
        reference: The clean speech, of the same length. Leading axes broadcast.
        sample_rate: Of both, in Hz. They are scored at 16000, or at 8000 if it is less.

    Returns:
        A tensor `(...)`. NaN for a pair that is silent, not finite or under 0.25 s, or that holds no
        utterance.

    >>> import torch
    >>> clean = torch.randn(24000) * torch.arange(24000).div(2000).sin().relu()  # bursts, in place of speech
    >>> perfect, noisy = pesq_raw(torch.stack([clean, clean + torch.randn(24000)]), clean, 8000).tolist()
    >>> round(perfect, 1), noisy < perfect
    (4.5, True)
    """
    return raw_from_mos(pesq_nb(estimate, reference, sample_rate))
