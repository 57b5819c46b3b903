"""Speech enhancement in PyTorch.

Names are imported on first use, so that `import torchse` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torchse import metrics as metrics
    from torchse import solvers as solvers
    from torchse import transforms as transforms
    from torchse.enhancers.band_lstm.model import BandLSTM as BandLSTM
    from torchse.enhancers.base import Enhancer as Enhancer
    from torchse.enhancers.dnn_irm.model import DNNIRM as DNNIRM
    from torchse.enhancers.learner import fit as fit
    from torchse.enhancers.learner import save as save
    from torchse.enhancers.nmf.dtcwt import DTCWTNMF as DTCWTNMF
    from torchse.enhancers.nmf.dwpt import DWPTNMF as DWPTNMF
    from torchse.enhancers.nmf.stft import STFTNMF as STFTNMF
    from torchse.enhancers.statistical.logmmse import LogMMSE as LogMMSE
    from torchse.enhancers.statistical.wiener import Wiener as Wiener
    from torchse.enhancers.swdl.tuned import SWDL as SWDL
    from torchse.errors import InputError as InputError
    from torchse.presets import load as load
    from torchse.recording import enhance as enhance

__version__ = "0.1.0"

_PACKAGES = ("audio", "data", "metrics", "solvers", "transforms")
_HOMES = {
    "BandLSTM": "enhancers.band_lstm.model",
    "DNNIRM": "enhancers.dnn_irm.model",
    "DTCWTNMF": "enhancers.nmf.dtcwt",
    "DWPTNMF": "enhancers.nmf.dwpt",
    "Enhancer": "enhancers.base",
    "InputError": "errors",
    "LogMMSE": "enhancers.statistical.logmmse",
    "STFTNMF": "enhancers.nmf.stft",
    "SWDL": "enhancers.swdl.tuned",
    "Wiener": "enhancers.statistical.wiener",
    "enhance": "recording",
    "fit": "enhancers.learner",
    "load": "presets",
    "save": "enhancers.learner",
}
__all__ = [*_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"torchse.{name}")
    if name in _HOMES:
        return getattr(import_module(f"torchse.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'torchse' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
