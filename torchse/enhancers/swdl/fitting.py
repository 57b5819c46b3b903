"""How SWDL's dictionary is learned: by eq. 8 of Tseng et al. (2013), and then by gradient steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from torchse.data.sampling import sample_clips
from torchse.data.scenes.scenes import Scenes
from torchse.enhancers.learner import Signals
from torchse.training import loop
from torchse.training.atoms import learn_atoms
from torchse.training.losses import SpeechLoss
from torchse.training.run import Run

if TYPE_CHECKING:
    from torchse.enhancers.swdl.paper import PaperSWDL
    from torchse.enhancers.swdl.tuned import SWDL

SPEECH_RMS = 0.05  # the level that `training_sparsity` refers to
BATCH_SIZE, CLIP_SECONDS = 8, 2.0


def learn_dictionary(model: "SWDL | PaperSWDL", speech: Signals, seed: int, run: Run) -> None:
    """Eq. 8, from the speech alone: the noise is tracked in each recording."""
    clips = sample_clips(speech, int(model.pool_seconds * model.sample_rate), seed).values()
    frames = torch.cat([model.stft(SPEECH_RMS * clip.to(model.anchor)).abs() for clip in clips])
    model.dictionary = learn_atoms(
        frames[:, : len(model.dictionary)].pow_(model.exponent),
        model.dictionary if model.fitted else model.atoms,
        model.training_iterations,
        seed,
        run,
        divergence="euclidean",
        sparsity=model.training_sparsity,
        normalize=True,
    )


def learn_and_tune(model: "SWDL", speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    """Eq. 8 would undo the tuning, so a fitted model takes only the gradient steps, if there are any."""
    if not (model.fitted and model.steps):
        learn_dictionary(model, speech, seed, Run(on_progress=run.on_progress) if model.steps else run)
    if model.steps:
        model.fitted = True
        tune(model, speech, noise, seed, run)


def tune(model: "SWDL", speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    """Descend the loss of the output, through the solver's iterations."""
    scenes = Scenes(
        speech, noise, model.sample_rate, seconds=CLIP_SECONDS, pool_seconds=model.pool_seconds, seed=seed
    )
    loss = SpeechLoss(model.sample_rate, waveform=0.02, perceptual=0.15).to(model.anchor)
    logarithms = nn.ParameterList([(model.dictionary + 1e-4).log()])  # so that atoms stay positive

    def atoms() -> Tensor:
        return nn.functional.normalize(logarithms[0].exp(), dim=0)

    def loss_of(numbers: Sequence[int]) -> Tensor:
        noisy, clean, _ = (part.to(model.anchor) for part in scenes.batch(numbers))
        model.dictionary = atoms()
        return loss(model(noisy), clean)

    optimizer = torch.optim.Adam(logarithms, model.learning_rate, betas=(0.9, 0.98), eps=1e-12)
    try:
        loop.train(logarithms, loss_of, [optimizer], steps=model.steps, batch_size=BATCH_SIZE, run=run)
    finally:
        model.dictionary = atoms().detach()
