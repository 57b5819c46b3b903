"""What the command costs before it has done any work."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.measure import Bench, Row, python

HELP, TORCH, ENHANCE = "`torchse enhance --help`", '`python -c "import torch"`', "`torchse enhance`"
# As the command does, or collecting garbage would make the import alone look slower than the command.
IMPORT = "import gc; gc.disable(); import torch; gc.freeze()"


def rows(bench: Bench) -> Iterator[Row]:
    clip = inputs.workloads(bench.smoke)[0]
    (file,) = clip.files(bench.folder).iterdir()
    runs = {
        HELP: python("-m", "torchse", "enhance", "--help"),
        TORCH: python("-c", "" if bench.smoke else IMPORT),
        ENHANCE: bench.command(
            "enhance", file, "-o", bench.folder / "a.wav", "--overwrite", "--device", "cpu"
        ),
    }
    times = bench.measure(runs)
    for name in runs:
        yield times.row(name, "command", clip.name if name == ENHANCE else "", ours=name, peers=[])
