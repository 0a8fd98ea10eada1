"""Classifies pictures with LiteRT, from frames that Quern has prepared on an OpenCL device.

This is the way to use an accelerator that has no OpenCL. For Coral's Edge TPU, pass a model that
was compiled for it, and --delegate libedgetpu.so.1. The program has run only on LiteRT's CPU
kernels, and never on an Edge TPU. It needs `pip install ai-edge-litert`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import quern
from ai_edge_litert.interpreter import Interpreter, load_delegate


def preparation(tensor: dict[str, Any], mean: float, std: float) -> Callable[[Any], Any]:
    """The routine that turns a picture into the model's input."""
    _, height, width, channels = map(int, tensor["shape"])
    dtype, (scale, zero_point) = np.dtype(tensor["dtype"]), tensor["quantization"]

    @quern.jit
    def prepare(picture: quern.Array) -> quern.Array:
        planes = quern.atleast_3d(picture)
        colours = planes[..., : 3 if planes.shape[2] >= 3 else 1]  # without alpha
        pixels = colours.astype("float32") * (255 / np.iinfo(picture.dtype).max)
        x = quern.resize_image(pixels, (height, width))
        if channels == 1:
            x = x.mean(axis=2, keepdims=True)
        # A uint8 input takes the pixels as they are, since its scale is the normalisation.
        if dtype != np.uint8:
            x = (x - mean) / std
            x = x / scale + zero_point if scale else x
        if dtype.kind != "f":
            x = quern.clip(quern.rint(x), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return quern.broadcast_to(x, (1, height, width, channels)).astype(dtype)

    return prepare


def frames(paths: list[Path], prepare: Callable[[Any], Any]) -> Iterator[np.ndarray[Any, Any]]:
    """Gives each frame once the device has started on the next, so that the two overlap."""
    pending = quern.eval(prepare(quern.load(paths[0], upright=True)))
    for path in paths[1:]:
        ready = pending.get()
        pending = quern.eval(prepare(quern.load(path, upright=True)))
        yield ready
    yield pending.get()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .tflite classifier")
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--delegate", help="the shared library of a LiteRT delegate")
    parser.add_argument("--labels", type=Path, help="a file with a name on each line")
    parser.add_argument("--mean", type=float, default=127.5, help="of pixels from 0 to 255")
    parser.add_argument("--std", type=float, default=127.5)
    args = parser.parse_args()

    delegates = [load_delegate(args.delegate)] if args.delegate else None
    interpreter = Interpreter(args.model, experimental_delegates=delegates)
    interpreter.allocate_tensors()
    given, result = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    scale, zero_point = result["quantization"]
    labels = args.labels.read_text().splitlines() if args.labels else None

    prepare = preparation(given, args.mean, args.std)
    for path, frame in zip(args.pictures, frames(args.pictures, prepare), strict=True):
        interpreter.set_tensor(given["index"], frame)
        interpreter.invoke()
        scores = interpreter.get_tensor(result["index"]).ravel()
        best = int(scores.argmax())
        score = (float(scores[best]) - zero_point) * (scale or 1)
        print(f"{path.name}: {labels[best] if labels else best} {score:.3f}")


if __name__ == "__main__":
    main()
