"""Writes the first inputs of each fuzz target: seeds.py FOLDER COMMAND, where that is quern."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from model_seeds import models
from PIL import Image

FOLDER, QUERN = Path(sys.argv[1]), sys.argv[2]
VALUES = np.arange(6).reshape(2, 3)
FORMULAS = [
    "r = 2*a - m @ a; norm(r) ** 0.5",
    "where((a > 0.5) & ~(i == 2), a // 1e-3, -inf).astype(float16)",
    "z[..., None, 1:-1:2].T.reshape(-1, 2).real + 1j * $1[0]",
    "sum(m, axis=(0, -1), keepdims=True, dtype='float32')[0, 0] % 0x1f",
    "concatenate([e, m, [[1, 2, 3, 4]]], axis=0).shape[0] << 2",
    "m[i, i[::-1]] + a[a > 0] + broadcast_to(a, (1 << 40, 4)).size",
]
TABLES = [
    "x,y\n1.5,2e3\n-3,\n",
    'Title\r\n\r\n"x";"y"\r\nm;kg\r\n1.234,5;"2,5"\r\n;;\r\n',
    "# x y\n1 2 # note\n 3\t4\n",
    'sep=|\nx|y|\n"a\n""b"""|NA|\n#DIV/0!|9007199254740993.5e-3|\n',
    "| a | x |\n|---|---|\n| 1-2 | - |\n| b | 1 |\n| Total: | 1 |\n\nend\n",
    "y\n1,5\n2\n",
    '"2019" "x"\n(1+2j) -nan(ind)\n1.#INF 2e-1j\n',
    "a,x,c,\n1.0-2.0\nA,ND,3\n***,***\nB,1,\n,\nC,2,\n",
]
MARKETS = [
    "matrix coordinate real general\n% note\n2 3 2\n1 1 1.5\n2 3 -2e1\n",
    "matrix coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 1 2\n",
    "matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n",
    "matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
    "vector array real general\n2\n1\n2\n",
]


def write(target, inputs):
    (FOLDER / target).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (FOLDER / target / str(number)).write_bytes(
            data.encode() if isinstance(data, str) else data
        )


def saved(save, *arrays, **options):
    stream = io.BytesIO()
    save(stream, *arrays, **options)
    return stream.getvalue()


def quern(*words, **environment):
    return subprocess.check_output([QUERN, *words], env={**os.environ, **environment}, text=True)


def calls():
    """Each function, called on each input with its required arguments and with one more."""
    for name, listed in re.findall(r"^  (\w+)\((.*?)\): ", quern("eval", "--functions"), re.M):
        parameters = listed.split(", ")
        required = sum("=" not in word and word != "*" for word in parameters)
        for first, other in ("a", "i"), ("m", "m"), ("z", "-1"), ("e", "e"), ("(2, 3)", "2"):
            arguments = ", ".join([first] + [other] * (required - 1))
            yield f"{name}({arguments})"
            for word in parameters[required:][:2] if first in "mz" else ():
                yield f"{name}({arguments}, {word.replace('None', '1')})"


def archives():
    yield saved(np.savez, a=VALUES, b=np.array("csr"))
    yield saved(np.savez_compressed, a=np.zeros(500, "f4"))
    zipfile.ZIP64_LIMIT = 16
    yield saved(np.savez_compressed, a=VALUES, b=VALUES)


def cache_files():
    cache = FOLDER / "kernels"
    quern("eval", "-arange(3)", QUERN_CACHE_DIR=str(cache), QUERN_CACHE_LIMIT="64")
    for entry in cache.glob("*.program"):
        yield entry.read_bytes()
    shutil.rmtree(cache, ignore_errors=True)
    yield "quern tuning 1\nchunks=0,group_size=64,tile=16\n"


def report():
    figures = [
        {
            "group": "Memory",
            "name": "copy <1>",
            "unit": "GB/s",
            "value": 12.5,
            "share_of_peak": 0.5,
        },
        {"group": "Latency", "name": "launch", "unit": "us", "value": None, "note": "é\n"},
    ]
    figures = [{**f, "state": "measured" if f["value"] else "unmeasured"} for f in figures]
    head = {"format": "quern-bench", "version": 1, "device": "d", "quick": True, "x": [{}, -1e3]}
    return json.dumps({**head, "figures": figures})


arrays = VALUES, np.asfortranarray(VALUES, ">f4"), np.bool_(1), np.zeros(1, "i4,c8")
write(
    "npy", [saved(np.lib.format.write_array, np.asarray(a), (v, 0)) for a in arrays for v in (1, 2)]
)
write("npz", archives())
write("table", [t.encode(code) + b"\0\0" for t in TABLES for code in ("utf-8", "utf-16")])
write("formula", FORMULAS)
write("evaluation", [*FORMULAS, *calls()])
write("market", ["%%MatrixMarket " + text for text in MARKETS])
write("cache", cache_files())
write("report", [report()])

kernels = Path(__file__).resolve().parents[2] / "examples" / "kernels"
nested = "struct T { int a[2], b; }; typedef struct { struct T t; unsigned short u; } U, *P;"
write("source", [nested, '#line 3 "a"\ninput.cl:3: x', *map(Path.read_bytes, kernels.iterdir())])


def pictures():
    for name, formula in [
        ("grey.png", "arange(6, dtype=uint16).reshape(2, 3)"),
        ("colour.png", "arange(24, dtype=uint8).reshape(2, 3, 4)"),
        ("colour.jpg", "arange(243, dtype=uint8).reshape(9, 9, 3)"),
        ("colour.tif", "arange(24, dtype=uint8).reshape(2, 3, 4)"),
        ("colour.bmp", "arange(18, dtype=uint8).reshape(2, 3, 3)"),
        ("colour.ppm", "arange(18, dtype=uint8).reshape(2, 3, 3)"),
        ("grey.pgm", "arange(6, dtype=uint16).reshape(2, 3)"),
    ]:
        quern("eval", formula, "-o", str(FOLDER / name))
        yield (FOLDER / name).read_bytes()
        (FOLDER / name).unlink()
    for kind, mode, options in [
        ("JPEG", "L", {}),
        ("PNG", "L", {}),
        ("TIFF", "P", {"compression": "tiff_lzw"}),
        ("TIFF", "F", {"compression": "tiff_adobe_deflate"}),
    ]:
        picture, stream = Image.fromarray(np.uint8(VALUES)).convert(mode), io.BytesIO()
        exif = picture.getexif()
        exif[0x112] = 6
        picture.save(stream, kind, exif=exif, **options)
        yield stream.getvalue()


write("picture", pictures())
write("model", models())
