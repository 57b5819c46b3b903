"""`torchse enhance`, as its users run it."""

import errno
import io
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import torchse
from tests.apps.enhancing import NOISY, ON_THE_CPU, enhance, files, get, inside, put, put_several  # noqa: F401
from tests.audio.making import bext, decibels, encode, hiss, tags_of, voice, wav
from torchse.audio.writing import Sink
from torchse.enhancers.base import Enhancer
from torchse.recording import batches, pieces

COMMAND = ["-m", "torchse", "enhance", *ON_THE_CPU]

pytestmark = pytest.mark.usefixtures("inside")


class TestFormats:
    @pytest.mark.parametrize(
        ("name", "format", "subtype", "rate", "channels"),
        [
            ("a.wav", "WAV", "PCM_U8", 8000, 1),
            ("a.wav", "WAV", "ULAW", 8000, 1),
            ("a.wav", "WAV", "PCM_16", 16000, 1),
            ("a.wav", "WAV", "PCM_24", 44100, 2),
            ("a.wav", "WAV", "PCM_32", 192000, 1),
            ("a.wav", "WAV", "FLOAT", 22050, 3),
            ("a.wav", "WAV", "DOUBLE", 16000, 2),
            ("a.wav", "WAVEX", "PCM_24", 48000, 8),
            ("a.wav", "RF64", "PCM_16", 96000, 2),
            ("a.flac", "FLAC", "PCM_24", 48000, 6),
            ("a.aiff", "AIFF", "PCM_16", 11025, 2),
        ],
    )
    def test_the_format_is_kept_and_no_attenuation_returns_the_input(
        self, name, format, subtype, rate, channels
    ):
        put(name, hiss(channels, rate // 5 + 1, level=0.4).clip(-0.99, 1), rate, subtype, format)
        assert enhance(name, "-o", f"out/{name}", "--max-attenuation", "0") == 0
        info = soundfile.info(f"out/{name}")
        assert (info.format, info.subtype, info.samplerate) == (format, subtype, rate)
        np.testing.assert_array_equal(get(f"out/{name}"), get(name))

    def test_the_same_sound_gives_the_same_result_in_each_format(self):
        noisy = np.stack([voice(48000) + hiss(48000, level=0.01)] * 2)
        for name in ("wav.wav", "flac.flac", "aiff.aiff", "mp3.mp3", "ogg.ogg"):
            put(f"in/{name}", noisy, 48000)
        put("in/opus.opus", noisy, 48000, "OPUS", "OGG")
        encode("in/m4a.m4a", noisy, 48000, "aac")
        encode("in/mp4.mp4", noisy, 48000, "aac", video="mpeg4")
        encode("in/webm.webm", noisy, 48000, "libopus", video="libvpx")
        assert enhance("in", "-o", "out") == 0
        assert set(files("out")) == {
            *("wav.wav", "flac.flac", "aiff.aiff", "mp3.mp3", "ogg.ogg", "opus.opus"),
            *("m4a.flac", "mp4.flac", "webm.flac"),
        }
        expected = torchse.enhance(noisy, 48000, "wiener")
        for name in files("out"):
            lossless = name.startswith(("wav", "flac", "aiff"))
            assert decibels(get(f"out/{name}") - expected, expected) < (-55 if lossless else -14), name

    @pytest.mark.parametrize(
        ("subtype", "name", "expected"),
        [
            ("FLOAT", "b.flac", ("FLAC", "PCM_24")),
            ("PCM_U8", "b.flac", ("FLAC", "PCM_16")),
            ("IMA_ADPCM", "b.wav", ("WAV", "PCM_16")),
            ("PCM_16", "b.OPUS", ("OGG", "OPUS")),
        ],
    )
    def test_the_extension_picks_the_format(self, subtype, name, expected):
        put("a.wav", subtype=subtype)
        assert enhance("a.wav", "-o", name) == 0
        info = soundfile.info(name)
        assert (info.format, info.subtype, info.frames) == (*expected, soundfile.info("a.wav").frames)

    @pytest.mark.parametrize(
        ("source", "codec", "target"),
        [
            ("a.wav", "pcm_s16le", "b.wav"),
            ("a.wav", "pcm_s16le", "b.mp3"),
            ("a.flac", "flac", "b.flac"),
            ("a.flac", "flac", "b.wav"),
            ("a.opus", "libopus", "b.opus"),
            ("a.mp3", "libmp3lame", "b.mp3"),
            ("a.m4a", "aac", "b.flac"),
            ("a.m4a", "aac", "b.ogg"),
        ],
    )
    def test_tags_survive(self, source, codec, target):
        tags = {
            "title": "Café 日本 " * 20 + "!",
            "artist": "Zoë",
            "album": "A",
            "comment": "take 2",
            "date": "2024",
        }
        if source.endswith(("flac", "opus")) and target != "b.flac":
            del tags["comment"]  # FFmpeg files it under DESCRIPTION there, which libsndfile does not read
        encode(source, NOISY[None], 48000, codec, tags)
        assert enhance(source, "-o", target) == 0
        assert tags.items() <= tags_of(target).items()
        assert soundfile.info(target).frames == len(NOISY)

    @pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.mp3", "libmp3lame")])
    def test_any_tag_and_the_cover_survive_in_the_same_format(self, name, codec):
        encode(name, NOISY[None], 44100, codec, {"album_artist": "Zoë", "scene": "12b"}, video="png")
        assert enhance(name, "-o", f"out/{name}") == 0
        assert {"album_artist": "Zoë", "scene": "12b"}.items() <= tags_of(f"out/{name}").items()
        assert Path(f"out/{name}").read_bytes().count(b"\x89PNG") == 1
        assert torchse.audio.read(f"out/{name}")[0].shape == (1, len(NOISY))

    @pytest.mark.parametrize("size", [None, 0])
    @pytest.mark.parametrize("target", ["b.wav", "b.rf64"])
    def test_a_broadcast_wavs_time_code_survives_even_a_dead_recorder(self, size, target):
        Path("a.wav").write_bytes(wav(NOISY, 16000, bext(5_000_000_123), size, size))
        assert enhance("a.wav", "-o", target) == 0
        assert tags_of(target)["time_reference"] == "5000000123"
        assert get(target).shape == NOISY.shape

    def test_a_surround_wav_keeps_its_loudspeakers(self):
        encode("a.wav", hiss(8, 4000), 16000, "pcm_s16le")
        assert enhance("a.wav", "-o", "b.wav") == 0
        with av.open("b.wav") as result:
            assert result.streams.audio[0].codec_context.layout.name == "7.1"

    def test_a_pipe_gives_what_a_file_does(self, monkeypatch, capsysbinary):
        Path("a.wav").write_bytes(wav(NOISY, 16000))
        piped = wav(NOISY, 16000, riff_size=2**32 - 1, data_size=2**32 - 1)  # as ffmpeg writes to a pipe
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert enhance("-", "-o", "-") == enhance("a.wav", "-o", "b.wav") == 0
        assert capsysbinary.readouterr() == (Path("b.wav").read_bytes(), b"")

    def test_a_bad_pipe_is_called_standard_input(self, monkeypatch, capsys):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
        assert enhance("-", "-o", "-") == 2
        assert capsys.readouterr() == ("", "torchse: standard input: the file is empty\n")


class TestSound:
    @pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8", "ULAW"])
    def test_a_loud_recording_clips_only_where_its_input_did(self, subtype):
        put("a.wav", (9 * NOISY).clip(-0.93, 0.93), subtype=subtype)
        put("top.wav", np.array([-1.0, 1.0]), subtype=subtype)
        free = torchse.enhance(get("a.wav"), 16000, "wiener")
        assert abs(free).max() > 1
        assert enhance("a.wav", "-o", "b.wav") == 0
        assert get("top.wav")[0] < get("b.wav").min() < get("b.wav").max() < get("top.wav")[1]
        assert decibels(get("b.wav") - free, free) < -18

    def test_a_quiet_recording_is_cleaned_as_well_as_a_loud_one(self):
        put("in/loud.wav", NOISY, 32000, "PCM_24")
        put("in/quiet.wav", NOISY / 1000, 32000, "PCM_24")
        assert enhance("in", "-o", "out") == 0
        assert decibels(1000 * get("out/quiet.wav") - get("out/loud.wav"), get("out/loud.wav")) < -45

    def test_the_residual_is_what_was_removed(self):
        put("a.wav", voice(44100) + hiss(2, 44100), 44100, "FLOAT")
        assert enhance("a.wav", "-o", "b.wav") == enhance("a.wav", "-o", "c.wav", "--residual") == 0
        np.testing.assert_allclose(get("b.wav") + get("c.wav"), get("a.wav"), atol=1e-6)
        assert abs(decibels(get("c.wav"), hiss(2, 44100))) < 3

    @pytest.mark.parametrize(
        "words",
        [
            ["--max-attenuation", "6"],
            ["++max_attenuation=6e0", "window='hann'"],
            ["model.max_attenuation=6.0", "model=wiener"],
        ],
    )
    def test_the_attenuation_is_limited(self, words):
        put("a.wav", hiss(48000), 48000)
        assert enhance("a.wav", "-o", "b.wav", *words) == 0
        assert -6.1 < decibels(get("b.wav"), get("a.wav")) < -4

    def test_noise_comes_from_a_file_at_another_rate_or_from_the_recording(self):
        put("a.wav", subtype="FLOAT")
        put(
            "noise.wav",
            torchse.audio.resample(torchse.audio.read("a.wav")[0][0, 5600:10400], 16000, 48000).numpy() * 9,
            48000,
        )
        assert enhance("a.wav", "-o", "at.wav", "--noise-at", "0.35:0.65") == 0
        assert enhance("a.wav", "-o", "file.wav", "--noise", "noise.wav") == 0
        expected = torchse.enhance(NOISY, 16000, "wiener", noise=NOISY[5600:10400])
        without = decibels(torchse.enhance(NOISY, 16000, "wiener") - expected, expected)
        assert decibels(get("at.wav") - expected, expected) < -90 < without
        assert decibels(get("file.wav") - expected, expected) < -25

    def test_a_long_file_in_blocks_equals_the_whole(self):
        noisy = voice(8000, 33) + hiss(2, 8000 * 33) * np.repeat([0.3, 1], 4000 * 33)
        put("a.wav", noisy, 8000, "FLOAT")
        assert enhance("a.wav", "-o", "b.wav") == 0
        np.testing.assert_allclose(
            get("b.wav"), torchse.enhance(noisy, 8000, "wiener", channel_dim=0), atol=1e-4
        )


class TestFolders:
    def test_odd_names_and_clutter(self, capsys):
        names = ["a b, [c]=d.wav", "é ü/Zoë.WAV", "x=1.flac", "$(x) 100%.wav", os.fsdecode(b"caf\xe9.wav")]
        for name in names:
            put(f"in/{name}")
        for name in (".DS_Store", "._a.wav", "notes.txt"):
            Path("in", name).write_text("clutter")
        Path("in/empty\x1b[2J.wav").touch()
        Path("in/cut.flac").write_bytes(Path("in/x=1.flac").read_bytes()[:9000])
        Path("in/loop").symlink_to(".")
        Path("in/gone.wav").symlink_to("nowhere")

        assert enhance("in", "-o", "in/out") == 1
        assert set(files("in/out")) == set(names)
        *errors, closing = capsys.readouterr().err.splitlines()
        assert closing == "torchse: in/out: 5 cleaned, 3 failed, 1 left out (not audio: .txt)"
        assert [line.split(" (")[0] for line in sorted(errors)] == [
            "torchse: in/cut.flac: damaged or cut off",
            r"torchse: in/empty\x1b[2J.wav: the file is empty",
            "torchse: in/gone.wav: no such file",
        ]
        assert enhance("in", "-o", "in/out") == 1
        assert "0 cleaned, 5 skipped (already there), 3 failed" in capsys.readouterr().err

    def test_a_name_that_looks_like_a_setting_is_a_file(self):
        put("snr=5/a.wav")
        assert enhance("snr=5", "-o", "out=1", "max_attenuation=3") == 0
        assert list(files("out=1")) == ["a.wav"]

    def test_batches_are_sorted_and_bounded_and_give_each_file_its_own_result(self, monkeypatch):
        put_several()
        shapes, forward = [], Enhancer.forward
        with monkeypatch.context() as patch:
            patch.setattr(batches, "batch_samples", lambda model: 32000)
            patch.setattr(
                Enhancer,
                "forward",
                lambda self, x, *a, **k: shapes.append(x.shape) or forward(self, x, *a, **k),
            )
            assert enhance("in", "-o", "out") == 0
        assert len(shapes) < 5 == sum(rows for rows, _ in shapes)
        assert max(shape.numel() for shape in shapes) <= 32000
        assert sorted(shapes, key=lambda shape: -shape[1]) == shapes
        for name in files("in"):
            alone = torchse.enhance(get(f"in/{name}"), 16000, "wiener")
            np.testing.assert_allclose(get(f"out/{name}"), alone, atol=1e-4)

    @pytest.mark.parametrize(
        "words",
        [
            ["--model", "logmmse"],
            ["max_attenuation=3"],
            ["--residual"],
            ["--noise", "in/0.wav"],
            ["--noise-at=0:1"],
        ],
    )
    def test_a_folder_made_in_another_way_is_refused(self, words, capsys):
        put_several(2)
        assert enhance("in", "-o", "out") == 0
        before = files()
        assert enhance("in", "-o", "out", *words) == 2
        assert "another model or other settings" in capsys.readouterr().err
        assert files() == before
        assert enhance("in", "-o", "out", *words, "--overwrite") == enhance("in", "-o", "out", *words) == 0
        assert files()["out/0.wav"] != before["out/0.wav"]

    def test_a_folder_that_was_only_partly_overwritten_is_refused(self, capsys):
        put_several(2)
        assert (
            enhance("in", "-o", "out") == enhance("in/0.wav", "-o", "out", "--residual", "--overwrite") == 0
        )
        assert enhance("in", "-o", "out", "--residual") == 2
        assert "such as 1.wav" in capsys.readouterr().err

    def test_workers_share_the_files_whatever_the_others_have_done(self, monkeypatch, capsys):
        put_several()
        monkeypatch.setenv("WORLD_SIZE", "2")
        monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
        for rank, count in (("1", 2), ("0", 3)):
            monkeypatch.setenv("RANK", rank)
            assert enhance("in", "-o", "out") == 0
            assert capsys.readouterr().err == f"torchse: out (worker {rank}): {count} cleaned\n"
        assert set(files("out")) == set(files("in"))


class TestNothingLost:
    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            ("a.wav -o b.wav", "b.wav exists: pass --overwrite"),
            ("a.wav -o in", "in/a.wav exists: pass --overwrite"),
            ("a.wav -o in/../a.wav", "a.wav is also the output"),
            ("in -o in", "is also the output"),
            ("a.wav -o b.wav --noise b.wav --overwrite", "b.wav is an input"),
            ("x.wav -o c.wav", "x.wav: no such file or folder"),
            ("\x1b[2J.wav -o c.wav", r"\x1b[2J.wav: no such file or folder"),
            ("a.wav -o c.wav --model dnn_irm --noise b.wav", "b.wav: DNNIRM makes no use of a noise sample"),
            ("snr=5.wav -o c.wav", "snr=5.wav: no such file or folder"),
            ("empty -o out", "empty: no audio files"),
            ("in -o c.wav", "must be a folder"),
            ("in -o -", "must be a folder"),
            ("a.wav - -o out", "must be the only input"),
            ("a.wav -o c.flc", "the nearest is '.flac'"),
            ("a.wav -o c.wma", "read but not written"),
            ("a.wav -o b.wav/c.wav", "b.wav/c.wav: "),
            ("a.wav -o c.wav --modle x", "the nearest is '--model'"),
            ("a.wav -o c.wav --model weiner", "the nearest is 'wiener'"),
            ("a.wav -o c.wav max_atenuation=3", "the nearest is 'max_attenuation'"),
            ("a.wav -o c.wav max_attenuation=much", "must be of type float"),
            ("a.wav -o c.wav max_attenuation=3,6", "give one value"),
            ("a.wav -o c.wav max_attenuation=[3", "nor a valid key=value"),
            ("a.wav -o c.wav --noise-at 0:1e308", "START:END"),
            ("a.wav -o c.wav --max-attenuation -3", "0 dB or more"),
            ("a.wav -o c.wav --max-attenuation nan", "0 dB or more"),
            ("a.wav -o c.wav --device cuda:99", "no device 'cuda:99'"),
            ("a.wav -o c.wav --noise-at 2:1", "START:END"),
            ("a.wav -o c.wav --keep 1", "START:END"),
            ("a.wav -o c.wav --model demucs", "the choices are default, "),
            ("a.wav -o c.wav --model-class torch.nn.Linear", "no weights to load"),
            ("a.wav -o c.wav --track 0", "1 for the first"),
            ("a.wav -o c.wav --track 2", "a.wav: has no sound track 2"),
            ("a.wav -o c.wav --format flac", "is for a folder"),
            ("a.wav -o c.avi", "only from input of that format"),
            ("in -o out --format flak", "the nearest is '.flac'"),
            ("in -o out --report b.wav", "must end in .csv"),
            ("a.wav -o c.wav --noise-at 5:6", "a.wav: it ends before the noise sample"),
            ("a.wav -o c.wav --noise-at 0:0.01", "a.wav: the noise sample is too short"),
            ("a.wav -o c.wav --noise-at 0:1 --noise b.wav", "not allowed with"),
            ("a.wav -o c.wav --noise silent.wav", "silent.wav: the noise sample is silent"),
            ("a.wav -o c.wav --noise short.wav", "short.wav: the noise sample is too short"),
            ("a.wav -o c.wav --noise narrow.wav", "noise sample is at 8000 Hz"),
        ],
    )
    def test_a_mistake_gets_one_line_and_changes_nothing(self, words, cause, capsys):
        for name in ("a.wav", "b.wav", "in/a.wav"):
            put(name)
        put("silent.wav", 0 * NOISY)
        put("short.wav", NOISY[:99])
        put("narrow.wav", rate=8000)
        Path("empty").mkdir()
        before = files()
        assert enhance(*words.split()) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
        assert files() == before

    @pytest.mark.parametrize("piece_frames", [1, 1 << 22])
    def test_an_input_is_replaced_when_it_is_named_with_overwrite(self, monkeypatch, piece_frames):
        monkeypatch.setattr(pieces, "MOST_FRAMES", piece_frames)
        put("a.wav", np.tile(NOISY, 3))
        assert enhance("a.wav", "-o", "b.wav") == enhance("a.wav", "-o", "a.wav", "--overwrite") == 0
        assert files()["a.wav"] == files()["b.wav"]

    @pytest.mark.parametrize("piece_frames", [1, 1 << 22])
    def test_a_full_disk_stops_the_job_and_keeps_earlier_files(self, monkeypatch, capsys, piece_frames):
        put_several()
        put("in/long.wav", np.tile(NOISY, 3))
        assert enhance("in", "-o", "out") == 0
        before, write = files(), Sink.write

        def fill_the_disk(sink, block):
            write(sink, block)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(Sink, "write", fill_the_disk)
        monkeypatch.setattr(pieces, "MOST_FRAMES", piece_frames)
        assert enhance("in", "-o", "out", "--overwrite") == 2
        assert capsys.readouterr().err.count("No space left") == 1
        assert files() == before

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    def test_an_interrupted_file_leaves_nothing_behind(self, monkeypatch, number):
        put("a.wav", np.tile(NOISY, 60))
        put("b.wav")
        before, write, signals = files(), Sink.write, [number]

        def interrupt(sink, block):
            write(sink, block)
            while signals:
                signal.pthread_kill(threading.main_thread().ident, signals.pop())

        monkeypatch.setattr(pieces, "MOST_FRAMES", 1)
        monkeypatch.setattr(batches, "batch_samples", lambda model: 1)
        monkeypatch.setattr(Sink, "write", interrupt)
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
        try:
            assert enhance("a.wav", "-o", "b.wav", "--overwrite") == 130
        finally:
            signal.signal(signal.SIGINT, previous)
        assert files() == before


class TestProcesses:
    def test_a_killed_job_does_only_what_is_missing(self, capsys):
        put_several(2)
        assert enhance("in", "-o", "out") == 0
        put("in/long.wav", np.tile(NOISY, 600))
        with subprocess.Popen([sys.executable, *COMMAND, "in", "-o", "out"]) as job:
            while job.poll() is None and not list(Path().glob("out/.*.part")):
                time.sleep(0.002)
            job.kill()
        assert job.returncode == -signal.SIGKILL
        assert not Path("out/long.wav").exists()
        assert enhance("in", "-o", "out") == 0
        assert capsys.readouterr().err.endswith("torchse: out: 1 cleaned, 2 skipped (already there)\n")
        assert soundfile.info("out/long.wav").frames == 600 * 16000

    def test_two_torchrun_workers_give_the_files_of_one(self):
        put_several()
        launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
        launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        done = subprocess.run(
            [sys.executable, *launch, *COMMAND, "in", "-o", "two"], capture_output=True, text=True
        )
        assert done.returncode == enhance("in", "-o", "one") == 0, done.stderr
        assert "(worker 1): 2 cleaned" in done.stderr
        assert set(files("two")) == set(files("one"))
        for name in files("one"):
            np.testing.assert_allclose(get(f"two/{name}"), get(f"one/{name}"), atol=2**-15)

    @pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
    def test_start_up_is_lean_and_memory_follows_neither_the_real_nor_the_declared_size(self):
        put("short.wav")
        block = np.int16(hiss(48000 * 10, 2) * 32768)
        for minutes in (2, 8):
            with soundfile.SoundFile(f"{minutes}.wav", "w", 48000, 2) as file:
                for _ in range(6 * minutes):
                    file.write(block)
        sound = wav(NOISY, 16000)
        Path("absurd").mkdir()
        Path("absurd/channels.wav").write_bytes(sound[:22] + struct.pack("<H", 1000) + sound[24:])
        Path("absurd/fast.wav").write_bytes(wav(NOISY, 10**9))
        Path("absurd/slow.wav").write_bytes(wav(NOISY, 1))
        put("absurd/endless.flac")
        flac = bytearray(Path("absurd/endless.flac").read_bytes())
        flac[21:26] = (int.from_bytes(flac[21:26]) | 2**36 - 1).to_bytes(5)  # its declared length
        Path("absurd/endless.flac").write_bytes(flac)
        script = f"""
import re, resource, sys
from torchse.apps.main import main
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for name in ("short", 2, 8):
    assert main(["enhance", f"{{name}}.wav", "-o", "out.wav", "--overwrite", *{ON_THE_CPU}]) == 0
    print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10)
    assert name != "short" or not {{"av", "hydra", "rich", "scipy", "torchaudio"}} & set(sys.modules)
held = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (held + (1 << 29),) * 2)
assert main(["enhance", "absurd", "-o", "none", *{ON_THE_CPU}]) == 1
"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert done.stderr.endswith("0 cleaned, 4 failed\n")
        start, two, eight = map(int, done.stdout.split())
        assert eight - start < 600
        assert eight - two < 130  # MiB; the samples of six more minutes alone would take 132
