"""What a fit is told besides its data, and what it leaves behind as it goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

STATE_FILE = "resume.ckpt"


@dataclass
class Run:
    """Passed to `fit`, which hands it on to `learn`.

    Args:
        folder: gradient training saves its state there, and resumes from it.
        on_progress: called with the steps that are done, and with their number in all.
        losses: filled with each step's number and loss.
        on_note: called with each line that a user should read. Without it, a fit is silent.
        validation: a `Validation`, which scores the model as it trains and keeps its best state.
        logger: a Lightning logger.
        recipe, rooms, pairs: what `fit` was given of these.

    >>> run = Run(on_progress=lambda step, steps: print(f"{step} of {steps}"))
    >>> run.report(1, 10, loss=0.5)
    1 of 10
    >>> run.losses
    [(1, 0.5)]
    """

    folder: Path | None = None
    on_progress: Callable[[int, int], None] | None = None
    losses: list[tuple[int, float]] = field(default_factory=list)
    on_note: Callable[[str], None] | None = None
    validation: Any = None
    logger: Any = None
    recipe: dict[str, Any] = field(default_factory=dict)
    rooms: Sequence[Tensor] | None = None
    pairs: Any = None

    def report(self, step: int, steps: int, loss: float) -> None:
        """Record that `step` of `steps` is done."""
        self.losses.append((step, loss))
        if self.on_progress:
            self.on_progress(step, steps)

    def note(self, line: str) -> None:
        """Tell the user something, if anyone listens."""
        if self.on_note:
            self.on_note(line)
