"""Mix each speech file with each noise at each SNR.

Writes OUT/clean and OUT/noisy with matching names, and OUT/manifest.csv. The SNR is the speech's active level
(ITU-T P.56) over the noise's power. A pair that would clip is turned down together.

  torchse mix speech/ noise/ -o test --snr -5 0 5
  torchse mix speech/ white speech_shaped babble cafe.wav -o test --snr 0
"""

import argparse
import os
from contextlib import suppress
from pathlib import Path

from torchse.apps.progress import progress
from torchse.apps.terminal import require_new, say, tell
from torchse.errors import InputError

LARGEST_SNR = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, metavar="SPEECH", help="a file or folder of clean speech")
    parser.add_argument(
        "noise",
        nargs="+",
        metavar="NOISE",
        help="a file, a folder to draw from, white, speech_shaped or babble",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder to write")
    parser.add_argument(
        "--snr", type=float, nargs="+", required=True, metavar="DB", help="one SNR or several"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the noise files and cuts (default 0)")
    parser.add_argument(
        "--sample-rate", type=int, metavar="HZ", help="resample (default: each speech file's)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier mixtures of the same names")


def run(arguments: argparse.Namespace) -> int:
    from torchse.audio.header import HIGHEST_RATE, LOWEST_RATE
    from torchse.data.mixtures import Mixer
    from torchse.tables import manifest
    from torchse.tables.delimited import write_table

    rate = arguments.sample_rate
    if not all(abs(snr) <= LARGEST_SNR for snr in arguments.snr):
        raise InputError(f"--snr must lie between -{LARGEST_SNR} and {LARGEST_SNR} dB")
    if rate is not None and not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(f"--sample-rate must lie between {LOWEST_RATE} and {HIGHEST_RATE} Hz, not {rate}")
    mixer = Mixer(
        arguments.speech,
        arguments.noise,
        arguments.snr,
        arguments.output,
        seed=arguments.seed,
        sample_rate=rate,
        warn=say,
    )
    table = arguments.output / manifest.NAME
    for path in (*mixer.folders, table):
        require_new(path, arguments.overwrite)
    earlier = manifest.earlier_entries(table)

    made = [folder for folder in (arguments.output, *mixer.folders) if not folder.exists()]
    entries: list[manifest.Entry] = []
    skipped = 0
    try:
        with progress("Mixing", len(mixer.speech)) as update:
            for done, name in enumerate(mixer.speech):
                update(done)
                try:
                    speech = mixer.read(name)
                except (InputError, OSError) as error:
                    say(str(error))
                    skipped += 1
                    continue
                for entry in mixer.write(name, speech):
                    entries.append(entry)  # one by one, so that an interrupted run lists what it wrote
    finally:
        if entries:
            rows = {entry.file: entry for entry in (*earlier, *entries)}
            write_table(table, manifest.Entry._fields, rows.values())
        for folder in made:  # a stopped run leaves no empty folder, which the next would refuse
            for inside, _, _ in os.walk(folder, topdown=False):
                with suppress(OSError):
                    Path(inside).rmdir()
    if not entries:
        raise InputError(f"{arguments.speech}: holds no speech that can be used")
    tell(f"Wrote {len(entries)} pairs to {arguments.output}")
    return 1 if skipped else 0
