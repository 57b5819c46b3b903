"""One streaming step of `BandLSTM` as an ONNX graph: a hop of samples and a state in, the same out."""

import copy

import torch
from torch import Tensor, nn

from torchse.enhancers.band_lstm.model import BandLSTM
from torchse.enhancers.band_lstm.network import State
from torchse.enhancers.base import Enhancer
from torchse.errors import InputError
from torchse.files import PathLike, replacing


class Step(nn.Module):
    """Runs the model's own network. Its transforms become matrices, which runtimes multiply quickly."""

    def __init__(self, model: BandLSTM) -> None:
        super().__init__()
        self.network, self.strength, stft = model.network, model.strength, model.stft
        self.hop, self.floor = stft.hop_length, 10 ** (-model.max_attenuation / 20)
        self.shapes = [(self.hop,), (self.hop,), *(part.shape for part in self.network.start(1))]
        self.sizes = [torch.Size(shape).numel() for shape in self.shapes]
        self.analysis = torch.view_as_real(stft.analyse(torch.eye(stft.win_length))).flatten(1)
        self.synthesis = stft.synthesise(
            torch.view_as_complex(torch.eye(2 * stft.bins).view(-1, 1, stft.bins, 2))
        )

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        last, tail, *memory = map(Tensor.view, state.split(self.sizes), self.shapes)
        spectrum = (torch.cat([last, samples])[None] @ self.analysis).view(1, 1, -1, 2)
        filtered, after = self.network(spectrum, State(*memory), strength=self.strength)
        head, next_tail = (filtered.view(1, -1) @ self.synthesis)[0].chunk(2)
        enhanced = (tail + head) * (1 - self.floor) + last * self.floor
        return enhanced, torch.cat([samples, next_tail, *(part.flatten() for part in after)])


def export(model: Enhancer, path: PathLike) -> None:
    """Write the graph `(samples, state) -> (enhanced, next_state)`. Its output is one hop late."""
    if not isinstance(model, BandLSTM):
        raise InputError(
            f"only default, and models trained from it, can be exported: not {type(model).__name__}"
        )
    from onnxscript import optimizer

    step = Step(copy.deepcopy(model).to("cpu", torch.float32)).eval()
    program = torch.onnx.export(
        step,
        (torch.zeros(step.hop), torch.zeros(sum(step.sizes))),
        input_names=["samples", "state"],
        output_names=["enhanced", "next_state"],
        opset_version=18,
        dynamo=True,
        optimize=False,  # its rewrites take the tiny constants that guard logarithms for zero
        verbose=False,
    )
    assert program is not None
    optimizer.fold_constants(program.model, input_size_limit=1 << 20, output_size_limit=1 << 20)
    optimizer.remove_unused_nodes(program.model)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold this machine's paths
    program.model.metadata_props.update(sample_rate=str(model.sample_rate), delay=str(step.hop))
    with replacing(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
