"""Run the CUDA tests and benchmarks in parts, the most telling first. Nothing here needs a network.

python -m benchmarks.gpu OUT                    every part; logs, tables and summary.txt go to the folder OUT
python -m benchmarks.gpu OUT inference kernels  these parts
python -m benchmarks.gpu OUT --rehearse         on the CPU, with small inputs, to see that it all runs
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
LIMIT_SECONDS = 290  # for each part

# Each part is the words of a `pytest`, or of a `python -m benchmarks`.
PARTS = {
    "inference": "pytest tests/cuda/test_models.py tests/cuda/test_solvers.py",
    "kernels": "pytest tests/solvers/test_kernels.py tests/estimators/test_kernels.py",
    "kernel-speed": "benchmarks kernels",
    "command": "pytest tests/cuda/test_recordings.py",
    "training": "pytest tests/cuda/test_training.py",
    "speed": "benchmarks enhancers transforms",
    "file-speed": "benchmarks scale",
    "solver-speed": "benchmarks solvers",
}


def _command(part: str, output: Path, rehearse: bool) -> list[str]:
    program, *words = PARTS[part].split()
    if program == "pytest":
        report = ["-v", "-rs", "-p", "no:cacheprovider", f"--junitxml={output / part}.xml"]
        words += [*report, *(["-k", "cpu"] if rehearse else ["-m", "cuda"])]
    else:
        words += [f"--results={output}", *(["--smoke"] if rehearse else ["--device=cuda"])]
    return [sys.executable, "-u", "-m", program, *words]


def run(part: str, output: Path, rehearse: bool) -> str:
    """Whether the part `passed`, `failed` or `ran out of time`. Its log is written as it goes."""
    rehearsal = {"TORCHSE_REHEARSAL": "1", "TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
    options = {"cwd": ROOT, "env": os.environ | (rehearsal if rehearse else {}), "start_new_session": True}
    with (output / f"{part}.log").open("w") as log:
        process = subprocess.Popen(_command(part, output, rehearse), stdout=log, stderr=log, **options)
        try:
            return "failed" if process.wait(LIMIT_SECONDS) else "passed"
        except subprocess.TimeoutExpired:
            return "ran out of time"
        finally:
            if process.poll() is None:  # its own children hold the GPU too
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.gpu", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path, metavar="OUT")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rehearse", action="store_true", help="on the CPU")
    arguments = parser.parse_intermixed_args(words)
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}': the parts are {', '.join(PARTS)}")
    if not arguments.rehearse:
        import torch

        if not torch.cuda.is_available():  # every test would be skipped, and pass
            parser.error("there is no CUDA device: --rehearse runs on the CPU")
    output, outcomes = arguments.output.resolve(), []
    output.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts or PARTS:
        start = time.perf_counter()
        outcomes.append(run(part, output, arguments.rehearse))
        title = f"{part} (rehearsal)" if arguments.rehearse else part
        line = f"{title}: {outcomes[-1]}, {time.perf_counter() - start:.0f} s"
        print(line, flush=True)
        with (output / "summary.txt").open("a") as summary:
            print(line, file=summary)
    return int(set(outcomes) != {"passed"})


if __name__ == "__main__":
    raise SystemExit(main())
