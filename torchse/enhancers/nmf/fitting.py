"""Fitting a tuned NMF: atoms by multiplicative updates, then refined for the mask that they give."""

import logging
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from torchse.data.mixing import unit_rms
from torchse.data.sampling import Pool
from torchse.enhancers.learner import Signals
from torchse.enhancers.nmf.loss import WHITE_POWER, MaskLoss, Powers
from torchse.enhancers.nmf.tuned import Evidence, TunedNMF
from torchse.errors import InputError
from torchse.training import loop, waveforms
from torchse.training import recipe as recipes
from torchse.training.atoms import learn_atoms
from torchse.training.objective import NUMBERS, Objective
from torchse.training.recipe import Recipe
from torchse.training.run import Run

Mixer = Callable[[Sequence[int]], Sequence[Tensor]]
"""The numbers of some mixtures to their noisy and clean signals, each `(batch, time)`."""

SECONDS = 3  # of a mixture
EPOCHS = 4
STOI_WEIGHT, MATCHED_STOI_WEIGHT = 2.0, 16.0  # in a known noise, STOI can be had for little PESQ
FEWEST_MIXTURES, MOST_MIXTURES, AT_ONCE = 16, 1200, 8
FACTORED_MIXTURES, FACTORED_FRAMES = 128, 6000

log = logging.getLogger(__name__)


def recipe(model: TunedNMF) -> Recipe | None:
    """The loss is the method's own, and the steps follow from the amount of speech."""
    if not model.steps:
        return None
    own = recipes.usual(model.settings | {"steps": None}, "adam")
    del own["loss"], own["loader"]["clip_seconds"]
    return own


def learn(model: TunedNMF, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    """A fitted model is only refined, unless there are no steps. `run` gets the curve of the last stage."""
    mixer, samples = _mixer(model, speech, noise, seed, run)
    whole = samples / model.sample_rate / 60
    minutes = min(whole, model.max_seconds / 60)
    steps, count = 0, min(round(minutes * 60 / SECONDS), FACTORED_MIXTURES)
    if own := recipe(model):
        own = recipes.changed(own, run.recipe)
        steps = own["trainer"]["max_steps"] or min(model.steps, math.ceil(model.steps_per_minute * minutes))
        own["trainer"] = own["trainer"] | {"max_steps": steps}
        count = min(steps * own["loader"]["batch_size"] // EPOCHS, MOST_MIXTURES) if steps else count
    count = max(count, FEWEST_MIXTURES)
    if count * SECONDS / 60 < whole:
        log.warning(f"This fit samples the speech: {count * SECONDS / 60:,.1f} of {whole:,.1f} minutes")
    with torch.no_grad():
        evidence, powers = examples(model, mixer, count)
        if not (model.fitted and steps):
            factor(model, evidence, powers, seed, Run() if steps else run)
    if own and steps:
        loss = MaskLoss(model.bands, model.sample_rate, STOI_WEIGHT if noise is None else MATCHED_STOI_WEIGHT)
        refine(model, evidence, powers, loss.to(model.anchor), own, seed, run)
    model.requires_grad_(False)


def _mixer(model: TunedNMF, speech: Signals, noise: Signals | None, seed: int, run: Run) -> tuple[Mixer, int]:
    """The mixtures, and the samples of speech that there are.

    Made-up noise comes with every variation. A user's noise is left as it is, since it will come again.
    """
    voices, length = Pool.of(speech), SECONDS * model.sample_rate
    if noise is None or run.pairs is not None:
        clips = {"loader": {"clip_seconds": SECONDS}}
        made = waveforms.examples(speech, None, model.sample_rate, clips, seed, run)

        def even(numbers: Sequence[int]) -> tuple[Tensor, Tensor]:
            batch = default_collate([made[number] for number in numbers])
            return batch.noisy / batch.level, batch.clean / batch.level

        return even, voices.samples
    if run.rooms is not None:
        raise InputError(f"{type(model).__name__} takes rooms only with made-up noise")
    noises = Pool.of(noise, what="noise")

    def mixture(number: int) -> tuple[Tensor, Tensor]:
        random = np.random.default_rng([seed, number])
        clean, added = (unit_rms(torch.from_numpy(pool.cut(length, random))) for pool in (voices, noises))
        snr = random.uniform(-8, 15) if random.random() < 0.9 else random.uniform(15, 60)
        return clean + added * 10 ** (-snr / 20), clean

    return lambda numbers: default_collate([mixture(number) for number in numbers]), voices.samples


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
            extrapolate=True,
        )

    speech, noise = model.log_analysis.exp().tensor_split([model.speech_atoms], 1)
    W = torch.cat([atoms(clean, speech, run), atoms(noisy - 2 * cross + clean, noise, Run())], 1)
    for logs in (model.log_analysis, model.log_synthesis):
        logs.copy_((W + 0.01 * W.mean(1, keepdim=True)).log())  # an entry near zero could not grow back


def refine(
    model: TunedNMF, evidence: Evidence, powers: Powers, loss: MaskLoss, recipe: Recipe, seed: int, run: Run
) -> None:
    """Discriminative NMF: gradient steps on the atoms and the mask, through the activations' updates."""
    wanted = recipe["trainer"]["precision"]
    precision = (
        torch.bfloat16 if wanted in (None, "bf16-mixed") and model.anchor.dtype == torch.float32 else None
    )

    def loss_of(numbers: Tensor) -> Tensor:
        rows = numbers % len(evidence.noisy)
        known = Evidence(*(part[rows] for part in evidence))
        with torch.autocast(rows.device.type, enabled=False):  # the solver lowers its own products
            mask = model.mask(known, *model.estimates(known, model.activations(known, precision)))
            return loss(mask, Powers(*(power[rows] for power in powers)))

    speeds = {"log_analysis": 2.0, "log_synthesis": 2.0}
    loop.train(Objective(model, model, NUMBERS, loss_of, speeds=speeds), recipe, seed, run)
