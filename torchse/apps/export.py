"""Write the streaming step of `default`, or of a model trained from it, as one ONNX graph.

  torchse export default -o default.onnx --sample-rate 48000

The graph takes 16 ms of `samples` and a `state` (zeros at first), and gives `enhanced` and `next_state`.
Its output is one block late. Its metadata holds `sample_rate`, `block_size` and `delay`.
"""

import argparse
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

from torchse.apps.terminal import require_new, say
from torchse.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="default, or a model file")
    add("-o", "--output", required=True, type=Path, metavar="FILE.onnx")
    add("--sample-rate", type=int, metavar="HZ", help="of the graph's samples; by default, the model's own")
    add("--max-attenuation", type=float, metavar="DB", help="take away no more than this")
    add("--overwrite", action="store_true", help="replace the output if it exists")


def run(arguments: argparse.Namespace) -> int:
    if arguments.output.suffix.lower() != ".onnx":
        raise InputError(f"{arguments.output}: the output's name must end in .onnx")
    require_new(arguments.output, arguments.overwrite)
    if not find_spec("onnxscript"):
        raise InputError("exporting needs onnx and onnxscript, which come with torchse's `export` extra")
    from torchse import presets
    from torchse.enhancers.band_lstm.onnx import export

    settings = {"sample_rate": arguments.sample_rate, "max_attenuation": arguments.max_attenuation}
    model = presets.load(arguments.model, **{name: x for name, x in settings.items() if x is not None})
    # The exporter talks of its own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        export(model, arguments.output)
    say(f"{arguments.output}: written")
    return 0
