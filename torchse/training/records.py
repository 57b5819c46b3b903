"""The callback that reports each step, validates, and saves the state that a run resumes from."""

import time
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from torchse.training.objective import Objective
from torchse.training.run import STATE_FILE, Run

SAVE_SECONDS = 30
SCORE = "score"  # what is logged of the validation's monitor, so that more is better


class Records(Callback):
    """`done` counts the batches that are behind the run, of `steps`."""

    def __init__(self, objective: Objective, steps: int, run: Run) -> None:
        self.objective, self.steps, self.run = objective, steps, run
        self.done, self.saved_at = 0, time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, task: LightningModule, outputs: Any, *_: Any) -> None:
        self.done += 1
        loss = float(trainer.strategy.reduce(outputs["loss"].detach())) * trainer.accumulate_grad_batches
        if self.done == self.steps:
            trainer.should_stop = True  # which makes Lightning log and validate once more
        task.log_dict({"loss": loss, "lr": trainer.optimizers[0].param_groups[0]["lr"]}, batch_size=1)
        self.run.report(self.done, self.steps, loss)
        # Resuming here would skip the validation that is due, or lose the gradients gathered so far.
        due = self.run.validation and self.done % trainer.val_check_interval == 0
        validates = trainer.should_stop or due
        if self.run.folder and not validates and self.done % trainer.accumulate_grad_batches == 0:
            self._save_if_due(trainer)

    def on_validation_batch_end(self, trainer: Trainer, task: LightningModule, *_: Any) -> None:
        assert self.run.validation
        self.objective.settle()
        scores = self.run.validation.check(self.objective.model, self.done)
        logged = {f"valid_{name}": value for name, value in scores.items()}
        task.log_dict({**logged, SCORE: self.run.validation.merit(scores)}, batch_size=1)

    def _save_if_due(self, trainer: Trainer) -> None:
        assert self.run.folder
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at >= SAVE_SECONDS):
            partial = self.run.folder / f"{STATE_FILE}.part"
            trainer.save_checkpoint(partial, weights_only=False)
            if trainer.is_global_zero:
                partial.replace(self.run.folder / STATE_FILE)
                for logger in trainer.loggers:
                    logger.save()
            self.saved_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "losses": torch.tensor(self.run.losses, dtype=torch.float64),
            "validation": self.run.validation and self.run.validation.state_dict(),
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.done = state_dict["done"]
        self.run.losses[:] = [(int(step), loss) for step, loss in state_dict["losses"].tolist()]
        if self.run.validation and state_dict["validation"]:
            self.run.validation.load_state_dict(state_dict["validation"])
        self.run.note(f"resuming after step {self.done} of {self.steps}")
