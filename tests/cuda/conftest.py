"""These tests need a GPU. With TORCHSE_REHEARSAL=1 they run on the CPU, which tests only the tests."""

import os

import pytest
import torch

REHEARSAL = os.environ.get("TORCHSE_REHEARSAL") == "1"


@pytest.fixture(params=["cpu" if REHEARSAL else pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return torch.device(request.param)
