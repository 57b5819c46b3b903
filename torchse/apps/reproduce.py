"""Run an experiment of the two papers, and write its tables, figure and report.

  torchse reproduce experiment=swdl_figure2 data.speech=TIMIT/TEST data.train=TIMIT/TRAIN data.noise=noises
  torchse reproduce experiment=dtcwt_tables34 experiment/size=tiny data.speech=speech

Without experiment=, it lists them; --cfg shows one's settings. Sizes are paper, small and tiny. Results go to
a new folder under output= (runs). Finished cells are kept there too, so a run that was stopped goes on.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from torchse.apps import hydra_app, process
from torchse.apps.progress import progress
from torchse.apps.terminal import say, saying

if TYPE_CHECKING:
    from omegaconf import DictConfig


def configure(parser: argparse.ArgumentParser) -> None:
    hydra_app.configure(parser)


def run(arguments: argparse.Namespace) -> int:
    return hydra_app.launch("reproduce", reproduce, arguments)


def reproduce(config: "DictConfig", folder: Path) -> None:
    from torchse.experiments import runner
    from torchse.experiments.config import parse

    with saying("torchse.data"):
        results, kept = runner.reproduce(parse(config), folder, process.device(config.device), progress)
    cells = len(results.mixtures) * len(results.scores)
    say(f"{cells - kept} cells computed and {kept} kept from earlier runs: see {folder / 'report.html'}")
