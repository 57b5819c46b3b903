"""The tuned NMF on dual-tree complex wavelet packets."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import DTCWPT


class DTCWTNMF(TunedNMF):
    """DTCWT-NMF, tuned. `TunedNMF` has the method and the other settings.

    Settings:
        levels: the packet tree has `2 ** levels` bands, and a frame every `2 ** levels` samples.
        qshift: which of Kingsbury's filters.
    """

    levels: int = setting(8, 6, 11)
    qshift: str = setting("qshift_32")

    def build(self) -> None:
        super().build()
        self.make_stages(DTCWPT(self.levels, qshift=self.qshift))
