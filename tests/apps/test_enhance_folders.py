"""Results that can be trusted: none stale, none cleaned twice, and no input lost."""

import csv
import os
import shutil
import stat
import struct
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import torchse
from tests.apps.enhancing import NOISY, enhance, files, get, inside, put, put_several  # noqa: F401
from tests.audio.making import decibels, encode, hiss, voice, wav
from torchse.apps.main import main
from torchse.jobs import watching
from torchse.jobs.journal import Journal
from torchse.recording import batches

pytestmark = pytest.mark.usefixtures("inside")


def meanwhile(monkeypatch, act):
    """Do something once, between the reading of a file and its writing."""
    run, acts = batches.run, [act]
    monkeypatch.setattr(batches, "run", lambda pieces: (acts and acts.pop()(), run(pieces)))


class TestStaleResults:
    def test_another_recording_of_the_same_name_size_and_date_is_named(self, capsys):
        for day, sound in (("mon", NOISY), ("tue", -NOISY)):
            put(f"{day}/ZOOM0001.WAV", sound)
            os.utime(f"{day}/ZOOM0001.WAV", (0, 0))
        assert enhance("mon", "-o", "out") == 0
        before = files()
        assert enhance("tue", "-o", "out") == 1
        assert "out/ZOOM0001.WAV was made from other sound than tue/ZOOM0001.WAV" in capsys.readouterr().err
        assert files() == before

    @pytest.mark.parametrize(
        ("change", "status"),
        [
            (lambda: put("in/0.wav", -NOISY), 1),
            (lambda: put("out/0.wav"), 1),
            (lambda: Path("out/.torchse-journal").unlink(), 1),
            (lambda: enhance("in/0.wav", "-o", "out/0.wav", "--residual", "--overwrite"), 2),
        ],
    )
    def test_a_changed_input_or_output_is_named(self, change, status, capsys):
        put_several(2)
        assert enhance("in", "-o", "out") == 0
        change()
        before = files()
        assert enhance("in", "-o", "out") == status
        assert "0.wav" in capsys.readouterr().err
        assert files() == before

    def test_a_flac_added_beside_an_m4a_does_not_get_its_result(self, capsys):
        Path("in").mkdir()
        encode("in/talk.m4a", NOISY[None], 16000, "aac")
        assert enhance("in", "-o", "out") == 0
        put("in/talk.flac", -NOISY)
        assert enhance("in", "-o", "out") == 1
        assert "out/talk.flac was made from other sound than in/talk.flac" in capsys.readouterr().err

    def test_copies_of_both_folders_are_still_current(self, capsys):
        put_several(2)
        assert enhance("in", "-o", "out") == 0
        for name in ("in", "out"):
            shutil.copytree(name, f"{name}2", copy_function=shutil.copy)
        assert enhance("in2", "-o", "out2") == 0
        assert capsys.readouterr().err.endswith("0 cleaned, 2 skipped (already there)\n")

    def test_an_input_that_is_still_being_copied_gives_no_output(self, monkeypatch, capsys):
        Path("a.wav").write_bytes(wav(NOISY, 16000)[:20000])
        meanwhile(monkeypatch, lambda: Path("a.wav").write_bytes(wav(NOISY, 16000)))
        assert enhance("a.wav", "-o", "b.wav") == 2
        assert "a.wav: changed while it was read" in capsys.readouterr().err
        assert list(files()) == ["a.wav"]

    def test_a_second_job_with_other_settings_is_refused_while_the_first_runs(self, monkeypatch, capsys):
        put_several(1)
        statuses = []
        meanwhile(
            monkeypatch, lambda: statuses.append(enhance("in", "-o", "out", "--residual", "--overwrite"))
        )
        assert enhance("in", "-o", "out") == 0
        assert statuses == [2]
        assert "another job is writing to out" in capsys.readouterr().err

    def test_an_output_that_appears_meanwhile_is_left_alone(self, monkeypatch):
        put("a.wav")
        meanwhile(monkeypatch, lambda: Path("b.wav").write_text("theirs"))
        assert enhance("a.wav", "-o", "b.wav") == 2
        assert Path("b.wav").read_text() == "theirs"


class TestInPlace:
    @pytest.mark.skipif(sys.platform != "linux", reason="open files are listed in /proc")
    def test_a_file_that_a_recorder_holds_open_is_refused(self, capsys):
        with Path("a.wav").open("wb", buffering=0) as recorder:
            recorder.write(wav(NOISY, 16000, riff_size=0, data_size=0))
            before = files()
            assert enhance("a.wav", "-o", "a.wav", "--overwrite") == 2
        assert "open for writing" in capsys.readouterr().err
        assert files() == before

    def test_a_recorder_that_cannot_be_seen_is_waited_for(self, monkeypatch):
        whole = wav(NOISY, 16000, riff_size=0, data_size=0)
        Path("a.wav").write_bytes(whole[:20000])
        monkeypatch.setattr(
            watching.time, "sleep", lambda seconds: seconds and Path("a.wav").write_bytes(whole)
        )
        monkeypatch.setattr(watching, "QUIET_SECONDS", 600)
        assert enhance("a.wav", "-o", "a.wav", "--overwrite") == 2
        assert files() == {"a.wav": whole}

    def test_the_mode_and_links_are_kept_and_a_file_with_two_names_is_cleaned_once(self):
        for name in ("in/a.wav", "far/b.wav"):
            put(name)
        Path("in/a.wav").chmod(0o600)
        Path("in/again.wav").symlink_to("a.wav")
        Path("in/b.wav").symlink_to("../far/b.wav")
        assert enhance("in/a.wav", "-o", "once.wav") == enhance("in", "-o", "in", "--overwrite") == 0
        assert stat.S_IMODE(Path("in/a.wav").stat().st_mode) == 0o600
        assert [Path(name).is_symlink() for name in ("in/again.wav", "in/b.wav")] == [True, True]
        for name in ("in/a.wav", "far/b.wav"):
            np.testing.assert_allclose(get(name), get("once.wav"), atol=1e-4)

    def test_a_stopped_job_goes_on_even_if_it_stopped_just_before_a_rename(self, monkeypatch, capsys):
        put_several(3)
        encode("in/3.m4a", NOISY[None], 16000, "aac")
        assert enhance("in", "-o", "once") == 0
        add, lock = Journal.add, threading.Lock()

        def add_and_stop(journal, job, *rest):
            with lock:
                add(journal, job, *rest)
            if job.source.name == "1.wav":
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "add", add_and_stop)
            assert enhance("in", "-o", "in", "--overwrite") == 130
        assert enhance("in", "-o", "in", "--overwrite") == enhance("in", "-o", "in", "--overwrite") == 0
        assert set(files("in")) == {*files("once"), "3.m4a"}
        for name in files("once"):
            np.testing.assert_allclose(get(f"in/{name}"), get(f"once/{name}"), atol=1e-4)
        assert enhance("in", "-o", "in", "--overwrite", "--max-attenuation", "3") == 1
        assert "0.wav was already cleaned in place" in capsys.readouterr().err

    @pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
    def test_joined_files_come_back_whole(self, subtype):
        put("a.ogg", subtype=subtype)
        Path("a.ogg").write_bytes(Path("a.ogg").read_bytes() * 2)
        assert enhance("a.ogg", "-o", "a.ogg", "--overwrite") == 0
        assert len(get("a.ogg")) == 2 * len(NOISY)

    def test_a_wavs_unknown_chunks_are_kept(self):
        chunk = struct.pack("<4sI", b"guan", 6) + b"a bat!"
        Path("a.wav").write_bytes(wav(NOISY, 16000, chunk))
        assert enhance("a.wav", "-o", "a.wav", "--overwrite") == 0
        assert chunk in Path("a.wav").read_bytes()

    @pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.opus", "a.m4a", "a.aiff", "a.mka"])
    def test_usual_tags_are_no_obstacle(self, name):
        codec = {"mp3": "libmp3lame", "opus": "libopus", "m4a": "aac", "flac": "flac"}.get(
            name[2:], "pcm_s16be"
        )
        encode(name, NOISY[None], 48000, "pcm_s16le" if name == "a.wav" else codec, {"title": "T"})
        assert enhance(name, "-o", name, "--overwrite") == 0

    @pytest.mark.parametrize(
        ("name", "codec", "change", "cause"),
        [
            ("a.opus", "libopus", lambda data: data, "the tag 'scene'"),
            ("a.mp3", "libmp3lame", lambda data: data + b"APETAGEX" + bytes(24), "its APE tag"),
            ("a.aiff", "pcm_s16be", lambda data: data + b"MARK\0\0\0\2\0\0", "the chunk 'MARK'"),
            ("a.opus", "libopus", lambda data: data[:-900], "damaged or cut off"),
            ("a.mp3", "libmp3lame", lambda data: data + data.replace(b"TXXX", b"COMM"), "joined on"),
        ],
    )
    def test_a_file_that_would_lose_something_is_refused(self, name, codec, change, cause, capsys):
        encode(name, np.tile(NOISY, (1, 5)), 48000, codec, {"scene": "12b"})
        Path(name).write_bytes(change(Path(name).read_bytes()))
        before = files()
        assert enhance(name, "-o", name, "--overwrite") == 2
        assert cause in capsys.readouterr().err
        assert files() == before


class TestOptions:
    def test_a_data_set_keeps_its_names_and_its_transcripts(self, capsys):
        put("LJ/wavs/LJ001-0001.wav", rate=22050)
        encode("LJ/wavs/LJ001-0002.m4a", NOISY[None], 22050, "aac")
        Path("LJ/metadata.csv").write_text("LJ001-0001|Printing|Printing\n")
        for _ in range(2):
            assert enhance("LJ", "-o", "out", "--copy-others") == 0
        assert capsys.readouterr().err.startswith("torchse: out: 2 cleaned, 1 copied\n")
        assert set(files("out")) == set(files("LJ"))
        assert files("out")["metadata.csv"] == files("LJ")["metadata.csv"]
        Path("out/metadata.csv").write_text("edited")
        assert enhance("LJ", "-o", "out", "--copy-others") == 1
        assert Path("out/metadata.csv").read_text() == "edited"

    def test_a_format_gives_each_file_a_name_of_its_own(self):
        for name in ("a.wav", "a.flac", "b.aiff", "c.MP3"):
            put(f"in/{name}")
        assert enhance("in", "-o", "out", "--format", ".MP3") == 0
        assert set(files("out")) == {"a.wav.mp3", "a.flac.mp3", "b.mp3", "c.MP3"}

    def test_the_report_and_the_closing_lines_tell_what_became_of_each_file(self, capsys):
        put("in/=talk.wav", np.tile(voice(16000), 4) + hiss(64000))
        put("in/hiss.wav", hiss(64000))
        Path("in/bad.wav").touch()
        Path("in/notes.txt").touch()
        for outcome in ("cleaned", "skipped"):
            assert enhance("in", "-o", "out", "--report", "in/report.csv") == 1
            named = [line for line in capsys.readouterr().err.splitlines() if "lost most" in line]
            assert [line.split()[1] for line in named] == ["in/hiss.wav"]
            with Path("in/report.csv").open(encoding="utf-8-sig") as file:
                talk, bad, noise, notes = csv.DictReader(file)
            assert [row["outcome"] for row in (talk, bad, noise, notes)] == [
                outcome,
                "failed",
                outcome,
                "left out",
            ]
            assert "empty" in bad["note"]
            for column, folder in (("level_before_db", "in"), ("level_after_db", "out")):
                assert float(talk[column]) == pytest.approx(decibels(get(f"{folder}/=talk.wav"), 1), abs=0.1)
            assert float(talk["estimated_snr_db"]) == pytest.approx(decibels(voice(16000), 0.02), abs=3)

    def test_a_report_never_replaces_an_input(self):
        put("in/a.wav")
        Path("in/metadata.csv").write_text("a|words")
        assert enhance("in", "-o", "out", "--report", "in/metadata.csv", "--overwrite") == 2
        assert Path("in/metadata.csv").read_text() == "a|words"

    def test_kept_spans_are_untouched_and_one_past_the_end_is_named(self, capsys):
        put("a.wav")
        assert enhance("a.wav", "-o", "b.wav", "--keep", "0:0.25", "--keep", "0.9:5", "--keep", "7:8") == 0
        changed = np.flatnonzero(get("a.wav") != get("b.wav"))
        assert 4000 <= changed.min() < 4800
        assert 13600 < changed.max() < 14400
        assert capsys.readouterr().err == "torchse: a.wav: it ends before --keep 7:8\n"

    def test_channels_apart_are_each_cleaned_as_alone(self):
        both = np.stack([NOISY, 0.5 * voice(16000) + hiss(16000, seed=1)])
        put("a.wav", both, subtype="FLOAT")
        for mode in ("apart", "linked"):
            assert enhance("a.wav", "-o", f"{mode}.wav", "--channels", mode) == 0
        alone = torchse.enhance(both, 16000, "wiener")
        assert decibels(get("apart.wav") - alone, alone) < -80 < decibels(get("linked.wav") - alone, alone)

    def test_a_users_own_class_cleans_files(self):
        put("a.wav", subtype="FLOAT")
        torchse.save(torch.nn.PReLU(init=0.5), "mine.safetensors")
        assert (
            enhance("a.wav", "-o", "out", "--model", "mine.safetensors", "--model-class", "torch.nn.PReLU")
            == 0
        )
        np.testing.assert_allclose(get("out/a.wav"), np.maximum(NOISY, NOISY / 2), atol=1e-6)

    def test_a_stray_rank_changes_nothing_and_the_device_is_said(self, monkeypatch, capsys):
        put("a.wav")
        monkeypatch.setenv("RANK", "1")
        assert main(["enhance", "a.wav", "-o", "b.wav", "--model", "wiener"]) == 0
        assert get("b.wav").shape == NOISY.shape
        assert capsys.readouterr().err.startswith("torchse: using ")

    def test_pieces_of_long_files_share_batches(self, monkeypatch):
        for name in ("a", "b"):
            put(f"in/{name}.wav", np.tile(NOISY, 31), 8000)
        sizes = []
        monkeypatch.setattr(torch.nn.Identity, "forward", lambda _, x: sizes.append(len(x)) or x)
        assert main(["enhance", "in", "-o", "out", "--model-class", "torch.nn.Identity"]) == 0
        assert max(sizes) > 2  # each file has two pieces of full length
        assert files("out") == files("in")
