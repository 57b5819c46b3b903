"""Fit a model to your speech and noise.

  torchse train model=default data.speech=voice data.noise=fan.wav output=mine.safetensors
  torchse train model=swdl data.speech=voice output=swdl.safetensors -m model.atoms=64,128

Training starts from the bundled weights, or from init=FILE; init=none starts anew. model.NAME=VALUE changes
a setting of the model. A run that was stopped goes on when the same command is given again.
"""

import argparse
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchse.apps import hydra_app, process
from torchse.apps.progress import progress
from torchse.apps.terminal import require_new, say
from torchse.errors import InputError

if TYPE_CHECKING:
    import torch
    from omegaconf import DictConfig


def configure(parser: argparse.ArgumentParser) -> None:
    hydra_app.configure(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def run(arguments: argparse.Namespace) -> int:
    arguments.overrides = [_file_as_init(word) for word in arguments.overrides]
    arguments.overrides += ["overwrite=true"] * arguments.overwrite
    return hydra_app.launch("train", train, arguments)


def train(config: "DictConfig", folder: Path) -> float:
    """One job. It returns the validation PESQ, which a sweeper can maximise."""
    import yaml
    from omegaconf import OmegaConf

    job: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    output = _output(config)
    if type(job["seed"]) is not int or not 0 <= job["seed"] < 1 << 32:
        raise InputError(f"seed must be a whole number from 0 to 2^32, not {job['seed']!r}")

    from torchse.experiments import training_job
    from torchse.training.run import Run

    name, chosen = _preset()
    device = process.device(job["device"])
    model, start = training_job.starting_model(name, job["init"], job["model"], name_is_chosen=chosen)
    data = training_job.Data.of(model.sample_rate, **job["data"])
    if output.exists() and any(output.samefile(path) for part in data if part for path in part.paths):
        raise InputError(f"{output} is one of the recordings, so it cannot be the output")
    first = process.worker()[0] == 0
    state = output.with_name(f".torchse-{training_job.fingerprint(model, data, job['seed'], output)}.resume")
    if first:
        job["model"] = {"class": type(model).__name__, **model.settings}
        text = yaml.safe_dump({**job, "init": start or "none", "output": str(output)}, sort_keys=False)
        (folder / "config.yaml").write_text(text, encoding="utf-8")
        say(f"{output}: " + ("resuming" if any(state.glob("*")) else f"starting from {start or 'scratch'}"))

    state.mkdir(parents=True, exist_ok=True)  # now, so that an output that cannot be written wastes no time
    try:
        with _process_group(device), progress("Training", None) as update:
            run = Run(state, update if first else None)
            model.to(device).fit(data.speech, data.noise, seed=job["seed"], run=run)
        if not first:
            return 0
        model.save(output)
        shutil.rmtree(state, ignore_errors=True)
    finally:
        if first and state.exists() and not any(state.iterdir()):
            state.rmdir()

    scores = training_job.validate(model, data)
    training_job.write_results(folder, run.losses, scores)
    changes = ", ".join(f"{metric} {before:.3f} → {after:.3f}" for metric, (before, after) in scores.items())
    say(f"{output}: {changes}, on {'held-out' if data.held_out else 'training'} data; details in {folder}")
    return next(iter(scores.values()))[1]


def _file_as_init(word: str) -> str:
    """`model=FILE` means `init=FILE`, since every other subcommand takes a file for a model."""
    key, _, value = word.partition("=")
    return f"init={value}" if key == "model" and Path(value).suffix else word


def _preset() -> tuple[str, bool]:
    """The preset's name, and whether the user chose it."""
    from hydra.core.hydra_config import HydraConfig

    hydra = HydraConfig.get()
    return hydra.runtime.choices["model"], any(word.startswith("model=") for word in hydra.overrides.task)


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


@contextmanager
def _process_group(device: "torch.device") -> Iterator[None]:
    """Join the other workers, if `torchrun` started any."""
    if process.worker()[1] == 1:
        yield
        return
    import torch.distributed as dist

    dist.init_process_group("gloo" if device.type == "cpu" else "nccl")
    try:
        yield
    finally:
        dist.destroy_process_group()
