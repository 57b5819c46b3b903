"""Every sample is read, at its time and for its loudspeaker."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.audio.films import RATE, ffmpeg, hums, lag, needs_ffmpeg, picture, rumble, tones_of
from torchse import InputError, audio
from torchse.audio.timing import jumps

pytestmark = needs_ffmpeg


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    samples, rate = audio.read(name)
    return audio.resample(samples, rate, RATE).numpy()


@pytest.mark.parametrize("words", ["a.ogg", "a.opus", "-c:a flac a.oga", "a.spx", "a.flac", "a.wav"])
def test_joined_files_give_the_whole_sound(words, caplog):
    rumble(2, 1.3)
    ffmpeg(f"-i rumble.wav {words}")
    one = Path(words.split()[-1])
    Path("joined").write_bytes(one.read_bytes() * 3)
    np.testing.assert_allclose(audio.read("joined")[0], audio.read(one)[0].tile(3), atol=1e-6)
    assert not caplog.messages


def test_joined_mp4s_are_refused():
    rumble(1, 1)
    ffmpeg("-i rumble.wav a.m4a")
    Path("b.m4a").write_bytes(Path("a.m4a").read_bytes() * 2)
    with pytest.raises(ValueError, match=r"b\.m4a: is several MP4 files"):
        audio.read("b.m4a")


def test_joined_mp3s_are_no_damage_even_with_a_cover_between_them(caplog):
    sound = rumble(1, 1)
    ffmpeg("-f lavfi -i nullsrc=s=128x128,geq=random(1)*255:128:128 -frames:v 1 cover.png")
    ffmpeg("-i rumble.wav -i cover.png -map 0 -map 1 -c:v copy -write_id3v1 1 -metadata title=T a.mp3")
    Path("b.mp3").write_bytes(Path("a.mp3").read_bytes() * 2)
    (joined,) = read("b.mp3")
    assert lag(joined[:RATE], sound[0], 0.5) == 0
    assert 0 <= lag(joined[RATE:], sound[0], 0.5) < 0.1
    assert not caplog.messages


def test_a_link_at_another_rate_is_converted_and_a_loss_is_named(caplog):
    sound = rumble(2, 1)
    ffmpeg("-i rumble.wav -ar 16000 -ac 1 low.ogg -ar 48000 high.opus")
    Path("a.ogg").write_bytes(Path("low.ogg").read_bytes() + Path("high.opus").read_bytes())
    (joined,) = read("a.ogg")
    assert len(joined) == 2 * RATE
    assert lag(joined[RATE:], sound.mean(0), 0.5) == 0
    assert "brought down" in caplog.text


@pytest.mark.parametrize("frames", [300, 9000, 28800])
def test_vorbis_of_one_page_keeps_its_length(frames):
    soundfile.write("a.ogg", rumble(1, 1)[0, :frames], RATE)
    np.testing.assert_allclose(read("a.ogg")[0], soundfile.read("a.ogg")[0], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "share"), [("a.ogg", 0.5), ("a.opus", 0.5), ("a.opus", 0.02), ("a.mp3", 0.5), ("a.mka", 0.3)]
)
def test_sound_after_damage_stays_at_its_time_and_the_damage_is_named(name, share, caplog):
    sound = rumble(1, 6)
    ffmpeg(f"-i rumble.wav -cluster_time_limit 500 {name}" if name == "a.mka" else f"-i rumble.wav {name}")
    data = bytearray(Path(name).read_bytes())
    data[int(len(data) * share) : int(len(data) * share) + 4096] = bytes(4096)
    Path(name).write_bytes(data)
    assert abs(lag(read(name)[0], sound[0], 5.5)) < (0.025 if name == "a.mp3" else 0.002)
    (message,) = caplog.messages
    assert message.startswith(f"{name}: ")
    assert "damaged" in message or "gap" in message


@pytest.mark.parametrize(
    "words", ["-c:a alac a.mp4", "-c:a flac a.mkv", "-c:a libvorbis -deadline realtime a.webm"]
)
def test_a_late_start_and_a_gap_become_silence(words, caplog):
    sound = rumble(1, 1.5)
    ffmpeg(f"{picture()} -i rumble.wav -af asetpts=PTS+(0.3+0.25*gte(T\\,0.7))/TB {words}")
    (heard,) = read(words.split()[-1])
    assert lag(heard, sound[0], 0.2) == pytest.approx(0.3, abs=0.004)
    assert lag(heard, sound[0], 1.1) == pytest.approx(0.55, abs=0.004)
    assert not heard[: int(0.29 * RATE)].any()
    assert "silence stands in a gap" in caplog.text


@pytest.mark.parametrize("name", ["a.ogg", "a.opus", "a.flac", "a.aiff", "a.caf", "a.mka", "a.m4a", "a.ac3"])
def test_channels_are_read_in_wavs_order(name):
    tones = hums()
    ffmpeg(f"-i hums.wav {name}")
    assert tones_of(read(name)) == tones


@pytest.mark.parametrize(
    "words", ["a.wv", "a.tta", "-c:a libmp3lame a.wav", "-c:a alac a.caf", "a.avi", "a.mts"]
)
def test_what_ffmpeg_decodes_is_read(words):
    sound = rumble(1, 0.5)
    ffmpeg(f"-i rumble.wav {words}")
    assert 0 <= lag(read(words.split()[-1])[0], sound[0], 0.1) < 0.03


def test_a_playlist_opens_no_other_file():
    rumble(1, 0.5)
    Path("a.wav").write_text("ffconcat version 1.0\nfile rumble.wav\n")
    with pytest.raises(InputError, match="not audio"):
        audio.read("a.wav")


def test_jitter_is_ignored_and_only_a_picture_shortens_the_sound():
    def made(offsets, picture):
        return [round(jump, 3) for _, jump in jumps(enumerate(offsets), 0, picture) if jump]

    assert made([0, 0.01, -0.01] * 9, True) == []
    assert made([0] * 9 + [-0.1] * 9, True) == [-0.1]
    assert made([0] * 9 + [-0.1] * 9, False) == made([0] * 9 + [-60] * 9, True) == []
    with pytest.raises(InputError, match="jump by 24 hours"):
        made([0] * 9 + [86400] * 9, True)
