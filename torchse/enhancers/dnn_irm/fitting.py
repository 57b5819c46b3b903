"""The two ways to train DNN-IRM: on scenes that are made on the fly, and on a fixed set as published."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.utils.data import default_collate

from torchse.data.mixing import mix
from torchse.data.sampling import sample_clips
from torchse.enhancers.dnn_irm.model import DNNIRM
from torchse.enhancers.learner import Signals
from torchse.errors import InputError
from torchse.training import loop, waveforms
from torchse.training import recipe as recipes
from torchse.training.objective import NUMBERS, Objective
from torchse.training.recipe import Recipe
from torchse.training.run import Run

ADAPTING = 0.2  # the learning rate's factor for a model that is already fitted
SLOW_EPOCHS = 5  # with a momentum of 0.5, before it rises to 0.9
NORMALISING_EXAMPLES = 32
ADAGRAD = {"_target_": "torchse.training.optimizers.MomentumAdagrad", "momentum": 0.9, "slow_momentum": 0.5}


def recipe(model: DNNIRM) -> Recipe:
    rate = model.learning_rate * (ADAPTING if model.fitted else 1)
    own = recipes.usual(model.settings | {"learning_rate": rate, "perceptual_weight": 0.1})
    if model.recipe == "mixtures":  # whose steps follow from its epochs
        del own["loss"], own["loader"]["clip_seconds"]
        own["trainer"]["max_steps"] = None
        own |= {"optimizer": ADAGRAD | {"lr": rate}, "scheduler": recipes.option("scheduler", "constant", {})}
    return own


def learn(model: DNNIRM, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    way = _learn_scenes if model.recipe == "scenes" else _learn_mixtures
    way(model, speech, noise, recipes.changed(recipe(model), run.recipe), seed, run)
    model.requires_grad_(False)


def _learn_scenes(
    model: DNNIRM, speech: Signals, noise: Signals | None, recipe: Recipe, seed: int, run: Run
) -> None:
    examples = waveforms.examples(speech, noise, model.sample_rate, recipe, seed, run, model.recorded_noise)
    if not model.fitted:
        first = default_collate([examples[number].noisy for number in range(NORMALISING_EXAMPLES)])
        features = model.features(first.to(model.anchor))[0]
        model.network.start(features.flatten(0, 1), torch.Generator().manual_seed(seed))
    loss = waveforms.Loss(recipe["loss"], model.sample_rate).to(model.anchor)
    device = model.anchor.device.type

    def loss_of(batch: waveforms.Example) -> Tensor:
        batch = batch.to(model.anchor)
        with torch.autocast(device, enabled=False):
            features, valid = model.features(batch.noisy)
            features, ideal = (
                model.smoothed(features),
                model.ideal_mask(batch.clean, batch.noisy - batch.clean),
            )
        mask = model.network(features, valid)
        with torch.autocast(device, enabled=False):
            estimate = model.bank.masked(batch.noisy, mask)
            return loss(estimate[None], batch) + model.mask_weight * mse_loss(mask, ideal)

    loop.train(Objective(model, model.network, examples, loss_of, autocasts=True), recipe, seed, run)


def _learn_mixtures(
    model: DNNIRM, speech: Signals, noise: Signals | None, recipe: Recipe, seed: int, run: Run
) -> None:
    if noise is None:
        raise InputError("DNN-IRM as published learns from mixtures: give it noise as well as speech")
    if run.rooms is not None:
        raise InputError("DNN-IRM as published takes no rooms")
    generator, network, size = (
        torch.Generator().manual_seed(seed),
        model.network,
        recipe["loader"]["batch_size"],
    )
    features, targets = _mixtures(model, speech, noise, seed, generator)
    if not model.fitted:
        network.start(torch.cat(features), generator)
    inputs = network.windows(torch.cat([model.smoothed(frames) for frames in features]))
    outputs = network.windows(torch.cat(targets))
    del features, targets
    epoch = math.ceil(len(inputs) / size)  # steps

    @lru_cache(1)
    def shuffled(number: int) -> Tensor:
        return torch.from_numpy(np.random.default_rng([seed, number]).permutation(epoch * size))

    def loss_of(numbers: Tensor) -> Tensor:
        step, places = int(numbers[0]) // size, numbers.cpu() % size
        frames = shuffled(step // epoch)[step % epoch * size + places] % len(inputs)
        random = np.random.default_rng([seed, step, 1])

        def dropout(values: Tensor) -> Tensor:
            """Drawn for the whole batch, so that the number of workers changes nothing."""
            kept = torch.from_numpy(random.random((size, model.hidden), np.float32) >= model.dropout)
            return values * kept[places].to(values) / (1 - model.dropout)

        return mse_loss(network.predict(inputs[frames], dropout), outputs[frames])

    recipe["trainer"] = recipe["trainer"] | {
        "max_steps": recipe["trainer"]["max_steps"] or model.epochs * epoch
    }
    if isinstance(optimizer := recipe["optimizer"], dict) and optimizer["_target_"] == ADAGRAD["_target_"]:
        recipe["optimizer"] = {"slow_steps": SLOW_EPOCHS * epoch} | optimizer
    loop.train(Objective(model, network, NUMBERS, loss_of, autocasts=True), recipe, seed, run)


def _mixtures(
    model: DNNIRM, speech: Signals, noise: Signals, seed: int, generator: torch.Generator
) -> tuple[list[Tensor], list[Tensor]]:
    """Features and targets of each utterance in each noise at each SNR, until the pool is full."""
    room = int(model.pool_seconds * model.sample_rate)
    utterances = list(sample_clips(speech, room, seed).values())
    noises = list(sample_clips(noise, room, seed, "noise").values())
    conditions = [
        (source, snr) for source in noises for snr in range(model.lowest_snr, model.highest_snr + 1, 5)
    ]
    order = torch.randperm(len(conditions), generator=generator).tolist()
    features, targets = [], []
    for number in range(len(conditions) * len(utterances)):
        turn, index = divmod(number, len(utterances))
        clean, (source, snr) = utterances[index], conditions[order[(index + turn) % len(order)]]
        noisy, added = (
            part.to(model.anchor) for part in mix(clean, source, snr, model.sample_rate, generator)
        )
        features.append(model.features(noisy[None])[0][0])
        targets.append(model.ideal_mask(clean.to(model.anchor), added))
        room -= len(clean)
        if room <= 0:
            break
    return features, targets
