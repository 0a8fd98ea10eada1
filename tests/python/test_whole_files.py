"""A full disk or an interrupt leaves the old output file whole."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from binding import BUILD, QuernError, lib

OLD = b"the old contents"
NOISE = np.random.default_rng(8).integers(0, 256, (300, 300), dtype=np.uint8)
FORMATS = "npy npz csv csv.gz png jpg tif bmp pgm".split()


@pytest.fixture(params=FORMATS)
def path(q, tmp_path, request):
    path = tmp_path / f"out.{request.param}"
    try:
        q.save(NOISE, path)
    except QuernError as error:
        assert "install" in str(error)
        pytest.skip(str(error))
    return path


def test_a_disk_that_fills_at_any_point(q, path):
    length, array = path.stat().st_size, q.upload(NOISE)
    path.write_bytes(OLD)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python ignores this signal, but a driver's compiler may have set a handler since.
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    for room in 0, 10, 5000, length // 2, length - 30, length - 1:
        # A write past this limit fails as it does on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        lib.qn_save(array, os.fsencode(path))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        with pytest.raises(QuernError, match=f"{path.name}.*File too large"):
            q.check()
        assert path.read_bytes() == OLD and list(path.parent.iterdir()) == [path]


def test_a_full_device_is_reported(q, path):
    path.unlink()
    path.symlink_to("/dev/full")
    with pytest.raises(QuernError, match="No space left"):
        q.save(NOISE, path)


def test_a_link_and_permissions_are_kept(q, tmp_path):
    target, link = tmp_path / "target.npy", tmp_path / "link.npy"
    target.write_bytes(OLD)
    target.chmod(0o640)
    link.symlink_to(target)
    q.save(NOISE, link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert (np.load(target) == NOISE).all()


def is_writing_in(process, folder):
    for entry in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            if os.readlink(entry).startswith(str(folder)) and entry.stat().st_size:
                return True
        except FileNotFoundError:
            pass
    return False


def has_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_while_writing(tmp_path, number):
    path = tmp_path / "out.csv"
    path.write_bytes(OLD)
    with subprocess.Popen(
        [BUILD / "bin/quern", "eval", "arange(20_000_000, dtype=float32)", "-o", path],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not is_writing_in(process, tmp_path):
            time.sleep(0.005)
        process.send_signal(number)
    assert process.returncode == -number and path.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [path] or not has_nameless_files(tmp_path)
