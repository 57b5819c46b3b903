"""Video in, video out, as the `ffmpeg` program plays them."""

from pathlib import Path
from random import Random

import numpy as np
import pytest
import soundfile

from tests.apps.enhancing import enhance, files, inside  # noqa: F401
from tests.audio.films import RATE, ffmpeg, hums, lag, needs_ffmpeg, picture, played, probe, rumble, tones_of
from tests.audio.making import decibels, hiss

pytestmark = [needs_ffmpeg, pytest.mark.usefixtures("inside")]

UNTOUCHED = ("--max-attenuation", "0")
CODECS = {
    "mp4": ["aac", "ac3", "alac"],
    "mov": ["aac", "pcm_s24le"],
    "mkv": ["aac", "libopus", "libvorbis", "flac", "ac3"],
    "webm": ["libopus", "libvorbis"],
    "mts": ["ac3", "aac"],
    "avi": ["libmp3lame", "pcm_s16le"],
}


def film(name):
    """A phone's upright picture, two sound tracks of noise, subtitles, chapters and tags."""
    soundfile.write("hiss.wav", hiss(2 * RATE, level=0.1), RATE)
    Path("a.srt").write_text("1\n00:00:00,500 --> 00:00:01,500\nHello\n")
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=One\n"
    Path("chapters.txt").write_text(f";FFMETADATA1\ntitle=T\n{chapter}")
    ffmpeg(f"{picture()} -c:v libx264 picture.mp4")
    extra = "-c:s mov_text -metadata:s:v rotate=90 -movflags use_metadata_tags -timecode 01:00:00:00"
    if name.endswith(".mkv"):
        extra = "-c:s srt -attach a.srt -metadata:s:t mimetype=text/plain"
    ffmpeg(
        "-i picture.mp4 -i hiss.wav -i a.srt -i chapters.txt -map 0 -map 1 -map 1 -map 2"
        " -map_metadata 3 -c:v copy -c:a aac -metadata:s:a:1 language=fra"
        " -metadata creation_time=2020-01-01T00:00:00Z"
        f" -metadata com.apple.quicktime.make=Apple {extra} {name}"
    )


def level(name, track):
    return decibels(played(name, track)[:, RATE : 2 * RATE], 0.1)


def packets(name, streams):
    """The times and checksums of streams' packets."""
    listed = ffmpeg(f"-copyts -i {name} -map 0:{streams} -c copy -f framemd5 -")
    return [line for line in listed.splitlines() if not line.startswith(b"#")]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("container", CODECS)
def test_the_output_is_in_step_with_what_ffmpeg_plays(container, seed):
    random = Random(f"{container} {seed}")
    codec = random.choice(CODECS[container])
    channels = random.choice([1, 2] if codec == "libmp3lame" else [1, 2, 6])
    rate = 48000 if codec == "libopus" else random.choice([44100, 48000])
    late, gap = random.choice([0, random.uniform(0.05, 0.4)]), random.choice([0, random.uniform(0.1, 0.3)])
    output = random.choice(["mkv", "wav"]) if seed else container
    sound = rumble(channels, 1.6)
    ffmpeg(
        f"{picture()} -i rumble.wav -af aresample={rate},asetpts=PTS+({late}+{gap}*gte(T\\,0.8))/TB"
        f" -c:a {codec} -c:v {'libvpx' if container == 'webm' else 'mpeg4'} in.{container}"
    )
    assert enhance(f"in.{container}", "-o", f"out.{output}", *UNTOUCHED) == 0
    before, after = played(f"in.{container}"), played(f"out.{output}")
    early = 0
    if output == "wav":  # it starts with the picture, or with sound that comes before that
        words = f"-select_streams a -show_entries frame=pts_time -of csv=p=0 in.{container}"
        heard = float(ffmpeg(words, "ffprobe").split()[0].split(b",")[0])
        early = max(float(probe(f"in.{container}")["streams"][0]["start_time"]) - heard, 0)
    for channel in {0, min(2, channels - 1), channels - 1}:
        for at in (0.2, 1.2):
            wanted = lag(before[channel], sound[channel], at) + early
            assert lag(after[channel], sound[channel], at) == pytest.approx(wanted, abs=0.002)


@pytest.mark.parametrize("name", ["a.mov", "a.mp4", "a.mkv"])
def test_in_place_every_track_is_cleaned_and_all_else_is_untouched(name, capsys):
    film(name)

    def kept():
        found = probe(name)
        streams = [
            (each["codec_type"], each.get("codec_name"), each.get("side_data_list"), each["disposition"])
            for each in found["streams"]
        ]
        tags = {key.lower(): text for key, text in found["format"]["tags"].items()}
        language = found["streams"][2]["tags"]["language"]
        chapters = [(each["start_time"], each["tags"]) for each in found["chapters"]]
        return (
            sorted(streams, key=str),
            chapters,
            language,
            tags["com.apple.quicktime.make"],
            packets(name, "v"),
        )

    before = kept()
    assert enhance(name, "-o", name, "--overwrite") == 0
    assert kept() == before
    assert b"Hello" in ffmpeg(f"-i {name} -f srt -")
    assert max(level(name, 0), level(name, 1)) < -8
    assert not capsys.readouterr().err


def test_tracks_are_picked_or_spread_over_files_and_what_is_left_out_is_said(capsys):
    Path("in").mkdir()
    film("in/a.mkv")
    assert enhance("in/a.mkv", "-o", "b.mkv", "--track", "2") == 0
    assert packets("b.mkv", "a:0") == packets("in/a.mkv", "a:0")
    assert level("b.mkv", 1) < -8

    assert enhance("in", "-o", "out") == 0
    assert set(files("out")) == {"a.flac", "a.track2.flac"}
    assert enhance("in/a.mkv", "-o", "b.wav") == enhance("in/a.mkv", "-o", "b.mp4") == 0
    assert enhance("in/a.mkv", "-o", "b.webm") == 2
    said = capsys.readouterr().err
    assert "only the first of its 2 sound tracks" in said
    assert "subtitle stream (srt) cannot be copied" in said
    assert "cannot hold the input's h264 picture" in said

    Path("in/a.mkv").rename("misnamed.wav")
    assert enhance("misnamed.wav", "-o", "misnamed.wav", "--overwrite") == 2
    assert "would lose a picture, a sound track" in capsys.readouterr().err


def test_a_folder_of_any_formats_is_cleaned_and_can_keep_them():
    sound, names = rumble(1, 1)[0], ["a.ac3", "b.wv", "c.aac", "d.m4a", "e.avi", "f.mts", "g.oga"]
    Path("in").mkdir()
    ffmpeg("-i rumble.wav " + " ".join(f"in/{name}" for name in names))
    assert enhance("in", "-o", "flac") == enhance("in", "-o", "same", "--format", "same", *UNTOUCHED) == 0
    assert (len(files("flac")), set(files("same"))) == (len(names), set(names))
    for name in ("a.ac3", "c.aac", "g.oga"):
        assert lag(played(f"same/{name}")[0], sound, 0.5) == lag(played(f"in/{name}")[0], sound, 0.5)


@pytest.mark.parametrize(
    ("layout", "channels", "source", "targets"),
    [
        ("5.1", 6, "a.ogg", "wav flac aiff"),
        ("5.1(side)", 6, "a.wav", "ogg opus mka m4a webm"),
        ("3.1", 4, "a.mka", "wav flac"),
    ],
)
def test_each_channel_stays_in_its_place(layout, channels, source, targets):
    tones = hums(f"-c:a flac {source}" if source == "a.mka" else source, layout, channels)
    for target in targets.split():
        assert enhance(source, "-o", f"b.{target}", *UNTOUCHED) == 0
        heard = np.frombuffer(ffmpeg(f"-i b.{target} -f f32le -"), np.float32).reshape(-1, channels).T
        assert tones_of(heard) == tones, target
        assert probe(f"b.{target}")["streams"][0]["channel_layout"].startswith(layout[:3]), target


@pytest.mark.parametrize(
    "words",
    [
        "-map 0 -map 1 -c:v copy -disposition:v attached_pic a.m4a",
        "-map 0 -attach cover.png -metadata:s:t mimetype=image/png a.mka",
    ],
)
def test_a_cover_is_kept(words):
    rumble(1, 0.5)
    ffmpeg(f"{picture()} -frames:v 1 cover.png")
    ffmpeg(f"-i rumble.wav -i cover.png {words}")
    name = words.split()[-1]
    assert enhance(name, "-o", name, "--overwrite") == 0
    assert Path(name).read_bytes().count(Path("cover.png").read_bytes()) == 1
