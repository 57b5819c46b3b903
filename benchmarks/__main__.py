"""Time torchse beside its peers, and write the tables and the plot of docs/performance.md.

python -m benchmarks                   all parts, on the CPU
python -m benchmarks peers solvers     these parts again; the others keep their saved results
python -m benchmarks --device cuda
python -m benchmarks --smoke           tiny inputs, to see that it all runs; the docs are left alone
"""

import argparse
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from torchse.apps.process import device
from torchse.errors import InputError, unknown

ROOT = Path(__file__).parents[1]
ANYWHERE = ("enhancers", "scale", "training", "solvers", "transforms", "papers", "references")
CPU_ONLY = ("peers", "streaming", "startup", "convergence", "metrics", "scoring")
PARTS = {"cpu": (*CPU_ONLY, *ANYWHERE), "cuda": ("kernels", *ANYWHERE)}


def _arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS['cpu'])}; on CUDA, kernels")
    add("--device", default="cpu", metavar="D", help="cpu (the default), cuda or cuda:N")
    add("--speech", type=Path, metavar="FOLDER", help="recordings for the solvers (default: the example)")
    add("--smoke", action="store_true", help="tiny inputs and one round")
    add("--results", type=Path, metavar="FOLDER", help="where results are kept (default: benchmarks/results)")
    add("--page", type=Path, metavar="FILE", help="the page to fill (default: docs/performance.md)")
    add("--no-run", action="store_true", help="only fill the page, from the saved results")
    arguments = parser.parse_args(words)
    try:
        arguments.device = device(arguments.device)
        for part in arguments.parts:
            if part not in PARTS[arguments.device.type] and not (arguments.smoke and part == "kernels"):
                raise unknown(f"part for {arguments.device.type}", part, PARTS[arguments.device.type])
    except InputError as error:
        parser.error(str(error))
    return arguments


def main(words: Sequence[str] | None = None) -> int:
    arguments = _arguments(words)
    from benchmarks import report
    from benchmarks.measure import Bench, run_part

    kind, failed = arguments.device.type, []
    parts = list(dict.fromkeys(arguments.parts or PARTS[kind]))
    with tempfile.TemporaryDirectory(prefix="torchse-") as scratch:
        bench = Bench(arguments.device, Path(scratch), arguments.smoke, arguments.speech)
        results = (
            arguments.results or (bench.folder if bench.smoke else ROOT / "benchmarks") / "results"
        ) / kind
        for part in [] if arguments.no_run else parts:
            start = time.perf_counter()
            try:
                about, rows = run_part(part, bench)
            except Exception:  # a run takes minutes, so the other parts go on
                traceback.print_exc()
                failed.append(part)
                continue
            report.save(results, part, bench.device, about, rows)
            print(f"{part}, in {time.perf_counter() - start:.0f} s\n\n{report.table(rows)}\n", flush=True)
        if arguments.page or not (bench.smoke or arguments.results or kind != "cpu"):
            report.publish(results, arguments.page or ROOT / "docs" / "performance.md")
    if failed:
        print(f"These parts failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
