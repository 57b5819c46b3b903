"""torchse beside the plain NumPy forms that its tests hold it to, and the DTCWT beside PyWavelets."""

from collections.abc import Iterator
from functools import partial

import torchse
from benchmarks import enhancers, inputs, papers
from benchmarks.measure import OURS, Bench, Row
from tests.references import dtcwt_nmf, swdl

PLAIN = "Plain form"


def _swdl(bench: Bench) -> Row:
    batch, model = inputs.workloads(True)[1] if bench.smoke else inputs.clips(12), torchse.load("swdl")

    def plain() -> None:
        for signal in batch.noisy:
            swdl.enhance(signal.double().numpy(), model.dictionary.numpy(), model.settings)

    times = bench.measure({OURS: enhancers.module(bench, "swdl", batch), PLAIN: plain})
    return times.row("`swdl`", "module", batch.name, audio_seconds=batch.seconds)


def _dtcwt_nmf(bench: Bench) -> Row:
    model, clip = papers.fitted(bench, "dtcwt_nmf_paper"), inputs.single(0.05 if bench.smoke else 1)
    (noisy,) = clip.noisy
    atoms, powers = (tensor.cpu().double().numpy() for tensor in (model.dictionaries, model.powers))
    settings = {name: getattr(model, name) for name in ("iterations", "alpha", "equation", "reading")}
    plain = partial(
        dtcwt_nmf.enhance, noisy.double().numpy(), *atoms.swapaxes(0, 1), powers, hop=model.hop_length
    )
    times = bench.measure({OURS: partial(model, noisy.to(bench.device)), PLAIN: partial(plain, **settings)})
    return times.row("`dtcwt_nmf_paper`", "module", clip.name, audio_seconds=clip.seconds)


def _dtcwt(bench: Bench) -> Row:
    """Both take the whole padded batch in float32."""
    batch = inputs.workloads(bench.smoke)[1]
    signals, transform = (
        inputs.padded(batch.noisy, bench.device),
        torchse.transforms.DTCWT(3).to(bench.device),
    )
    runs = {OURS: partial(transform, signals), PLAIN: partial(dtcwt_nmf.dual_tree, signals.cpu().numpy())}
    return bench.measure(runs).row("`DTCWT`", "module", batch.name, audio_seconds=batch.seconds)


def rows(bench: Bench) -> Iterator[Row]:
    for row in (_swdl, _dtcwt_nmf, _dtcwt):
        yield row(bench)
