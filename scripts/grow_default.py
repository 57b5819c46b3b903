"""Make the start of the default's long run from a causal network: python scripts/grow_default.py OLD NEW

Each later stage begins as a copy of the causal one, which already knows speech, and changes nothing yet.
"""

import sys

import torch

import torchse

torch.manual_seed(0)
old, new = torchse.load(sys.argv[1]), torchse.BandLSTM().requires_grad_(False)
new.load_state_dict(old.state_dict(), strict=False)
for stage in new.network.later:
    stage.load_state_dict(
        {k: v for k, v in old.network.state_dict().items() if "head" not in k}, strict=False
    )
    stage.carry.weight.zero_()
    stage.encode.weight[:, 2::3] = 0  # these read the noise sample there, and the gains so far here
new.save(sys.argv[2])
