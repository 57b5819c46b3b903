"""Clean sound as it comes: from a microphone to an output device, or through a pipe.

  torchse live                      the default microphone to the default output: wear headphones
  torchse live --list
  torchse live --input USB --output 3 --max-attenuation 20
  arecord -t raw -f S16_LE -r 48000 | torchse live --pipe --rate 48000 > clean.raw

Ctrl-C stops it. Each channel is cleaned by itself.
"""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from torchse.apps.process import permanent
from torchse.errors import MAX_CHANNELS, InputError

if TYPE_CHECKING:
    from torchse.enhancers.streams import LiveStream

ENCODINGS = ("s16le", "s24le", "s32le", "f32le")
BUFFER_MS = 60.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="default", metavar="M", help="default, swdl, wiener, logmmse, or a model file")
    add("--max-attenuation", type=float, metavar="DB", help="take away no more than this")
    add("--rate", type=int, metavar="HZ", help="a pipe needs it; a microphone has its own")
    add("--channels", type=int, default=1, metavar="N", help="default: 1")
    add = parser.add_argument_group("devices").add_argument
    add("--list", action="store_true", help="show the devices, and stop")
    add("--input", metavar="D", help="a device's number, or part of its name")
    add("--output", metavar="D", help="likewise")
    add(
        "--buffer",
        type=float,
        metavar="MS",
        help=f"of output kept ready; more stops dropouts (default: {BUFFER_MS:g})",
    )
    add = parser.add_argument_group("a pipe").add_argument
    add("--pipe", action="store_true", help="raw interleaved PCM from standard input to standard output")
    add("--format", choices=ENCODINGS, help=f"of the samples, in FFmpeg's names (default: {ENCODINGS[0]})")


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    start = partial(_stream, arguments.model, arguments.max_attenuation)
    if arguments.pipe:
        from torchse.apps import pipe

        pipe.run(partial(start, arguments.rate), arguments.channels, arguments.format or ENCODINGS[0])
        return 0
    from torchse.apps import sound_card

    if arguments.list:
        sound_card.show_devices()
        return 0
    source = sound_card.find(arguments.input, "input", arguments.channels)
    sink = sound_card.find(arguments.output, "output", arguments.channels)
    stream = start(round(source["default_samplerate"]) if arguments.rate is None else arguments.rate)
    sound_card.run(stream, source, sink, arguments.channels, (arguments.buffer or BUFFER_MS) / 1000)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    for name in ("list", "input", "output", "buffer") if arguments.pipe else ("format",):
        if (value := getattr(arguments, name)) is not None and value is not False:
            raise InputError(f"--{name} {'cannot go with' if arguments.pipe else 'needs'} --pipe")
    if arguments.pipe and arguments.rate is None:
        raise InputError("--pipe needs --rate, since raw samples do not say theirs")
    if not 1 <= arguments.channels <= MAX_CHANNELS:
        raise InputError(f"--channels must be from 1 to {MAX_CHANNELS}, not {arguments.channels}")
    if arguments.buffer is not None and not 1 <= arguments.buffer <= 1000:
        raise InputError(f"--buffer must be from 1 to 1000 ms, not {arguments.buffer:g}")


def _stream(name: str, max_attenuation: float | None, rate: int) -> "LiveStream":
    with permanent():  # or a full collection would take longer than a block
        import torch

        from torchse import presets

        torch.set_num_threads(1)  # one frame is too little to share, and a second thread may be late
        start = partial(presets.load(name).stream, max_attenuation=max_attenuation, sample_rate=rate)
        rehearsal = start()  # the first steps set up FFT plans and kernels
        for _ in range(4):
            rehearsal.feed(torch.zeros(rehearsal.hop_length))
    return start()
