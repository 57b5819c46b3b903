"""Training the network."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchse.enhancers.band_lstm.model import BandLSTM
from torchse.enhancers.band_lstm.network import BandNetwork
from torchse.enhancers.learner import Signals
from torchse.training.run import Run


def learn(model: BandLSTM, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
    from torchse.data.scenes.scenes import Scenes
    from torchse.training import loop
    from torchse.training.losses import SpeechLoss
    from torchse.training.optimizers import muon_and_adamw

    scenes = Scenes(
        speech,
        noise,
        model.sample_rate,
        seconds=model.clip_seconds,
        pool_seconds=model.pool_seconds,
        recorded=model.recorded_noise,
        seed=seed,
    )
    if not model.fitted:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model.network = BandNetwork(model.full_size, model.group_size, model.filter_bins).to(model.anchor)
    loss = SpeechLoss(model.sample_rate, model.waveform_weight, model.perceptual_weight).to(model.anchor)
    precision = loop.fast_precision(model.anchor)

    def loss_of(numbers: Sequence[int]) -> Tensor:
        noisy, clean, sample = (part.to(model.anchor) for part in scenes.batch(numbers))
        given = model.anchor.new_tensor([number % 5 == 0 for number in numbers])[:, None, None]
        profile = model.network.profile(torch.view_as_real(model.stft(sample))) * given
        spectrum = torch.view_as_real(model.stft(noisy))
        filtered, _ = model.network(spectrum, model.network.start(len(noisy)), profile, precision)
        return loss(model.stft.inverse(torch.view_as_complex(filtered), noisy.shape[-1]), clean)

    optimizers = muon_and_adamw(model.network, model.learning_rate)
    loop.train(model, loss_of, optimizers, steps=model.steps, batch_size=model.batch_size, run=run)
