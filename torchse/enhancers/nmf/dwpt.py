"""The tuned NMF on real wavelet packets."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import DWPT


class DWPTNMF(TunedNMF):
    """Sparse NMF on real wavelet packets: `DTCWTNMF` with one tree, and more shifts in place of the other.

    A tuned form of Wang et al., "Wavelet speech enhancement based on nonnegative matrix factorization"
    (2016).

    Settings:
        levels: the tree has `2 ** levels` bands, and a frame every `2 ** levels` samples.
        wavelet: an orthonormal one of PyWavelets, or a q-shift filter.

    >>> import torch, torchse
    >>> model = torchse.load("dwpt_nmf")  # with weights; `DWPTNMF().fit(speech)` learns your own
    >>> model(torch.randn(2, 16000), lengths=[16000, 9000]).shape
    torch.Size([2, 16000])
    """

    levels: int = setting(8, 6, 11)
    wavelet: str = setting("qshift_32")
    shifts: int = setting(4, 1, 8)

    def build(self) -> None:
        super().build()
        self.make_stages(DWPT(self.levels, wavelet=self.wavelet))
