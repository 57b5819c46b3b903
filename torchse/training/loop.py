"""The gradient loop: resumable, and data-parallel when a process group is running."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.optim import Optimizer

from torchse import checkpoint
from torchse.products import product_dtype
from torchse.training.run import Run

STATE_FILE = "resume.safetensors"
SAVE_SECONDS = 30


def warm_up_and_decay(step: int, steps: int) -> float:
    """The learning rate's factor: up over the first 3% of the steps, and down over the last 70%."""
    return min((step + 1) / (0.03 * steps), 1, (steps - step) / (0.7 * steps))


def fast_precision(like: Tensor) -> torch.dtype | None:
    """bfloat16 if the device of `like` multiplies in it natively."""
    native = like.dtype == torch.float32 and product_dtype(like, torch.bfloat16) == torch.bfloat16
    return torch.bfloat16 if native else None


def train(
    model: nn.Module,
    loss_of: Callable[[Sequence[int]], Tensor],
    optimizers: Sequence[Optimizer],
    *,
    steps: int,
    batch_size: int,
    run: Run,
    schedule: Callable[[int, int], float] = warm_up_and_decay,
    max_norm: float = 3.0,
) -> None:
    """Take `steps` steps on `loss_of(examples)`, the mean loss of the examples with those numbers.

    Step `s` sees examples `s * batch_size` onwards, shared out among the workers. If an example
    depends on its number alone, a resumed or parallel run gives the weights of a plain one.
    """
    rank, workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    state_file = run.folder and run.folder / STATE_FILE
    first = _resume(state_file, model, optimizers, run) if state_file and state_file.exists() else 0
    # Only now, since loading its state gives an optimizer new groups.
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    rates = [group["lr"] for group in groups]
    parameters = [parameter for group in groups for parameter in group["params"]]
    saved_at = time.monotonic()
    model.train().requires_grad_()
    for step in range(first, steps):
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * schedule(step, steps)
        examples = range(step * batch_size, (step + 1) * batch_size)[rank::workers]
        loss = loss_of(examples) * (len(examples) / batch_size)
        loss.backward()
        loss = loss.detach()
        if workers > 1:
            _sum_over_workers(
                [loss, *(parameter.grad for parameter in parameters if parameter.grad is not None)]
            )
        if nn.utils.clip_grad_norm_(parameters, max_norm).isfinite():
            for optimizer in optimizers:
                optimizer.step()
        model.zero_grad()
        run.report(step + 1, steps, loss.item())
        if state_file and rank == 0 and time.monotonic() - saved_at > SAVE_SECONDS:
            _save(state_file, model, optimizers, run)
            saved_at = time.monotonic()
    model.eval().requires_grad_(False)


def _sum_over_workers(tensors: Sequence[Tensor]) -> None:
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    dist.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor))


def _save(path: Path, model: nn.Module, optimizers: Sequence[Optimizer], run: Run) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors["losses"] = torch.tensor(run.losses, dtype=torch.float64)
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    checkpoint.write(path, checkpoint.Checkpoint("training state", {}, tensors))


def _resume(path: Path, model: nn.Module, optimizers: Sequence[Optimizer], run: Run) -> int:
    tensors = checkpoint.read(path).tensors
    run.losses[:] = [(int(step), loss) for step, loss in tensors.pop("losses").tolist()]
    model.load_state_dict({name: tensors.pop(f"model/{name}") for name in model.state_dict()})
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, value in tensors.items():
        number, index, name = key.split("/")
        states[int(number)]["state"].setdefault(int(index), {})[name] = value
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
    return run.losses[-1][0]
