"""The stated limits, and headers that claim more than their files hold."""

import os
import struct
import subprocess
import zlib

import numpy as np
import pytest
from binding import BUILD, QuernError

MIB = 1 << 20


def peak_and_message(*words):
    """Runs the command, and gives the most host memory that it used."""
    with subprocess.Popen(
        [BUILD / "bin/quern", "eval", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        message = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024, process.returncode, message


@pytest.fixture(scope="module")
def idle_peak():
    return peak_and_message("1")[0]


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, more=b""):
    header = png_chunk(b"IHDR", struct.pack(">II5B", width, height, 8, 0, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(bytes(100)))
    return b"\x89PNG\r\n\x1a\n" + header + more + pixels + png_chunk(b"IEND", b"")


def npy_header(count):
    text = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({count},)}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text


MARKET = b"%%MatrixMarket matrix "
CLAIMS = {
    "a.npy": npy_header(10**9) + b"123",
    "a.npz": b"PK\1\2" + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 9, 9, 10**9, 0, 0),
    "entries.mtx": MARKET + b"coordinate real general\n9 9 1000000000\n1 1 1\n",
    "dense.mtx": MARKET + b"array real general\n30000 30000\n1\n",
    "a.png": png(20000, 20000),
    "a.pgm": b"P5 30000 30000 255 123",
    "a.bmp": b"BM" + struct.pack("<4I2i2H6I", 0, 0, 54, 40, 20000, -20000, 1, 24, *[0] * 6),
    "row.png": png(200_000_000, 1),
    "texts.png": png(99, 99, png_chunk(b"zTXt", b"a\0\0" + zlib.compress(b"a" * 7_000_000)) * 20),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_false_claim_costs_no_memory(tmp_path, idle_peak, name):
    (tmp_path / name).write_bytes(CLAIMS[name])
    peak, status, message = peak_and_message("a", f"a={tmp_path / name}")
    assert status == 1 and name in message
    assert peak < idle_peak + 32 * MIB


def test_a_large_file_takes_little_beside_its_array(tmp_path, idle_peak):
    path = tmp_path / "a.npy"
    path.write_bytes(npy_header(300 * MIB))
    os.truncate(path, path.stat().st_size + 300 * MIB)
    peak, status, message = peak_and_message("a.size", f"a={path}")
    assert status == 0, message
    assert peak < idle_peak + (300 + 64) * MIB


def test_the_length_of_a_formula(q):
    assert q("1+" * (MIB // 2 - 1) + "1 ") == MIB // 2
    with pytest.raises(QuernError, match="longer than 1048576 bytes") as refusal:
        q("1+" * (MIB // 2) + "1")
    assert len(str(refusal.value)) < 1000


@pytest.mark.parametrize("start, end", [("(", ")"), ("abs(", ")"), ("+", ""), ("1**", "")])
def test_the_nesting_of_a_formula(q, start, end):
    assert q(start * 190 + "1" + end * 190) == 1
    with pytest.raises(QuernError, match="more than 200 deep"):
        q(start * 100_000 + "1" + end * 100_000)


def test_the_rank(q):
    a = np.ones((1,) * 16, "f4")
    assert q("a", a=a).shape == a.shape
    for formula in "a[None]", "stack([a])", f"ones({(1,) * 17})", "[" * 17 + "1" + "]" * 17:
        with pytest.raises(QuernError, match="16"):
            q(f"array({formula})", a=a)
