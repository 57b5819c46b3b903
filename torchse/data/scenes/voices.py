"""Read speech made into the voices that corpora lack, by the WORLD vocoder (Morise et al., 2016)."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from torchse.data.scenes.levels import gain, unit
from torchse.imports import import_needing_pkg_resources

FRAME_RATE = 100
SECONDS = 4  # the most that a made-up song or laugh lasts


class Voice(NamedTuple):
    pitch: np.ndarray  # (frames,) in Hz, and 0 where there is none
    envelope: np.ndarray  # (frames, bins) of power
    hertz: np.ndarray  # (bins,)
    breath: float = 0.01  # the share of the amplitude at 1 kHz that is noise


def revoiced(speech: np.ndarray, sample_rate: int, random: Generator, style: str | None = None) -> np.ndarray:
    """`speech` in one of `STYLES`, or a random one, at an RMS of 1. Songs and laughs differ in length."""
    world, period = import_needing_pkg_resources("pyworld"), 1000 / FRAME_RATE
    if sample_rate < 8000 or len(speech) < sample_rate // 10:  # WORLD's buffers assume more
        return unit(speech)
    samples = 0.1 * unit(speech).astype(np.float64)
    pitch, times = world.dio(samples, sample_rate, frame_period=period, speed=min(sample_rate // 4000, 12))
    if not pitch.any():
        return unit(speech)
    envelope = world.cheaptrick(samples, pitch, times, sample_rate)
    voice = Voice(pitch, envelope, np.linspace(0, sample_rate / 2, envelope.shape[1]))
    style = style or random.choice(list(STYLES), p=SHARES)
    pitch, envelope, hertz, breath = STYLES[style](voice, random)
    noisiness = np.where(pitch[:, None] > 0, (breath * (0.3 + hertz / 1400) ** 1.7).clip(max=0.99), 1.0)
    parts = (np.ascontiguousarray(part, np.float64) for part in (pitch, envelope + 1e-16, noisiness))
    made = world.synthesize(*parts, sample_rate, period).astype(np.float32)
    return unit(_audience(made, random) if style == "laughing" and random.random() < 0.25 else made)


def raised(voice: Voice, random: Generator) -> Voice:
    """A shout or a child: a median pitch of 260 to 750 Hz, higher formants and a flatter tilt."""
    voiced = voice.pitch > 0
    contour = np.where(voiced, voice.pitch / np.median(voice.pitch[voiced]), 1) ** random.uniform(0.5, 1.3)
    pitch = (contour * _between(260, 750, random)).clip(100, 1100) * voiced
    envelope = _coloured(voice, random.uniform(1, 1.35), random.uniform(-1, 5), random)
    return Voice(pitch, envelope, voice.hertz, _between(0.003, 0.1, random))


def whispered(voice: Voice, random: Generator) -> Voice:
    """No pitch, little under the first formant, and vowels hardly louder than consonants."""
    envelope = _coloured(voice, random.uniform(1, 1.15), random.uniform(0, 4), random)
    envelope = envelope / (1 + (random.uniform(200, 900) / voice.hertz.clip(1)) ** 4)
    loudness = envelope.sum(1, keepdims=True)
    envelope /= np.maximum(loudness / np.median(loudness), 1) ** random.uniform(0, 0.6)
    return Voice(0 * voice.pitch, envelope, voice.hertz)


def sung(voice: Voice, random: Generator) -> Voice:
    """Vowels drawn out, up to the whole length, on notes that mostly have vibrato."""
    frames = SECONDS * FRAME_RATE
    if random.random() < 0.4:
        index = np.full(int(frames * random.uniform(0.4, 1)), _vowel(voice, random))
    else:
        index = np.repeat(np.arange(len(voice.pitch)), np.where(voice.pitch > 0, random.integers(3, 14), 1))
        index = index[random.integers(max(len(index) - frames, 1)) :][:frames]
    notes = random.integers(-4, 5, frames)[np.cumsum(random.random(len(index)) < random.uniform(0, 0.025))]
    time = np.arange(len(index)) / FRAME_RATE
    vibrato = random.uniform(-0.1, 1) * np.sin(2 * np.pi * random.uniform(4.5, 7) * time)
    drift = np.cumsum(random.normal(0, 0.02, len(index))) + random.normal(0, 0.04, len(index))
    pitch = _between(110, 700, random) * 2 ** ((notes + vibrato + drift) / 12) * (voice.pitch[index] > 0)
    swell = np.minimum(np.minimum(time, time[::-1]) / 0.06, 1) * gain(
        random.uniform(-3, 3) * (time + vibrato)
    )
    envelope = _coloured(voice, random.uniform(0.95, 1.25), random.uniform(-2, 3), random)[index]
    return Voice(pitch, envelope * swell[:, None] ** 2, voice.hertz, _between(0.002, 0.05, random))


def laughing(voice: Voice, random: Generator) -> Voice:
    """Bouts of short, breathy calls, four to eight a second, which sink in pitch and level."""
    envelopes = _coloured(voice, random.uniform(1, 1.4), random.uniform(0, 5), random)
    register, pitches, frames = _between(170, 800, random), list[float](), list[np.ndarray]()
    while len(frames) < SECONDS * FRAME_RATE:
        vowel, pace, height = (
            _vowel(voice, random),
            random.uniform(12, 26),
            register * _between(0.8, 1.3, random),
        )
        for call in range(random.integers(2, 10)):
            place = np.linspace(0, 1, int(pace * _between(0.8, 1.3 if random.random() < 0.85 else 3, random)))
            width = random.uniform(0.12, 0.35)
            arch = np.exp(-(((place - 0.45) / width) ** 2))
            height *= _between(0.85, 1.12, random)
            pitch = height * (0.7 + 0.3 * arch) * np.exp(random.normal(0, 0.025, len(place)))
            pitches += list(pitch * (arch > random.uniform(0.1, 0.6)) * (random.random() < 0.85))
            level = (arch + _between(0.004, 0.3, random)) * gain(random.normal(-0.8 * call, 3))
            near = np.clip(vowel + random.integers(-1, 2), 0, len(envelopes) - 1)
            frames += list(level[:, None] ** 2 * envelopes[near] / envelopes[near].sum())
        gap = np.hanning(random.integers(10, 50)) * gain(random.uniform(-40, -10))  # a breath in
        pitches += [0.0] * len(gap)
        frames += list(gap[:, None] ** 2 * envelopes[vowel] / envelopes[vowel].sum())
    envelope = np.array(frames) / (1 + (random.uniform(100, 600) / voice.hertz.clip(1)) ** 4)
    return Voice(np.array(pitches).clip(max=1400), envelope, voice.hertz, _between(0.005, 0.5, random))


STYLES = {"raised": raised, "whispered": whispered, "sung": sung, "laughing": laughing}
SHARES = (0.33, 0.19, 0.24, 0.24)


def _audience(laugh: np.ndarray, random: Generator) -> np.ndarray:
    """Many at once, at other pitches and moments, who burst out and die down."""
    time = np.arange(len(laugh))
    places = (
        time * _between(0.75, 1.2, random) + random.integers(len(laugh))
        for _ in range(random.integers(3, 20))
    )
    voices = sum(np.interp(place % len(laugh), time, laugh) for place in places)
    return (voices * gain(-random.uniform(5, 35) * (time / len(laugh)) ** 2)).astype(np.float32)


def _between(low: float, high: float, random: Generator) -> float:
    """Uniform on a log scale."""
    return low * (high / low) ** random.random()


def _vowel(voice: Voice, random: Generator) -> int:
    """A voiced frame, the louder above 400 Hz the likelier."""
    weights = voice.envelope[:, voice.hertz > 400].sum(1) * (voice.pitch > 0)
    return int(random.choice(len(weights), p=weights / weights.sum()))


def _coloured(voice: Voice, formants: float, tilt: float, random: Generator) -> np.ndarray:
    """The envelope with its formants moved up by a factor, and tilted by dB an octave up to about 3 kHz."""
    source = (np.arange(len(voice.hertz)) / formants).round().astype(int).clip(max=len(voice.hertz) - 1)
    octaves = np.log2(voice.hertz.clip(200, random.uniform(2000, 4000)) / 1000)
    return voice.envelope[:, source] * gain(tilt * octaves) ** 2
