"""`torchse live` on devices: finding them, running a stream between two, and showing its levels."""

import math
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from torchse.apps.terminal import say, tell
from torchse.errors import InputError

try:
    import sounddevice
except ImportError:
    raise InputError("devices need sounddevice, which comes with torchse's `live` extra") from None
except OSError:
    raise InputError(
        "devices need the PortAudio library: on Debian and Ubuntu, install libportaudio2"
    ) from None

if TYPE_CHECKING:
    from torchse.enhancers.streams import LiveStream

Device = dict[str, Any]

METER_SECONDS, METER_WIDTH, METER_DB = 0.1, 20, 60
STALLED_TICKS = 50  # of the meter with no block, after which a device counts as gone
CLOSING_SECONDS = 3


def show_devices() -> None:
    devices = sounddevice.query_devices()
    if not devices:
        raise InputError("there is no sound device")
    for device in devices:
        kinds = [
            f"{device[f'max_{kind}_channels']} {kind}s{' (default)' * (device['index'] == default)}"
            for kind, default in zip(("input", "output"), sounddevice.default.device, strict=True)
            if device[f"max_{kind}_channels"]
        ]
        system = sounddevice.query_hostapis(device["hostapi"])["name"]
        facts = ", ".join([system, *kinds, f"{device['default_samplerate']:g} Hz"])
        tell(f"{device['index']:>3}  {device['name']}: {facts}")


def find(name: str | None, kind: str, channels: int) -> Device:
    """The `input` or `output` device of that number or name, or the default one."""
    try:
        device = sounddevice.query_devices(int(name) if name and name.isdecimal() else name, kind)
    except (ValueError, OverflowError, sounddevice.PortAudioError) as error:
        count = "more than one" if str(error).startswith("Multiple") else "no"
        which = f"{kind} device" if name is None else f"{kind} device '{name}'"
        raise InputError(f"there is {count} {which}: see torchse live --list") from None
    if (most := device[f"max_{kind}_channels"]) < channels:
        raise InputError(f"'{device['name']}' has {most} {kind} channels, not {channels}")
    return device


class Relay(threading.Thread):
    """Reads a hop, cleans it and plays it, until it is stopped or a device fails.

    The devices are two streams: as one, under PulseAudio, PortAudio repeats stale samples with no report.
    """

    def __init__(
        self, stream: "LiveStream", microphone: sounddevice.InputStream, speaker: sounddevice.OutputStream
    ) -> None:
        super().__init__(daemon=True)  # a device that has gone may block it for good
        self.stream, self.microphone, self.speaker = stream, microphone, speaker
        self.blocks = self.dropouts = 0
        self.heard = self.played = 0.0  # the peaks since the meter last looked
        self.stopped = False

    def run(self) -> None:
        with suppress(sounddevice.PortAudioError), self.microphone, self.speaker:
            self._catch_up()
            while not self.stopped:
                heard, overflowed = self.microphone.read(self.stream.hop_length)
                played = np.ascontiguousarray(self.stream.feed(heard.T).numpy().T.clip(-1, 1))
                underflowed = self.speaker.write(played if len(played) else np.zeros_like(heard))
                self.blocks += 1
                self.heard = max(self.heard, abs(heard).max())
                self.played = max(self.played, abs(played).max(initial=0))
                if overflowed or underflowed:
                    self.dropouts += 1
                    self._catch_up()

    def _catch_up(self) -> None:
        """Drop what the microphone has queued, or each dropout would add to the delay for good."""
        self.microphone.abort()
        self.microphone.start()
        # What is queued here is how late a block may be.
        self.speaker.write(np.zeros((self.speaker.write_available, self.speaker.channels), np.float32))

    def meters(self) -> str:
        line = f"in {_meter(self.heard)}  out {_meter(self.played)}  dropouts {self.dropouts}"
        self.heard = self.played = 0.0
        return line


def _meter(peak: float) -> str:
    level = 20 * math.log10(min(max(peak, 10 ** (-METER_DB / 20)), 1))
    return f"[{'#' * round(METER_WIDTH * (1 + level / METER_DB)):<{METER_WIDTH}}] {round(level):3} dB"


def run(stream: "LiveStream", source: Device, sink: Device, channels: int, buffer: float) -> None:
    """Relay until Ctrl-C, with `buffer` seconds of output queued."""
    rate, route = stream.sample_rate, f"'{source['name']}' to '{sink['name']}'"
    try:
        microphone = sounddevice.InputStream(rate, 0, source["index"], channels, "float32", buffer)
        speaker = sounddevice.OutputStream(rate, 0, sink["index"], channels, "float32", buffer)
    except sounddevice.PortAudioError as error:
        raise InputError(f"cannot run {route} at {rate} Hz: {error.args[0]}") from None
    relay = Relay(stream, microphone, speaker)
    relay.start()
    try:
        say(f"cleaning {route} at {rate} Hz; Ctrl-C stops it")
        _watch(relay)
    except KeyboardInterrupt:
        say(_summary(relay))
        return
    finally:
        relay.stopped = True
        relay.join(CLOSING_SECONDS)
    raise InputError(f"the sound from {route} stopped: was a device unplugged? ({_summary(relay)})")


def _watch(relay: Relay) -> None:
    """Draw the meters for as long as blocks come."""
    on_terminal, blocks, stalled = sys.stderr.isatty(), 0, 0
    try:
        while relay.is_alive() and stalled < STALLED_TICKS:
            time.sleep(METER_SECONDS)
            blocks, stalled = relay.blocks, (stalled + 1) * (relay.blocks == blocks)
            if on_terminal:
                print(f"\r{relay.meters()}", end="", file=sys.stderr, flush=True)
    finally:
        if on_terminal:
            print(file=sys.stderr)


def _summary(relay: Relay) -> str:
    seconds = relay.blocks * relay.stream.hop_length / relay.stream.sample_rate
    return f"{relay.dropouts} dropout{'s' * (relay.dropouts != 1)} in {seconds:.0f} s"
