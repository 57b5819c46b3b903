"""This process's place among those that `torchrun` or SLURM's `srun` started."""

import os
from typing import NamedTuple


class Workers(NamedTuple):
    """`launcher` is "torchrun", "slurm", or "" for a process that is alone."""

    rank: int = 0
    total: int = 1
    local_rank: int = 0
    nodes: int = 1
    launcher: str = ""

    @classmethod
    def find(cls) -> "Workers":
        """`RANK` alone is not believed: clusters and old shells leave it set where no other worker runs."""

        def number(name: str, default: int = 0) -> int:
            return int(os.environ.get(name, default))

        if "TORCHELASTIC_RUN_ID" in os.environ and (total := number("WORLD_SIZE")) > 1:
            nodes = total // number("LOCAL_WORLD_SIZE", total)
            return cls(number("RANK"), total, number("LOCAL_RANK"), nodes, "torchrun")
        # A batch script and an interactive shell see the job's tasks too, but only `srun` starts them.
        started = 0 <= number("SLURM_STEP_ID", -1) < 0xFFFFFF00
        if started and (total := number("SLURM_NTASKS")) > 1:
            nodes = number("SLURM_NNODES", 1)
            return cls(number("SLURM_PROCID"), total, number("SLURM_LOCALID"), nodes, "slurm")
        return cls()
