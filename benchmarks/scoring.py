"""Metrics beside the packages that define them, and `torchse evaluate` beside a loop over pesq and pystoi.

python -m benchmarks.scoring [CLEAN NOISY] [--only hearing|ratings|evaluate]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from benchmarks import inputs
from benchmarks.measure import OURS, Bench, Row, python
from torchse import metrics
from torchse.data.clips import read_clip
from torchse.metrics.audiogram import FREQUENCIES, NORMAL
from torchse.tables.names import partners

EARS = {"normal hearing": NORMAL, "sloping loss": (20, 25, 35, 45, 55, 60)}
OPINIONS = ("sig", "bak", "ovrl")
SNRS = (-10, 0, 10, 20)
PAIRS = 206  # a quarter of VoiceBank-DEMAND's test set, of the same mean length
LOOP = """
import pathlib, sys
import pesq, pystoi, soundfile
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    clean, rate = soundfile.read(path)
    noisy, _ = soundfile.read(pathlib.Path(sys.argv[2], path.name))
    print(pesq.pesq(rate, clean, noisy, "wb"), pystoi.stoi(clean, noisy, rate))
"""
Pairs = Sequence[tuple[torch.Tensor, torch.Tensor]]  # estimates and their references, at inputs.RATE


def pyclarity(
    name: str,
    estimate: torch.Tensor,
    reference: torch.Tensor,
    rate: int,
    audiogram: Sequence[float] = NORMAL,
    level: float = 65,
) -> float:
    """pyclarity's "hasqi" or "haspi". It takes an RMS of 1 for `level` dB SPL."""
    from clarity.evaluator.haspi import haspi_v2
    from clarity.evaluator.hasqi import hasqi_v2
    from clarity.utils.audiogram import Audiogram

    rms = reference.square().mean().sqrt()
    clean, heard = ((signal / rms).double().numpy() for signal in (reference, estimate))
    ear = Audiogram(np.array(audiogram, float), np.array(FREQUENCIES))
    np.random.seed(0)
    index = {"hasqi": hasqi_v2, "haspi": haspi_v2}[name]
    return float(index(clean, rate, heard, rate, ear, level1=level)[0])


def _row(bench: Bench, feature: str, scorers: Mapping[str, Callable[..., object]], pairs: Pairs) -> Row:
    """The time that each of `scorers` takes over the pairs, and how far their scores lie apart."""

    def run(scorer: Callable[..., object]) -> Callable[[], np.ndarray]:
        scorer(*pairs[0])  # a first call loads weights, or compiles
        return lambda: np.array([scorer(*pair) for pair in pairs])

    times = bench.measure({name: run(scorer) for name, scorer in scorers.items()}, least_rounds=2)
    apart = np.ptp(np.stack(list(times.results.values())), axis=0).max()
    return times.row(
        feature,
        "function",
        f"{len(pairs)} clips",
        audio_seconds=sum(len(reference) for _, reference in pairs) / inputs.RATE,
        figures={"largest difference": f"{apart:.4f}"} if len(scorers) > 1 else {},
    )


def rating_rows(bench: Bench, pairs: Pairs) -> Iterator[Row]:
    from distillmos import ConvTransformerSQAModel
    from speechmos import dnsmos

    def our_dnsmos(signal: torch.Tensor, _: object) -> list[float]:
        return list(
            map(float, metrics.score(signal, None, inputs.RATE, [f"dnsmos_{x}" for x in OPINIONS]).values())
        )

    def their_dnsmos(signal: torch.Tensor, _: object) -> list[float]:
        scores = dnsmos.run(signal.clamp(-1, 1).numpy(), inputs.RATE)
        return [scores[f"{opinion}_mos"] for opinion in OPINIONS]

    yield _row(bench, "DNSMOS", {OURS: our_dnsmos, "speechmos": their_dnsmos}, pairs)
    with redirect_stdout(None):
        network = ConvTransformerSQAModel().eval().requires_grad_(False)
    scorers = {
        OURS: lambda signal, _: metrics.distill_mos(signal, inputs.RATE).item(),
        "distillmos": lambda signal, _: network(signal[None]).item(),
    }
    yield _row(bench, "`distill_mos`", scorers, pairs)


def _hearing_row(bench: Bench, name: str, ear: str, pairs: Pairs) -> Row:
    def ours(*pair: torch.Tensor) -> float:
        return float(getattr(metrics, name)(*pair, inputs.RATE, audiogram=EARS[ear]))

    def theirs(*pair: torch.Tensor) -> float:
        return pyclarity(name, *pair, inputs.RATE, EARS[ear])

    peer = {"pyclarity": theirs} if find_spec("clarity") and not bench.smoke else {}
    return _row(bench, f"`{name}`, {ear}", {OURS: ours, **peer}, pairs)


def hearing_rows(bench: Bench, pairs: Pairs) -> Iterator[Row]:
    for name in ("hasqi", "haspi"):
        for ear in list(EARS)[: 1 if bench.smoke else None]:
            yield _hearing_row(bench, name, ear, pairs)


def evaluate_row(bench: Bench, clean: Path, noisy: Path) -> Row:
    """Both are whole processes, and the command also writes its table and report."""
    options = "-o", bench.folder / "scores", "--overwrite", "--metrics", "pesq", "stoi"
    runs = {OURS: bench.command("evaluate", clean, noisy, *options)}
    if not bench.smoke:
        runs["a loop over pesq and pystoi"] = python("-c", LOOP, clean, noisy)
    workload = f"{len(list(clean.iterdir()))} pairs"
    return bench.measure(runs, least_rounds=2).row("`torchse evaluate`, PESQ and STOI", "command", workload)


def _example_pairs(seconds: float, snrs: Sequence[float]) -> Pairs:
    clean, noisy = inputs.pair(seconds, start=inputs.RATE // 2)
    noise = (noisy - clean) * clean.norm() / (noisy - clean).norm()
    return [(clean + noise * 10 ** (-snr / 20), clean) for snr in snrs]


def rows(bench: Bench) -> Iterator[Row]:
    yield from hearing_rows(bench, _example_pairs(0.5, [0]) if bench.smoke else _example_pairs(2, SNRS))
    if not bench.smoke:
        yield from rating_rows(bench, _example_pairs(3, SNRS[1:]))
    clips = inputs.clips(1, 1, 1) if bench.smoke else inputs.clips(PAIRS, 1.5, 3.5)
    yield evaluate_row(bench, clips.files(bench.folder, "clean"), clips.files(bench.folder))


def _folder_rows(bench: Bench, clean: Path, noisy: Path, only: str | None) -> Iterator[Row]:
    if only != "evaluate":
        references, systems, _ = partners(clean, {"noisy": noisy})
        paths = [(path, references[name]) for name, path in systems["noisy"].items()]
        pairs = [(read_clip(own, inputs.RATE)[0], read_clip(other, inputs.RATE)[0]) for own, other in paths]
        if only != "ratings":
            yield from hearing_rows(bench, pairs)
        if only != "hearing":
            yield from rating_rows(bench, pairs)
    if only in (None, "evaluate"):
        yield evaluate_row(bench, clean, noisy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", type=Path, nargs="*", help="CLEAN and NOISY, at 16 kHz with the same names"
    )
    parser.add_argument("--only", choices=("hearing", "ratings", "evaluate"), help="one part, on the folders")
    arguments = parser.parse_args()
    if len(arguments.folders) not in (0, 2):
        parser.error("give two folders or none")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(torch.device("cpu"), Path(scratch))
        for row in (
            _folder_rows(bench, *arguments.folders, arguments.only) if arguments.folders else rows(bench)
        ):
            print(row, flush=True)
