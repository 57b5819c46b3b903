"""Fit a model to your speech and noise, or to pairs of noisy and clean recordings.

  torchse train model=default data.speech=voice data.noise=fan.wav output=mine.safetensors
  torchse train model=swdl data.speech=voice output=swdl.safetensors -m model.atoms=64,128
  torchse train --config-dir conf model=mine data.clean=clean data.noisy=noisy output=mine.safetensors

Training starts from the bundled weights, or from init=FILE; init=none starts anew. model.NAME=VALUE changes
a setting of the model, and --cfg job shows them all. loss=, optimizer=, scheduler=, trainer= and logger= pick
other parts. A run that was stopped goes on when the same command is given again.
"""

import argparse
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from torchse.apps import hydra_app, process
from torchse.apps.progress import progress
from torchse.apps.terminal import require_new, say
from torchse.errors import InputError

if TYPE_CHECKING:
    import torch
    from omegaconf import DictConfig

    from torchse.experiments.training_job import Job
    from torchse.training.run import Run

# The classes that these groups name check their own settings, so the config need not list them.
OPEN_GROUPS = ("model", "loss", "optimizer", "scheduler", "trainer", "logger")
LINE_SECONDS, LEAST_LINES = 60, 10  # of the loss, in a log
RECENT_STEPS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    hydra_app.configure(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def run(arguments: argparse.Namespace) -> int:
    arguments.overrides = [_file_as_init(word) for word in arguments.overrides]
    arguments.overrides += ["overwrite=true"] * arguments.overwrite
    return hydra_app.launch(
        "train",
        train,
        arguments,
        open_groups=OPEN_GROUPS,
        whole=lambda config: _job(config).config,
        maximise=True,
    )


def train(config: "DictConfig", folder: Path) -> float:
    """One job. It returns the validation PESQ, or the metric that is monitored, for a sweeper to maximise."""
    from torchse.training.workers import Workers

    output, workers = _output(config), Workers.find()
    device = _device(config.device, workers.local_rank, workers.total // workers.nodes)
    tell = say if workers.rank == 0 else lambda line: None
    job = _job(config)
    with _watched_run(tell, workers.rank == 0) as run:
        return job.run(output, folder, device, run, tell)


def _job(config: "DictConfig") -> "Job":
    from hydra.core.hydra_config import HydraConfig

    from torchse.experiments.training_job import Job

    hydra = HydraConfig.get()
    chosen = any(word.startswith("model=") for word in hydra.overrides.task)
    return Job.of(config, hydra.runtime.choices["model"], chosen)


def _device(name: str | None, local_rank: int, neighbours: int) -> "torch.device":
    """Each of the workers on a machine needs a GPU of its own, or none."""
    import torch

    device = process.device(name)
    if neighbours == 1 or device.type == "cpu":
        return device
    if name not in (None, "cuda"):
        raise InputError(
            f"{neighbours} workers cannot share {name}: leave device out, and each takes its own"
        )
    if (cards := torch.cuda.device_count()) < neighbours:
        raise InputError(
            f"{neighbours} workers need a GPU each, but see {cards}: start fewer, or give device=cpu"
        )
    return torch.device("cuda", local_rank)


@contextmanager
def _watched_run(tell: Callable[[str], None], shown: bool) -> Iterator["Run"]:
    """A terminal gets the recent loss beside a bar, and a log gets a line now and then."""
    from torchse.training.run import Run

    run, last_time, last_count = Run(on_note=tell), time.monotonic(), None

    def in_terminal(step: int, steps: int) -> None:
        update(step, steps, f"loss {fmean(loss for _, loss in run.losses[-RECENT_STEPS:]):.4g}")

    def in_log(step: int, steps: int) -> None:
        nonlocal last_time, last_count
        seconds, count = time.monotonic() - last_time, len(run.losses)
        if (
            last_count is None
            or step == steps
            or seconds >= LINE_SECONDS
            or count - last_count >= steps / LEAST_LINES
        ):
            recent = [loss for _, loss in run.losses[-1 if last_count is None else last_count :]]
            pace = "" if last_count is None else f", {seconds / len(recent):.3g} s a step"
            tell(f"step {step} of {steps}: loss {fmean(recent):.4g}{pace}")
            last_time, last_count = time.monotonic(), count

    once = cache(tell)  # a file is read many times over

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            once(record.getMessage())

    library = logging.getLogger("torchse")
    library.addHandler(notes := Notes(logging.WARNING))
    library.propagate = False
    try:
        with progress("Training", None, shown) as update:
            run.on_progress = in_terminal if sys.stderr.isatty() else in_log
            yield run
    finally:
        library.removeHandler(notes)
        library.propagate = True


def _file_as_init(word: str) -> str:
    """`model=FILE` means `init=FILE`, since every other subcommand takes a file for a model."""
    key, _, value = word.partition("=")
    is_file = value.startswith("hf:") or Path(value).suffix not in ("", ".yaml")
    return f"init={value}" if key == "model" and is_file else word


def _output(config: "DictConfig") -> Path:
    """Where the model goes. The jobs of a sweep are numbered, unless the name tells them apart."""
    from hydra.core.hydra_config import HydraConfig
    from omegaconf import OmegaConf

    output = Path(str(config.output or ""))
    if output.is_dir() or str(config.output).endswith(("/", os.sep)):
        raise InputError(f"output must name a file, not the folder '{output}'")
    if hydra_app.in_sweep() and not OmegaConf.is_interpolation(config, "output"):
        output = output.with_stem(f"{output.stem}-{HydraConfig.get().job.num}")
    require_new(output, config.overwrite is True)
    return output
