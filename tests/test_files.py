import errno
import os
import stat
from pathlib import Path

import pytest

from torchse.files import replacing


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_hands_on_its_mode_and_owner_and_is_private_meanwhile(tmp_path, mode):
    path = tmp_path / "a"
    path.write_text("old")
    path.chmod(mode)
    os.utime(path, (1, 1))
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    with replacing(path) as partial:
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
        partial.write_text("new")
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert (path.read_text(), after.st_mtime > 1) == ("new", True)


def test_a_new_file_gets_the_usual_mode(tmp_path):
    with replacing(tmp_path / "a"):
        (tmp_path / "b").touch()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "b").stat().st_mode


def test_a_read_only_folder_is_reported_under_the_users_own_path(tmp_path, monkeypatch):
    def refuse(path, *_):  # as root, permissions would refuse nothing
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.setattr(Path, "touch", refuse)
    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(OSError, match="Read-only") as caught, replacing(tmp_path / "a.wav"):
        pass
    assert caught.value.filename == str(tmp_path / "a.wav")
