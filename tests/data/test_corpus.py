import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from torchse import audio
from torchse.data.corpus import Corpus
from torchse.errors import InputError


def chirp(seconds, rate):
    time = np.arange(int(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 * time + 100 * time**2))).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg"])
def test_a_stretch_is_that_slice_of_the_whole_file(tmp_path, name, rate):
    soundfile.write(tmp_path / name, np.stack([chirp(1.3, rate), 0.5 * chirp(1.3, rate)], 1), rate)
    corpus = Corpus(tmp_path, 16000)
    whole = corpus[0].numpy()
    assert abs(corpus.lengths[0] - len(whole)) <= (4000 if name == "a.mp3" else 0)
    for start, length in [(0, 100), (777, 5000), (len(whole) - 50, 400), (0, len(whole))]:
        stretch = corpus.read(0, start, length)
        assert stretch.dtype == np.float32
        np.testing.assert_allclose(stretch, whole[start : start + length], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.opus", "libopus"), ("a.ogg", None), ("a.opus", None)],
)
def test_far_into_a_lossy_file_the_stretch_is_in_its_place(tmp_path, name, codec):
    if codec:
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(codec, 48000, layout="mono")
            frame = av.AudioFrame.from_ndarray(chirp(6, 48000)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    else:
        audio.write(tmp_path / name, chirp(6, 16000), 16000)
    corpus = Corpus(tmp_path, 16000)
    for start in (50001, 70003):
        np.testing.assert_allclose(corpus.read(0, start, 4000), corpus[0][start : start + 4000], atol=0.02)


def test_far_into_a_video_whose_sound_starts_late_the_stretch_is_in_its_place(tmp_path):
    with av.open(tmp_path / "a.mov", "w") as container:
        picture, sound = (
            container.add_stream("mjpeg", 1, width=16, height=16, pix_fmt="yuvj420p"),
            container.add_stream("alac", 16000, layout="mono"),
        )
        for _ in range(7):
            container.mux(picture.encode(av.VideoFrame(16, 16, "yuvj420p")))
        frame = av.AudioFrame.from_ndarray(chirp(6, 16000)[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 8000
        container.mux([*sound.encode(frame), *sound.encode()])
    np.testing.assert_allclose(
        Corpus(tmp_path, 16000).read(0, 68000, 999), chirp(6, 16000)[60000:60999], atol=1e-3
    )


def test_three_hours_at_48_khz_are_cut_in_flat_memory(tmp_path):
    frames = 3 * 3600 * 48000
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 48000, 1, "PCM_16") as sound:
        sound.seek(frames - 48000)  # the file is sparse
        sound.write(chirp(1, 48000))
    tracemalloc.start()
    corpus = Corpus(tmp_path, 16000)
    stretch = corpus.read(0, corpus.lengths[0] - 16000, 8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert corpus.lengths[0] == frames // 3 and peak < 20e6
    np.testing.assert_allclose(stretch[100:], chirp(0.5, 16000)[100:], atol=1e-3)


def test_empty_and_unreadable_files_are_named_together(tmp_path):
    soundfile.write(tmp_path / "good.wav", chirp(0.1, 8000), 8000)
    soundfile.write(tmp_path / "hollow.wav", np.zeros(0), 8000)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.flac").write_text("not a sound")
    corpus = Corpus(tmp_path, 8000)
    with pytest.raises(InputError, match=r"empty\.wav: .*hollow\.wav: .*text\.flac: "):
        corpus.check()
    assert corpus[1:2].check().select([0, 0]).lengths.tolist() == [800, 800]


def test_a_file_with_nan_is_named(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.full(100, np.nan), 8000, "FLOAT")
    with pytest.raises(InputError, match=r"a\.wav: holds NaN"):
        Corpus(tmp_path, 8000).read(0, 0, 50)
