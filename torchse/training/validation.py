"""Scoring a model on fixed mixtures while it trains, and keeping its best state."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from torchse import metrics
from torchse.errors import InputError
from torchse.metrics.scores import checked
from torchse.training.waveforms import Example, Loss, output

Scores = dict[str, float]
AT_ONCE = 12


class Validation:
    """PESQ, STOI and SI-SDR on fixed mixtures, the scores of each check, and the best weights so far.

    Args:
        noisy, clean: `(mixtures, time)`.
        sample_rate: theirs and the model's, in Hz.
        monitor: what picks the best state: a metric's name, or "loss". None is PESQ, or SI-SDR for signals
            in which PESQ finds no speech.
        loss: for the monitor "loss".
        patience: training stops after this many checks without a gain.
        on_check: called with each check's step and scores.
        on_best: called with each state dict that is the best so far.

    >>> clean = torch.randn(1, 16000, generator=torch.Generator().manual_seed(0))
    >>> validation = Validation(clean + 0.1 * clean.flip(1), clean, 16000, monitor="si_sdr")
    >>> round(validation.check(nn.Identity(), step=0)["si_sdr"])
    20
    """

    def __init__(
        self,
        noisy: Tensor,
        clean: Tensor,
        sample_rate: int,
        *,
        monitor: str | None = None,
        loss: Loss | None = None,
        patience: int | None = None,
        on_check: Callable[[int, Scores], None] | None = None,
        on_best: Callable[[dict[str, Tensor]], None] | None = None,
    ) -> None:
        if monitor == "loss" and loss is None:
            raise InputError("this method has no loss on its output to monitor: name a metric, such as pesq")
        self.examples, self.sample_rate = Example.of_pair(noisy, clean), sample_rate
        self.loss, self.patience, self.on_check, self.on_best = loss, patience, on_check, on_best
        chosen = [] if monitor in (None, "loss") else [str(monitor)]
        self.names = checked([*chosen, "pesq" if sample_rate >= 16000 else "pesq_nb", "stoi", "si_sdr"])
        self.noisy = self._scores(self.examples.noisy)
        self.metric = self.names[0] if math.isfinite(self.noisy[self.names[0]]) else "si_sdr"
        if chosen and self.metric != monitor:
            raise InputError(f"{monitor} cannot be computed on the validation data")
        self.monitor = monitor or self.metric
        self.history: dict[int, Scores] = {}
        self.best_step: int | None = None
        self.best_state: dict[str, Tensor] = {}

    def merit(self, scores: Scores) -> float:
        """The monitored score, such that more is better."""
        merit = -scores["loss"] if self.monitor == "loss" else scores[self.monitor]
        return -math.inf if math.isnan(merit) else merit

    @torch.no_grad()
    def check(self, model: nn.Module, step: int) -> Scores:
        """Score `model` as it is after `step` steps. Of states that tie, the later is kept."""
        state, modes = model.state_dict(), [(part, part.training) for part in model.modules()]
        like = next((x for x in state.values() if x.is_floating_point()), self.examples.noisy)
        batches = (Example(*parts) for parts in zip(*(x.split(AT_ONCE) for x in self.examples), strict=True))
        model.eval()
        estimates = torch.cat([output(model, batch.to(like)).to(batch.noisy) for batch in batches])
        for part, training in modes:
            part.training = training
        self.history[step] = scores = self._scores(estimates)
        if self.best_step is None or self.merit(scores) >= self.merit(self.history[self.best_step]):
            self._keep(step, {name: tensor.to("cpu", copy=True) for name, tensor in state.items()})
        if self.on_check:
            self.on_check(step, scores)
        return scores

    def _scores(self, estimates: Tensor) -> Scores:
        scores = dict.fromkeys(self.names, math.nan)
        if estimates.isfinite().all():
            heard, wanted = (signals * self.examples.gain for signals in (estimates, self.examples.clean))
            rows = metrics.score(heard, wanted, self.sample_rate, self.names)
            scores = {name: float(row.nanmean()) for name, row in rows.items()}
        if self.loss is not None:
            with torch.no_grad():
                scores["loss"] = float(self.loss(estimates[None], self.examples))
        return scores

    def _keep(self, step: int, state: dict[str, Tensor]) -> None:
        self.best_step, self.best_state = step, state
        if self.on_best:
            self.on_best(state)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best_step": self.best_step, "best_state": self.best_state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = state["history"]
        if state["best_step"] is not None:
            self._keep(state["best_step"], state["best_state"])
