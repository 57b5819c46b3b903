"""Word error rates of whisper-tiny, before and after a model, at several attenuation limits.

    python -m benchmarks.recognition data/speech/valid data/noise/valid [--model FILE]

The reference is whisper's own transcript of the clean speech.
"""

import argparse
import math
from collections import defaultdict
from functools import partial

import numpy as np
import torch

import torchse
from torchse.data.corpus import Corpus
from torchse.data.mixing import mix, unit_rms
from torchse.metrics.recognition import marked_words, transcribe, word_error_rate
from torchse.report.comparison import interval
from torchse.report.statistics import summarise

RATE, SECONDS = 16000, 29  # whisper hears 30 s at a time
SNRS = (0, 5, 10, 20)


def by_folder(root):
    corpus, folders = Corpus(root, RATE), defaultdict(list)
    for path, signal in zip(corpus.paths, corpus, strict=True):
        folders[path.parent].append(unit_rms(signal))
    return [torch.cat(signals) for signals in folders.values()]


def mixtures(speech, noise, count):
    """Passages by one speaker, at each SNR in turn. The type of noise changes every few seconds."""
    generator, length = torch.Generator().manual_seed(0), SECONDS * RATE
    voices, noises = by_folder(speech), by_folder(noise)
    passages = [voice[start : start + length] for start in range(0, 9 * length, length) for voice in voices]
    passages = [0.03 * passage for passage in passages if len(passage) == length]
    clean, noisy = [passages[index % len(passages)] for index in range(count)], []
    for index, passage in enumerate(clean):
        kinds, snr = torch.randint(len(noises), (4,), generator=generator), SNRS[index % len(SNRS)]
        parts = zip(passage.chunk(4), kinds, strict=True)
        noisy.append(torch.cat([mix(part, noises[kind], snr, RATE, generator)[0] for part, kind in parts]))
    return torch.stack(clean), torch.stack(noisy)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech")
    parser.add_argument("noise")
    parser.add_argument("--model", default="default", help="a preset or a model file")
    parser.add_argument("--recogniser", default="openai/whisper-tiny")
    parser.add_argument("--passages", type=int, default=48, help="a multiple of 4")
    parser.add_argument("--limits", type=float, nargs="+", default=[12, 20, 30, math.inf], metavar="DB")
    arguments = parser.parse_args()

    hear = partial(transcribe, sample_rate=RATE, recogniser=arguments.recogniser, language="en")
    model, before = torchse.load(arguments.model), None
    clean, noisy = mixtures(arguments.speech, arguments.noise, arguments.passages)
    references = hear(clean)
    words = np.array([len(marked_words(text)) for text in references])
    print(f"{words.sum()} words. Errors in %, at {SNRS} dB; over all; the change, with its 95% interval")
    for limit in [0, *arguments.limits]:
        heard = hear(
            torchse.enhance(one, RATE, model=model, max_attenuation=limit) if limit else one for one in noisy
        )
        errors = words * np.array(list(map(word_error_rate, heard, references)))
        before = errors if before is None else before
        by_snr = 100 * errors.reshape(-1, len(SNRS)).sum(0) / words.reshape(-1, len(SNRS)).sum(0)
        change = interval(summarise(100 * (errors - before) / words.mean()), "+.1f")
        name = f"limit {limit:g} dB" if limit else "noisy"
        print(f"{name}: {by_snr.round(1)}; {100 * errors.sum() / words.sum():.1f}; {change}", flush=True)


if __name__ == "__main__":
    main()
