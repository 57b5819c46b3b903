"""Scores of files too long to hold, a part at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise, repeat

import numpy as np
import torch
from torch import Tensor

from torchse.data.clips import Track
from torchse.metrics import composite, p862
from torchse.metrics.coherence import i3_of_sums, level_sums
from torchse.metrics.pauses import spoken, stretch
from torchse.metrics.scores import WORST, score
from torchse.metrics.snr import si_sdr

PART = 4_800_000  # samples: five minutes at 16 kHz
HEARING, HEARING_SECONDS = ("hasqi", "haspi"), 15  # their ear takes 30 MB for each second
OF_SPEECH_ALONE = ("stoi", "estoi", *HEARING)  # which a part that is all pause cannot have
PESQ_MODES = {"pesq": "wb", "pesq_nb": "nb", "pesq_raw": "nb"}


def parts(track: Track, length: int, most: int = PART) -> Iterator[Tensor]:
    """The first `length` samples in equal parts of up to `most`, with silence if the track is shorter."""
    for start, stop in pairwise(np.linspace(0, length, max(1, math.ceil(length / most)) + 1).astype(int)):
        yield torch.from_numpy(stretch(track, start, stop))


def _in_step(
    estimate: Track, reference: Track | None, length: int, most: int
) -> Iterator[tuple[Tensor, Tensor | None]]:
    clean = parts(reference, length, most) if reference else repeat(None)
    return zip(parts(estimate, length, most), clean, strict=False)


def _pairs(estimate: Track, reference: Track) -> Iterator[Tensor]:
    """Both as `(2, time)` in float64, for sums. Their parts can be short, which leaves room for spectra."""
    tracks = (parts(track, len(reference), PART // 4) for track in (estimate, reference))
    return (torch.stack(pair).double() for pair in zip(*tracks, strict=True))


def _from_pesq(estimate: Track, reference: Track, names: Sequence[str]) -> dict[str, Tensor]:
    """The forms of PESQ and the composite ratings among `names`."""
    rate = p862.itu_rate(reference.sample_rate)
    quality = composite.quality_metric(rate).__name__ if set(names) & set(composite.NAMES) else ""
    if not (modes := {PESQ_MODES[name] for name in (*names, quality) if name in PESQ_MODES}):
        return {}
    pair = [own if own.sample_rate == rate else Track(own.path, rate) for own in (estimate, reference)]
    by_mode = {mode: torch.tensor(p862.any_length(*pair, rate=rate, mode=mode)) for mode in modes}
    scores = {name: by_mode[mode] for name, mode in PESQ_MODES.items() if mode in modes}
    if "nb" in modes:
        scores["pesq_raw"] = p862.raw_from_mos(by_mode["nb"])
    if quality:
        measures = (composite.frame_measures(heard, clean, rate) for heard, clean in _pairs(*pair))
        frames = reduce(lambda *both: torch.cat(both, -1), measures)
        scores |= composite.regressions(composite.pooled(frames), scores[quality])
    return scores


def _from_sums(estimate: Track, reference: Track, names: Sequence[str]) -> dict[str, Tensor]:
    """SI-SDR and I3, if they are among `names`."""
    if not {"si_sdr", "i3"} & set(names):
        return {}
    # Running sums: small tensors kept from each part would pin the freed memory around them.
    products = reduce(Tensor.add_, (both @ both.T for both in _pairs(estimate, reference)))
    # SI-SDR depends on the inner products alone, so two short vectors that have them stand in.
    along = products[0, 1] / products[1, 1].sqrt()
    across = (products[0, 0] - along.square()).clamp(min=0).sqrt()
    scores = {"si_sdr": si_sdr(torch.stack([along, across]), products.new_tensor([1, 0]))}
    if "i3" in names:
        rate, mean_square = reference.sample_rate, products[1, 1] / len(reference)
        sums = (level_sums(heard, clean, rate, mean_square) for heard, clean in _pairs(estimate, reference))
        scores["i3"] = i3_of_sums(reduce(Tensor.add_, sums), rate)
    return scores


def _from_parts(
    pairs: Iterator[tuple[Tensor, Tensor | None]], rate: int, names: Sequence[str]
) -> dict[str, Tensor]:
    """Means over the parts. One in which the estimate has lost the speech gets the worst score."""
    rows, muted, powers = [], [], []
    for heard, clean in pairs if names else ():
        rows.append({name: float(value) for name, value in score(heard, clean, rate, names).items()})
        muted.append(not heard.any())
        powers.append(1.0 if clean is None else float(clean.square().mean()))
    means = {}
    for name in names:
        speech = spoken(powers)
        values = torch.tensor([row[name] for row in rows])
        values[speech & muted] = WORST[name]
        means[name] = (values[speech] if name in OF_SPEECH_ALONE else values).nanmean()
    return means


def score_tracks(
    estimate: Track, reference: Track | None, length: int, names: Sequence[str]
) -> dict[str, float]:
    """Each named metric of the first `length` samples of two tracks at one rate, in bounded memory.

    Past `PART` samples, those that can be summed up are still the whole's, and the rest are means over parts.
    """
    rate = estimate.sample_rate
    pairs = partial(_in_step, estimate, reference, length)
    if length <= PART or not estimate.peak or (reference and not reference.peak):
        scores = score(*next(pairs(PART)), rate, names)
    else:
        scores = _from_parts(pairs(HEARING_SECONDS * rate), rate, [name for name in names if name in HEARING])
        if reference:
            scores |= _from_pesq(estimate, reference, names) | _from_sums(estimate, reference, names)
        scores |= _from_parts(pairs(PART), rate, [name for name in names if name not in scores])
    return {name: float(scores[name]) for name in names}
