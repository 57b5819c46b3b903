"""The tuned NMF on dual-tree complex wavelet packets."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import DTCWPT


class DTCWTNMF(TunedNMF):
    """Sparse NMF on dual-tree complex wavelet packets, which gives a ratio mask for them.

    A tuned form of Islam, Al Mahmud, Khan and Ye, "Supervised single channel speech enhancement based on
    dual-tree complex wavelet transforms and nonnegative matrix factorization using the joint learning
    process and subband smooth ratio mask" (2019).

    Settings:
        levels: the packet tree has `2 ** levels` bands, and a frame every `2 ** levels` samples.
        qshift: which of Kingsbury's filters: `qshift_06`, `qshift_a` to `qshift_d`, or `qshift_32`.

    >>> import torch, torchse
    >>> model = torchse.load("dtcwt_nmf")  # with weights; `DTCWTNMF().fit(speech)` learns your own
    >>> model(torch.randn(2, 16000), lengths=[16000, 9000]).shape
    torch.Size([2, 16000])
    """

    levels: int = setting(8, 6, 11)
    qshift: str = setting("qshift_32")
    # The second tree does most of what a second shift would. A slower SNR makes up the rest.
    shifts: int = setting(1, 1, 8)
    alpha: float = setting(0.98, 0, 1)

    def build(self) -> None:
        super().build()
        self.make_stages(DTCWPT(self.levels, qshift=self.qshift))
