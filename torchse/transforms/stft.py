"""A short-time Fourier transform that is causal, takes any length, and works on blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.errors import InputError, unknown
from torchse.transforms.framing import overlap_add

# Stands in for a power of zero under a division or a logarithm. It is 240 dB under full scale, so
# that no recording's level matters, and far enough above float32's 1e-38 that no product is denormal.
SILENT_POWER = 1e-24

WINDOWS: dict[str, Callable[..., Tensor]] = {
    "hann": torch.hann_window,
    "hamming": torch.hamming_window,
    "sqrt_hann": lambda size, dtype: torch.hann_window(size, dtype=dtype).sqrt(),
}


def frame_length(sample_rate: int) -> int:
    """The samples in about 32 ms: a multiple of 32, which transforms quickly at 44.1 kHz too.

    >>> frame_length(16000), frame_length(44100), frame_length(48000)
    (512, 1408, 1536)
    """
    return 32 * round(sample_rate / 1000)


class STFT(nn.Module):
    """Signals `(..., time)` to complex spectra `(..., frames, bins)` and back.

    Frames come first because recursions step through them. The solvers, like torchaudio, take frames
    last: pass them `.mT`. Frame `n` ends at sample `(n + 1) * hop_length`, and the signal is taken as
    zero outside itself, so padding changes no frame.

    Args:
        win_length: the samples in a frame.
        hop_length: the samples from one frame to the next, which divide `win_length`. By default, half of it.
        n_fft: the size of the transform, which gives `n_fft // 2 + 1` bins. By default, `win_length`.
        window: `sqrt_hann`, `hann` or `hamming`. The inverse uses its dual, so each gives the signal back.

    >>> stft = STFT(512)
    >>> signal = torch.randn(1000)
    >>> torch.allclose(stft.inverse(stft(signal), 1000), signal, atol=1e-5)
    True
    """

    def __init__(
        self,
        win_length: int,
        *,
        hop_length: int | None = None,
        n_fft: int | None = None,
        window: str = "sqrt_hann",
    ) -> None:
        super().__init__()
        self.win_length, self.n_fft = win_length, n_fft or win_length
        self.hop_length = hop_length or win_length // 2
        if win_length % self.hop_length or win_length == self.hop_length or self.n_fft < win_length:
            raise InputError(
                f"a window of {win_length} must span two or more whole hops of {self.hop_length},"
                f" and fit n_fft={self.n_fft}"
            )
        if window not in WINDOWS:
            raise unknown("window", window, WINDOWS)
        self.bins = self.n_fft // 2 + 1
        self.lead = win_length - self.hop_length
        analysis = WINDOWS[window](win_length, dtype=torch.float64)
        hops = analysis.view(-1, self.hop_length)
        self.window: Tensor
        self.dual: Tensor
        self.register_buffer("window", analysis.float(), persistent=False)
        self.register_buffer("dual", (hops / hops.square().sum(0)).flatten().float(), persistent=False)

    def frames(self, length: Tensor) -> Tensor:
        """The number of frames that touch a signal of `length` samples."""
        return (length + self.win_length - 1) // self.hop_length

    def analyse(self, samples: Tensor) -> Tensor:
        """The spectra of the whole frames in `samples`, with no padding."""
        return torch.fft.rfft(samples.unfold(-1, self.win_length, self.hop_length) * self.window, self.n_fft)

    def synthesise(self, spectrum: Tensor) -> Tensor:
        """Overlap and add, with no trimming."""
        frames = torch.fft.irfft(spectrum, self.n_fft)[..., : self.win_length]
        return overlap_add(frames, self.hop_length, self.dual)

    def forward(self, signal: Tensor) -> Tensor:
        return self.analyse(pad(signal, (self.lead, self.win_length - 1)))

    def inverse(self, spectrum: Tensor, length: int) -> Tensor:
        """The signal `(..., length)` of a spectrum that `forward` gave."""
        return self.synthesise(spectrum)[..., self.lead : self.lead + length]


def power(spectrum: Tensor) -> Tensor:
    """The squared magnitude, without the square root that `abs` takes."""
    return (spectrum.real * spectrum.real).addcmul_(spectrum.imag, spectrum.imag)
