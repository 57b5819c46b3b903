"""How SWDL's dictionary is learned: by eq. 8 of Tseng et al. (2013), and then by gradient steps."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize as unit_norm
from torch.nn.functional import pad

from torchse.data.sampling import sample_clips
from torchse.enhancers.learner import Signals
from torchse.enhancers.swdl.tuned import SWDL
from torchse.training import loop, waveforms
from torchse.training import recipe as recipes
from torchse.training.atoms import learn_atoms
from torchse.training.objective import Objective
from torchse.training.recipe import Recipe
from torchse.training.run import Run

SPEECH_RMS = 0.05  # the level that `training_sparsity` refers to
TUNING = {"batch_size": 8, "clip_seconds": 2.0, "waveform_weight": 0.02}


def recipe(model: SWDL) -> Recipe | None:
    return recipes.usual(model.settings | TUNING, "adam") if model.steps else None


def learn(model: SWDL, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    """Eq. 8 would undo the tuning, so a fitted model takes only the gradient steps, if there are any."""
    if not (model.fitted and model.steps):
        learn_dictionary(model, speech, seed, Run() if model.steps else run)
    if own := recipe(model):
        tune(model, speech, noise, recipes.changed(own, run.recipe), seed, run)
    model.requires_grad_(False)


@torch.no_grad()
def learn_dictionary(model: Any, speech: Signals, seed: int, run: Run) -> None:
    """Eq. 8 for either form of SWDL, from the speech alone: the noise is tracked in each recording."""
    clips = sample_clips(speech, int(model.pool_seconds * model.sample_rate), seed).values()
    frames = torch.cat([model.stft(SPEECH_RMS * clip.to(model.anchor)).abs() for clip in clips])
    atoms = learn_atoms(
        pad(frames.pow_(model.exponent), (0, len(model.dictionary) - frames.shape[-1])),
        model.dictionary.detach() if model.fitted else model.atoms,
        model.training_iterations,
        seed,
        run,
        divergence="euclidean",
        sparsity=model.training_sparsity,
        normalize=True,
    )
    model.dictionary.copy_(atoms)


def tune(model: SWDL, speech: Signals, noise: Signals | None, recipe: Recipe, seed: int, run: Run) -> None:
    """Descend the loss of the output, through the solver's iterations."""
    loss = waveforms.Loss(recipe["loss"], model.sample_rate).to(model.anchor)
    logarithms = nn.ParameterList([(model.dictionary.detach() + 1e-4).log()])  # so that atoms stay positive

    def atoms() -> Tensor:
        return unit_norm(logarithms[0].exp(), dim=0)

    def loss_of(batch: waveforms.Example) -> Tensor:
        batch = batch.to(model.anchor)
        return loss(torch.func.functional_call(model, {"dictionary": atoms()}, batch.noisy)[None], batch)

    @torch.no_grad()
    def settle() -> None:
        model.dictionary.copy_(atoms())

    examples = waveforms.examples(speech, noise, model.sample_rate, recipe, seed, run)
    loop.train(Objective(model, logarithms, examples, loss_of, settle=settle), recipe, seed, run)
