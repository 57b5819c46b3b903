"""One streaming step of `BandLSTM` as an ONNX graph: a hop of samples and a state in, the same out."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.enhancers.band_lstm.model import BandLSTM
from torchse.enhancers.band_lstm.network import State
from torchse.enhancers.base import Enhancer
from torchse.enhancers.streams import dry_share, without_spikes
from torchse.errors import InputError
from torchse.files import PathLike, replacing
from torchse.transforms.stft import STFT

ROWS = 32  # which divides the frame at every rate


class Fourier(nn.Module):
    """The STFT's transform of one frame, as small real products, which runtimes do faster than their DFT.

    Cooley and Tukey's split: for sample `n = columns n1 + n2` and bin `k = k1 + ROWS k2`, a transform over
    `n1`, a twiddle, and a transform over `n2`. At 48 kHz, one dense matrix would hold 250 times as much.
    """

    def __init__(self, stft: STFT) -> None:
        super().__init__()
        size, self.bins = stft.n_fft, stft.bins
        self.columns, self.runs = size // ROWS, -(-stft.bins // ROWS)
        rows, columns, runs = (torch.arange(n, dtype=torch.float64) for n in (ROWS, self.columns, self.runs))
        self.first = _turns(rows[:, None] * rows / ROWS)[:, 0].flatten(0, 1)  # (part k1, n1)
        self.twiddle = _turns(rows[:, None] * columns / size).permute(1, 2, 0, 3)  # (part, k1, new part, n2)
        second = _turns(columns[:, None] * runs / self.columns)
        self.second = second.permute(1, 2, 3, 0).flatten(2).flatten(0, 1)  # (part n2, k2 new part)
        weights = torch.full((stft.bins, 1), 2 / size)  # a bin stands for its mirror image too
        weights[[0, -1]] = 1 / size
        self.window, self.dual, self.weights = stft.window, stft.dual, weights

    def forward(self, frame: Tensor) -> Tensor:
        """`(size,)` to `(bins, 2)`."""
        inner = (self.first @ (frame * self.window).view(ROWS, -1)).view(2, ROWS, 1, -1)
        turned = torch.add(*(inner * self.twiddle).unbind()).reshape(ROWS, -1)
        return (turned @ self.second).view(ROWS, -1, 2).transpose(0, 1).reshape(-1, 2)[: self.bins]

    def inverse(self, spectrum: Tensor) -> Tensor:
        """The same steps transposed, in reverse order."""
        spectrum = pad(spectrum * self.weights, (0, 0, 0, self.runs * ROWS - self.bins))
        turned = spectrum.view(-1, ROWS, 2).transpose(0, 1).reshape(ROWS, -1) @ self.second.T
        inner = torch.add(*(turned.view(ROWS, 2, -1) * self.twiddle).unbind(2)).reshape(2 * ROWS, -1)
        return (self.first.T @ inner).flatten() * self.dual


def _turns(turns: Tensor) -> Tensor:
    """The product with exp(-2πi `turns`) as real matrices: `(new part, part, ...)`."""
    cosine, sine = torch.cos(2 * torch.pi * turns), torch.sin(2 * torch.pi * turns)
    return torch.stack([torch.stack([cosine, sine]), torch.stack([-sine, cosine])]).float()


class Step(nn.Module):
    """Runs the model's own network on one frame."""

    def __init__(self, model: BandLSTM) -> None:
        super().__init__()
        self.network, self.strength, self.fourier = model.network, model.strength, Fourier(model.stft)
        self.hop, self.dry = model.stft.hop_length, dry_share(model.max_attenuation)
        self.shapes = [(self.hop,), (self.hop,), *(part.shape for part in self.network.start(1))]
        self.sizes = [torch.Size(shape).numel() for shape in self.shapes]

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        last, tail, *memory = map(Tensor.view, state.split(self.sizes), self.shapes)
        samples = without_spikes(samples)
        spectrum = self.fourier(torch.cat([last, samples]))[None, None]
        filtered, after = self.network(spectrum, State(*memory), strength=self.strength)
        head, next_tail = self.fourier.inverse(filtered.view(-1, 2)).chunk(2)
        enhanced = (tail + head) * (1 - self.dry) + last * self.dry if self.dry else tail + head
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
    program.model.metadata_props.update(
        sample_rate=str(model.sample_rate), block_size=str(step.hop), delay=str(step.hop)
    )
    with replacing(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
