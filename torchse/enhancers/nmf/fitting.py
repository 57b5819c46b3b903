"""Fitting a tuned NMF: atoms by multiplicative updates, then refined for the mask that they give."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchse.data.sampling import Pool
from torchse.data.scenes.effects import gain
from torchse.data.scenes.scenes import Scenes
from torchse.enhancers.learner import Signals
from torchse.enhancers.nmf.loss import WHITE_POWER, MaskLoss, Powers
from torchse.enhancers.nmf.tuned import Evidence, TunedNMF
from torchse.training import loop
from torchse.training.atoms import learn_atoms
from torchse.training.run import Run

Mixer = Callable[[Sequence[int]], Sequence[Tensor]]
"""The numbers of some mixtures to their noisy and clean signals, each `(batch, time)`."""

SECONDS = 3  # of a mixture
EPOCHS = 4
STOI_WEIGHT, MATCHED_STOI_WEIGHT = 2.0, 16.0  # in a known noise, STOI can be had for little PESQ
FEWEST_MIXTURES, MOST_MIXTURES, AT_ONCE = 16, 1200, 8
FACTORED_MIXTURES, FACTORED_FRAMES = 128, 6000


def learn(model: TunedNMF, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    """A fitted model is only refined, unless there are no steps. `run` gets the curve of the last stage."""
    mixer, pool = _mixer(model, speech, noise, seed)
    minutes = sum(map(len, pool.clips)) / model.sample_rate / 60
    steps = min(model.steps, math.ceil(model.steps_per_minute * minutes))
    count = steps * model.batch_size // EPOCHS if steps else round(minutes * 60 / SECONDS)
    count = min(max(count, FEWEST_MIXTURES), MOST_MIXTURES if steps else FACTORED_MIXTURES)
    with torch.no_grad():
        evidence, powers = examples(model, mixer, count)
        if not (model.fitted and steps):
            factor(model, evidence, powers, seed, Run() if steps else run)
    if steps:
        loss = MaskLoss(model.bands, model.sample_rate, STOI_WEIGHT if noise is None else MATCHED_STOI_WEIGHT)
        refine(model, evidence, powers, loss.to(model.anchor), steps, run)


def _mixer(model: TunedNMF, speech: Signals, noise: Signals | None, seed: int) -> tuple[Mixer, Pool]:
    """Made-up noise comes with every variation. A user's noise is left as it is, since it will come again."""
    if noise is None:
        scenes = Scenes(
            speech, None, model.sample_rate, seconds=SECONDS, pool_seconds=model.max_seconds, seed=seed
        )
        return lambda numbers: scenes.batch(numbers)[:2], scenes.speech
    held = int(model.max_seconds * model.sample_rate)
    pools = Pool.of(speech, held, seed, "speech"), Pool.of(noise, held, seed, "noise")

    def mixture(number: int) -> Tensor:
        random = np.random.default_rng([seed, number])
        clean, added = (pool.cut(SECONDS * model.sample_rate, random) for pool in pools)
        snr = random.uniform(-8, 15) if random.random() < 0.9 else random.uniform(15, 60)
        return torch.from_numpy(np.stack([clean + added * gain(-snr), clean]))

    return lambda numbers: torch.stack([mixture(number) for number in numbers]).unbind(1), pools[0]


def examples(model: TunedNMF, mixer: Mixer, count: int) -> tuple[Evidence, Powers]:
    """All that the atoms do not change, worked out once for `count` mixtures."""
    grid, parts = model.grid, []
    impulse = grid.power(grid(model.anchor.new_ones(1)))
    scale = WHITE_POWER / (impulse.mean(-1).sum() * grid.hop_length)
    for start in range(0, count, AT_ONCE):
        noisy, clean = (signals.to(model.anchor) for signals in mixer(range(count)[start : start + AT_ONCE]))
        mixed, wanted = grid(noisy), grid(clean)
        powers = grid.power(mixed), grid.power(wanted), (mixed * wanted.conj()).real.mean(-3)
        parts.append((*model.evidence(noisy, mixed)[0], *(scale * model.bands(power) for power in powers)))
    joined = [torch.cat(part) for part in zip(*parts, strict=True)]
    return Evidence(*joined[:4]), Powers(*joined[4:])


def factor(model: TunedNMF, evidence: Evidence, powers: Powers, seed: int, run: Run) -> None:
    """Learn the atoms of the speech's share of the features, and those of the noise's, by sparse KL-NMF."""
    features = model.features(evidence)[:FACTORED_MIXTURES]
    noisy, clean, cross = (power[:FACTORED_MIXTURES] for power in powers)

    def atoms(power: Tensor, start: Tensor, run: Run) -> Tensor:
        share = (power / (noisy + 1e-12)).clamp(0, 4) ** (model.exponent / 2)
        frames = model.stacked(features * share).flatten(0, 1)
        return learn_atoms(
            frames[:: max(len(frames) // FACTORED_FRAMES, 1)],
            start if model.fitted else start.shape[1],
            model.train_iterations,
            seed,
            run,
            sparsity=model.sparsity,
            normalize=True,
        )

    speech, noise = model.log_analysis.exp().tensor_split([model.speech_atoms], 1)
    W = torch.cat([atoms(clean, speech, run), atoms(noisy - 2 * cross + clean, noise, Run())], 1)
    for logs in (model.log_analysis, model.log_synthesis):
        logs.copy_((W + 0.01 * W.mean(1, keepdim=True)).log())  # an entry near zero could not grow back


def refine(model: TunedNMF, evidence: Evidence, powers: Powers, loss: MaskLoss, steps: int, run: Run) -> None:
    """Discriminative NMF: gradient steps on the atoms and the mask, through the activations' updates."""
    precision = loop.fast_precision(model.anchor)

    def loss_of(numbers: Sequence[int]) -> Tensor:
        rows = [number % len(evidence.noisy) for number in numbers]
        known = Evidence(*(part[rows] for part in evidence))
        mask = model.mask(known, *model.estimates(known, model.activations(known, precision)))
        return loss(mask, Powers(*(power[rows] for power in powers)))

    atoms = {"params": [model.log_analysis, model.log_synthesis], "lr": 2 * model.learning_rate, "eps": 1e-12}
    groups: list[dict[str, Any]] = [atoms, {"params": list(model.ratio_mask.parameters())}]
    optimizer = torch.optim.Adam(groups, model.learning_rate, betas=(0.9, 0.98))
    loop.train(model, loss_of, [optimizer], steps=steps, batch_size=model.batch_size, run=run)
