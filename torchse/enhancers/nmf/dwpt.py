"""The tuned NMF on real wavelet packets."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import DWPT


class DWPTNMF(TunedNMF):
    """DWPT-NMF, tuned. `TunedNMF` has the method and the other settings.

    Settings:
        levels: the tree has `2 ** levels` bands, and a frame every `2 ** levels` samples.
        wavelet: an orthonormal one of PyWavelets, or a q-shift filter.
    """

    levels: int = setting(8, 6, 11)
    wavelet: str = setting("qshift_32")
    shifts: int = setting(4, 1, 8)

    def build(self) -> None:
        super().build()
        self.make_stages(DWPT(self.levels, wavelet=self.wavelet))
