"""The Lightning module, its batches, and the Trainer that runs them."""

import math
import os
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import Callback, EarlyStopping, WeightAveraging
from lightning.pytorch.plugins import environments
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.utils.data import DataLoader

from torchse.errors import InputError
from torchse.products import product_dtype
from torchse.training.objective import Objective, seeded
from torchse.training.optimizers import MuonAdamW
from torchse.training.recipe import Recipe, built, factory
from torchse.training.records import SCORE, Records
from torchse.training.run import STATE_FILE, Run
from torchse.training.workers import Workers

PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")


class Task(LightningModule):
    """One optimiser on one loss. An average of the weights copies this module, so it holds no data."""

    def __init__(self, objective: Objective, recipe: Recipe, seed: int, share: float) -> None:
        """`share` weights this worker's loss, since a batch may not divide evenly."""
        super().__init__()
        self.trained, self.loss_of, self.speeds = objective.trained, objective.loss_of, objective.speeds
        self.seed, self.share, self.skipped = seed, share, 0
        trainer = recipe["trainer"]
        updates = math.ceil(trainer["max_steps"] / trainer["accumulate_grad_batches"])
        self.make_optimizer = factory("optimizer", recipe["optimizer"])
        self.make_scheduler = factory("scheduler", recipe["scheduler"], steps=updates)

    def training_step(self, batch: Any, number: int) -> Tensor:
        with seeded(self.device, self.seed, number, self.global_rank):  # for dropout
            return self.loss_of(batch) * self.share

    def validation_step(self, batch: Any) -> None:
        """`Records` validates, outside the run's autocast."""

    def configure_optimizers(self) -> Any:
        by_name = getattr(self.make_optimizer, "func", self.make_optimizer) is MuonAdamW
        groups: dict[float, list[Any]] = {}
        for name, weight in self.trained.named_parameters():
            if weight.requires_grad:
                groups.setdefault(self.speeds.get(name, 1), []).append((name, weight) if by_name else weight)
        given = (
            [{"params": each, "speed": speed} for speed, each in groups.items()] if self.speeds else groups[1]
        )
        optimizer = built("optimizer", self.make_optimizer, given)
        for group in optimizer.param_groups:
            group["lr"] *= group.pop("speed", 1)
        scheduler = built("scheduler", self.make_scheduler, optimizer)
        schedule = {"scheduler": scheduler, "interval": "step"}
        if isinstance(scheduler, ReduceLROnPlateau):
            if not self.trainer.limit_val_batches:
                raise InputError("a scheduler that waits for a plateau needs a run with validation")
            schedule |= {"monitor": SCORE, "frequency": self.trainer.val_check_interval}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: Any = None,
    ) -> None:
        """A gradient that is not finite is dropped, so that one bad batch does not end a long run."""
        if not nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val or math.inf).isfinite():
            optimizer.zero_grad()
            self.skipped += 1


class Batches(LightningDataModule):
    """This worker's part of each batch, from where the run stands."""

    def __init__(self, examples: Any, loader: dict[str, Any], records: Records, on_gpu: bool) -> None:
        super().__init__()
        self.examples, self.records, self.on_gpu = examples, records, on_gpu
        self.size, self.processes = loader["batch_size"], loader["workers"]
        if self.processes is None:
            self.processes = min(4, (os.cpu_count() or 1) - 1) * on_gpu

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        mine = slice(self.trainer.global_rank, None, self.trainer.world_size)
        steps = range(self.records.done, self.records.steps)
        return DataLoader(
            self.examples,
            batch_sampler=(list(range(step * self.size, (step + 1) * self.size)[mine]) for step in steps),
            num_workers=self.processes,
            pin_memory=self.on_gpu,
        )

    def val_dataloader(self) -> list[int]:
        return [0]


def fit(objective: Objective, recipe: Recipe, device: torch.device, seed: int, run: Run) -> None:
    options, size = dict(recipe["trainer"]), recipe["loader"]["batch_size"]
    steps, workers = options.pop("max_steps"), Workers.find()
    options["precision"] = precision(options["precision"], objective, device)
    options["val_check_interval"] = options["val_check_interval"] or min(max(steps // 5, 50), 1000)

    records = Records(objective, steps, run)
    average = recipe["average"]
    callbacks: list[Callback] = [WeightAveraging(avg_fn=_averaging(average))] if average else []
    callbacks += [records, *map(_callback, options.pop("callbacks", ()))]
    if run.validation and (patience := run.validation.patience):
        stopping = {"mode": "max", "check_finite": False, "check_on_train_epoch_end": False}
        callbacks.append(EarlyStopping(SCORE, patience=patience, **stopping))  # type: ignore[arg-type]
    try:
        trainer = Trainer(
            **options,
            **_placement(device, workers),
            callbacks=callbacks,
            logger=run.logger or False,
            max_epochs=1,  # of as many batches as there are steps
            check_val_every_n_epoch=None,
            limit_val_batches=int(run.validation is not None),
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {' '.join(str(error).split())}") from None

    task = Task(
        objective, recipe, seed, len(range(size)[workers.rank :: workers.total]) * workers.total / size
    )
    batches = Batches(objective.examples, recipe["loader"], records, device.type == "cuda")
    state = run.folder / STATE_FILE if run.folder and (run.folder / STATE_FILE).exists() else None
    try:
        trainer.fit(task, datamodule=batches, ckpt_path=state, weights_only=True)
    except InputError as error:  # a loader's worker puts its traceback before the message
        raise InputError(str(error).rpartition(f"{InputError.__name__}: ")[2].strip()) from None
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # which Lightning turns into an exit
            raise KeyboardInterrupt from None
        raise
    if task.skipped:
        run.note(f"{task.skipped} of {records.done} steps were skipped, since their gradient was not finite")
    if records.done < steps:
        run.note(f"stopped early, at step {records.done} of {steps}")


def precision(wanted: Any, objective: Objective, device: torch.device) -> str:
    """cuDNN runs recurrent layers in float16 under any autocast. Only 16-mixed scales the loss for that."""
    recurrent = device.type == "cuda" and any(isinstance(x, nn.RNNBase) for x in objective.trained.modules())
    if wanted is None:
        weight = next(objective.trained.parameters())
        native = weight.dtype == torch.float32 and product_dtype(weight, torch.bfloat16) == torch.bfloat16
        return "bf16-mixed" if objective.autocasts and native and not recurrent else "32-true"
    chosen = {"32": "32-true"}.get(str(wanted), wanted)
    if chosen not in PRECISIONS:
        raise InputError(f"trainer.precision must be one of {', '.join(PRECISIONS)}, not {wanted!r}")
    if chosen == "bf16-mixed" and recurrent:
        raise InputError("cuDNN runs recurrent layers in float16: use trainer.precision=16-mixed or 32-true")
    if chosen == "16-mixed" and device.type == "cpu":
        raise InputError("trainer.precision=16-mixed needs a GPU: use bf16-mixed or 32-true")
    return chosen


def _placement(device: torch.device, workers: Workers) -> dict[str, Any]:
    if workers.total == 1:  # told so, or Lightning would take a cluster's variables for its own
        devices = [device.index or 0] if device.type == "cuda" else 1
        return {
            "accelerator": device.type,
            "devices": devices,
            "plugins": environments.LightningEnvironment(),
        }
    if workers.total % workers.nodes:
        raise InputError(f"{workers.total} workers cannot be spread evenly over {workers.nodes} machines")
    # Without this, Lightning refuses `srun --ntasks`. It is undone after the fit.
    os.environ["SLURM_NTASKS_PER_NODE"] = str(workers.total // workers.nodes)
    cluster = (
        environments.SLURMEnvironment(auto_requeue=False)  # a job that is requeued resumes like any other
        if workers.launcher == "slurm"
        else environments.TorchElasticEnvironment()
    )
    return {
        "accelerator": device.type,
        "devices": workers.total // workers.nodes,
        "num_nodes": workers.nodes,
        "strategy": DDPStrategy(cluster_environment=cluster, find_unused_parameters=True),
    }


def _averaging(decay: float) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """An exponential average, whose memory is short at first so that it forgets the starting weights."""

    def averaged(average: Tensor, current: Tensor, count: Tensor) -> Tensor:
        if not (current.is_floating_point() or current.is_complex()):
            return current
        return average.lerp(current, (9 / (count + 10)).clamp_min(1 - decay).to(current))

    return averaged


def _callback(config: Any) -> Any:
    return (
        built("trainer.callbacks", factory("trainer.callbacks", config))
        if isinstance(config, dict)
        else config
    )
