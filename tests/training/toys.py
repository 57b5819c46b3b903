"""Modules, data and processes for the tests of training, as a user would write them."""

import multiprocessing
import os

import torch
from torch import nn

import torchse


class Filter(nn.Module):
    """It starts as the identity."""

    def __init__(self, taps=5, dropout=0.0):
        super().__init__()
        self.weight = nn.Parameter(torch.eye(taps)[taps // 2].clone())
        self.unused = nn.Parameter(torch.ones(2, 2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, noisy):
        return nn.functional.conv1d(self.dropout(noisy)[:, None], self.weight[None, None], padding="same")[
            :, 0
        ]


class Smoother(torchse.Enhancer):
    width: int = 3
    shape: tuple = (1, 1)

    def build(self):
        super().build()
        self.filter = nn.Conv1d(*self.shape, self.width, padding="same", bias=False)

    def denoise(self, noisy, lengths, noise):
        return self.filter(noisy[:, None])[:, 0]


def doubled(count=6):
    """Pairs whose best filter is a gain of one half."""
    clean = 0.1 * torch.randn(count, 8000, generator=torch.Generator().manual_seed(0))
    return torch.utils.data.TensorDataset(2 * clean, clean)


def command(words, folder, environment=(), killed_after=None):
    """Start `torchse WORDS` in another process. All are forked from one, which imports Lightning once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torchse.training.task", "torchse.experiments.training_job"])
    process = context.Process(target=_command, args=(words, folder, dict(environment), killed_after))
    process.start()
    return process


def _command(words, folder, environment, killed_after):
    from torchse.apps.main import main
    from torchse.training import records, run

    os.chdir(folder)
    os.environ.update(environment)
    report, records.SAVE_SECONDS = run.Run.report, 0
    run.Run.report = lambda self, step, *rest: (
        os.kill(os.getpid(), 9) if step - 1 == killed_after else report(self, step, *rest)
    )
    raise SystemExit(main(words))
