"""The tuned NMF on a short-time Fourier transform."""

from torchse.enhancers.nmf.tuned import TunedNMF
from torchse.enhancers.settings import setting
from torchse.transforms import STFT


class STFTNMF(TunedNMF):
    """STFT-NMF, tuned. `TunedNMF` has the method and the other settings.

    Settings:
        frame_length: of the square-root Hann window, in samples. Frames overlap by half.
    """

    frame_length: int = setting(512, 128, 4096)

    def build(self) -> None:
        super().build()
        self.make_stages(STFT(self.frame_length))
