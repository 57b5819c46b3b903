"""The tuned NMF on a short-time Fourier transform."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import STFT


class STFTNMF(TunedNMF):
    """Sparse NMF on a spectrogram: `DTCWTNMF` with a short-time Fourier transform.

    The updates are those of Lee and Seung, "Algorithms for non-negative matrix factorization" (2001).

    Settings:
        frame_length: of the square-root Hann window, in samples. Frames overlap by half.

    >>> import torch, torchse
    >>> model = torchse.load("stft_nmf")  # with weights; `STFTNMF().fit(speech)` learns your own
    >>> model(torch.randn(2, 16000), lengths=[16000, 9000]).shape
    torch.Size([2, 16000])
    """

    frame_length: int = setting(512, 128, 4096)

    def build(self) -> None:
        super().build()
        self.make_stages(STFT(self.frame_length))
