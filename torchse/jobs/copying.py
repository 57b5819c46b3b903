"""Copying what is not audio, so that a cleaned data set keeps its transcripts and manifests."""

import filecmp
import os
import shutil

from torchse.errors import InputError
from torchse.files import replacing
from torchse.jobs.journal import ADVICE
from torchse.jobs.plan import Job


def copy(job: Job, overwrite: bool) -> None:
    """Make the target a copy of the source, unless it is one."""
    if not job.source.is_file():
        raise InputError(f"{job.source}: not a regular file")
    if job.target.is_file() and filecmp.cmp(job.source, job.target, shallow=False):
        return
    if not overwrite and os.path.lexists(job.target):
        raise InputError(f"{job.target} exists, and differs from {job.source}: {ADVICE}")
    with replacing(job.target) as partial:
        shutil.copy(job.source, partial)
