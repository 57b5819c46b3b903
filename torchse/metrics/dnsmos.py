"""DNSMOS P.835 (Reddy, Gopal and Cutler 2022), from the weights in Microsoft's `speechmos` package.

The package rates 9.01 s windows a second apart, each from scratch. Here the first four convolutions, which
are 97% of the work, see each frame once, and only a window's two ends are computed for it alone.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import torch
from torch import Tensor
from torch.nn.functional import conv2d, max_pool2d

from torchse import audio
from torchse.metrics.pairs import Signal
from torchse.metrics.signals import RATE, needs_extra, score_signals

WINDOW_SECONDS = 9.01
HOP = 160  # samples from one frame to the next; a frame is two hops long
WINDOW, STEP = 900, 100  # in frames
REACH = 4  # frames that the shared convolutions see to either side
# From the network's outputs to the listeners' scale, highest power first.
POLYNOMIALS = {
    "dnsmos_sig": (-0.08397278, 1.22083953, 0.0052439),
    "dnsmos_bak": (-0.13166888, 1.60915514, -0.39604546),
    "dnsmos_ovrl": (-0.06766283, 1.11546468, 0.04602535),
}


@cache
def weights() -> dict[str, Tensor]:
    """The package's weights by their names in its graph, loaded once."""
    with needs_extra("DNSMOS", "ratings"):
        import onnx

        graph = onnx.load_from_string(
            (files("speechmos") / "dnsmos_models/sig_bak_ovr.onnx").read_bytes()
        ).graph
    tensors = {item.name: torch.tensor(onnx.numpy_helper.to_array(item)) for item in graph.initializer}
    return {
        name: weight.to(memory_format=torch.channels_last) if weight.ndim == 4 else weight
        for name, weight in tensors.items()
    }


def _convolve(features: Tensor, layer: str) -> Tensor:
    kernel, bias = (weights()[f"{layer}/{part}:0"] for part in ("kernel", "bias"))
    return conv2d(features, kernel, bias, padding=1).relu_()


def _shared(signal: Tensor, start: int, stop: int) -> Tensor:
    """The features `(1, 32, frames / 2, 80)` of frames `start` to `stop`, with zeros around them."""
    frames = signal[start * HOP : (stop + 1) * HOP].unfold(0, 2 * HOP, HOP)
    real, imaginary = (
        frames @ weights()[f"time2freq/stft-{part}/kernel:0"][..., 0].T for part in ("real", "imag")
    )
    spectrogram = (real.square() + imaginary.square()).clamp(min=1e-12).log10()
    features = spectrogram[None, None]  # bfloat16 would halve the time, but moves ratings by up to 0.016
    for layer in ("conv2d", "conv2d_1", "conv2d_2", "conv2d_3"):
        features = _convolve(features, layer)
    return max_pool2d(features, 2)


def _rate(features: Tensor) -> Tensor:
    """A window's three raw ratings, from its shared features."""
    features = max_pool2d(_convolve(features, "conv2d_4"), 2)
    features = max_pool2d(_convolve(features, "conv2d_5"), 2)
    hidden = _convolve(features, "conv2d_6").amax((0, 2, 3))
    for layer in ("dense", "dense_1", "dense_3"):
        matrix, bias = (
            weights()[f"mos_estimator_logpow/{layer}/{part}/ReadVariableOp/resource:0"]
            for part in ("MatMul", "BiasAdd")
        )
        hidden = hidden.relu() @ matrix + bias
    return hidden


def _seconds_rated(length: int) -> list[int]:
    """Where the package's windows start. It drops those that its own rounding leaves a sample short."""
    seconds = range(int(length // RATE - WINDOW_SECONDS) + 1)
    return [at for at in seconds if int((at + WINDOW_SECONDS) * RATE) - at * RATE >= (WINDOW + 1) * HOP]


def _windows(signal: Tensor) -> Iterator[Tensor]:
    """The shared features of each window. They are made a step at a time, and kept for its neighbours."""
    trim = REACH // 2
    blocks: dict[int, Tensor] = {}

    def block(at: int) -> Tensor:
        if at not in blocks:
            before = min(at, REACH)
            blocks[at] = _shared(signal, at - before, at + STEP + REACH)[:, :, before // 2 :][
                :, :, : STEP // 2
            ]
        return blocks[at]

    for second in _seconds_rated(len(signal)):
        start, stop = second * STEP, second * STEP + WINDOW
        blocks = {at: block(at) for at in range(start, stop, STEP)}
        features = torch.cat(list(blocks.values()), 2)
        # The network pads a window with zeros, so its ends do not see their neighbours.
        features[:, :, :trim] = _shared(signal, start, start + 2 * REACH)[:, :, :trim]
        features[:, :, -trim:] = _shared(signal, stop - 2 * REACH, stop)[:, :, -trim:]
        yield features


def _ratings(signal: Tensor, sample_rate: int) -> Tensor:
    signal = audio.resample(signal, sample_rate, RATE)
    while len(signal) < (WINDOW + 1) * HOP:
        signal = signal.repeat(2)
    raw = torch.tensor([_rate(features).tolist() for features in _windows(signal)])
    square, linear, constant = torch.tensor(list(POLYNOMIALS.values())).T
    return (square * raw.square() + linear * raw + constant).mean(0)


def dnsmos(signal: Signal, sample_rate: int) -> dict[str, Tensor]:
    """`dnsmos_sig`, `dnsmos_bak` and `dnsmos_ovrl`, from one pass."""
    scores = score_signals(_ratings, signal, sample_rate, outputs=(3,))
    return dict(zip(POLYNOMIALS, scores.unbind(-1), strict=True))


def dnsmos_sig(signal: Signal, sample_rate: int) -> Tensor:
    """How undistorted listeners would find the speech, from 1 to 5, with no reference.

    It needs the `ratings` extra, runs on the CPU, and hears the level. `score` gives DNSMOS's three ratings
    from one pass. Reddy et al. (2022), "DNSMOS P.835: a non-intrusive perceptual objective speech quality
    metric to evaluate noise suppressors".

    Args:
        signal: The recordings to rate, `(..., time)`, as a tensor or an array with a full scale of 1.
        sample_rate: In Hz. It is rated at 16000.

    Returns:
        A tensor `(...)`. NaN for a signal that is silent, not finite or under 0.25 s.

    >>> hiss = 0.05 * torch.randn(40000)
    >>> bool(dnsmos_sig(hiss, 16000) < 2.5)
    True
    """
    return dnsmos(signal, sample_rate)["dnsmos_sig"]


def dnsmos_bak(signal: Signal, sample_rate: int) -> Tensor:
    """How unintrusive listeners would find the background, from 1 to 5, with no reference.

    It needs the `ratings` extra, runs on the CPU, and hears the level. `score` gives DNSMOS's three ratings
    from one pass. Reddy et al. (2022), "DNSMOS P.835: a non-intrusive perceptual objective speech quality
    metric to evaluate noise suppressors".

    Args:
        signal: The recordings to rate, `(..., time)`, as a tensor or an array with a full scale of 1.
        sample_rate: In Hz. It is rated at 16000.

    Returns:
        A tensor `(...)`. NaN for a signal that is silent, not finite or under 0.25 s.

    >>> hiss = 0.05 * torch.randn(40000)
    >>> bool(dnsmos_bak(hiss, 16000) < 2.5)
    True
    """
    return dnsmos(signal, sample_rate)["dnsmos_bak"]


def dnsmos_ovrl(signal: Signal, sample_rate: int) -> Tensor:
    """The overall quality that listeners would give, from 1 to 5, with no reference.

    It needs the `ratings` extra, runs on the CPU, and hears the level. Clean studio speech gets about 3.3.
    `score` gives DNSMOS's three ratings from one pass. Reddy et al. (2022), "DNSMOS P.835: a non-intrusive
    perceptual objective speech quality metric to evaluate noise suppressors".

    Args:
        signal: The recordings to rate, `(..., time)`, as a tensor or an array with a full scale of 1.
        sample_rate: In Hz. It is rated at 16000.

    Returns:
        A tensor `(...)`. NaN for a signal that is silent, not finite or under 0.25 s.

    >>> hiss = 0.05 * torch.randn(40000)
    >>> bool(dnsmos_ovrl(hiss, 16000) < 2.5)
    True
    """
    return dnsmos(signal, sample_rate)["dnsmos_ovrl"]
