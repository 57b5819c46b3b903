"""What a subcommand's process needs: its place among workers, its device, and a clean end."""

import gc
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from torchse.apps.terminal import say
from torchse.errors import InputError

if TYPE_CHECKING:
    import torch

ENDING = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def worker() -> tuple[int, int]:
    """This process's rank among those that `torchrun` started, and their number.

    `RANK` alone is not believed: clusters and old shells leave it set where no other worker runs.
    """
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def device(name: str | None) -> "torch.device":
    """The device of that name. Without one, this worker's CUDA card if torch can use it, or else the CPU."""
    import torch

    if name == "cpu":
        return torch.device("cpu")
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count() * torch.cuda.is_available())]
    devices = ["cpu", *cards, *["mps"] * torch.backends.mps.is_available()]
    chosen = name or "cpu"
    if name in (None, "cuda") and cards:
        chosen = cards[int(os.environ.get("LOCAL_RANK", 0)) % len(cards)]
    if chosen not in devices:
        raise InputError(f"there is no device '{name}': this machine has {', '.join(devices)}")
    if chosen in cards and (fault := _fault_of(chosen)):
        cause = f"torch {torch.__version__} cannot run on {chosen} ({fault})"
        if name:
            raise InputError(f"{cause}: install a build for this card, or use the CPU")
        say(f"{cause}, so the CPU is used")
        chosen = "cpu"
    if chosen == "mps":
        say("mps is untested: compare a result with the CPU's before you rely on it")
    return torch.device(chosen)


def described(device: "torch.device") -> str:
    import torch

    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return "the CPU" if device.type == "cpu" else str(device)


def _fault_of(card: str) -> str | None:
    """Why a first kernel fails. A card that torch has no code for still counts as available."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=card).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


@contextmanager
def permanent() -> Iterator[None]:
    """Keep the garbage collector off what is imported meanwhile: it would walk it all, again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Let `kill`, a scheduler or a closed terminal unwind as Ctrl-C does, which removes unfinished files."""
    owner = os.getpid()

    def unwind(number: int, _: object) -> None:
        if os.getpid() != owner:  # a forked worker, which its parent is ending
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        for each in numbers:  # a second signal must not cut the tidying short
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    # A signal that is ignored, as under `nohup`, stays so.
    numbers = [number for number in ENDING if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
