"""Quantised vision models, against LiteRT with XNNPACK on as many threads as there are cores.

The models and their inputs come from QUERN_SHARED_DIR. On a GPU there is no peer, and the targets
are the times in the workloads' names."""

from __future__ import annotations

import ctypes as c
import importlib
import os
import sys
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern, binding
from workload import Way, Workload

Inputs = dict[str, Any]
FOLDER = binding.SHARED / "data" / "models"

# The file, a picture, the output that is checked, and any budget on a GPU in milliseconds.
MODELS = {
    "bird classifier": ("mobilenet_v2_1.0_224_inat_bird_quant", "parrot", 0, 0.5),
    "int8 MobileNet v2": ("tf2_mobilenet_v2_1.0_224_ptq", "parrot", 0, None),
    "SSD": ("coco_ssd_mobilenet_v1_1.0_quant_2018_06_29", "pets", 2, None),
    "DeepLab": ("deeplabv3_mnv2_pascal_quant", "bird", 0, 1.5),
}


def inputs_of(name: str, picture: str, output: int) -> Callable[[], Inputs]:
    def read() -> Inputs:
        case = np.load(FOLDER / "cases" / f"{name}.{picture}.npz")
        path, answer = FOLDER / "models" / f"{name}.tflite", case[f"output{output}"]
        return {"path": path, "pixels": case["input"], "output": output, "answer": answer}

    return read


def in_quern(quern: Quern, inputs: Inputs) -> Callable[[], Any]:
    array, pointer = binding.Array, quern.context.pointer
    model = binding.declare("qn_model_load", array, c.c_void_p, c.c_char_p)(
        pointer, os.fsencode(inputs["path"])
    )
    run = quern.function("bench_model", array, array, array, c.c_size_t)
    pixels = quern.upload(inputs["pixels"])
    return lambda: run(model, pixels, inputs["output"])


def in_litert(_: Peer, inputs: Inputs) -> Callable[[], Any]:
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(
        str(inputs["path"]), num_threads=len(os.sched_getaffinity(0))
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], inputs["pixels"])
    output = interpreter.get_output_details()[inputs["output"]]["index"]

    def run() -> Any:
        interpreter.invoke()
        return interpreter.get_tensor(output)

    return run


def is_close(found: Any, answer: Any, **_: Any) -> bool:
    """XNNPACK rounds in its own way, so this is loose. The tests hold Quern to the exact answer."""
    if answer.dtype == np.int64:
        return bool(np.mean(found != answer) < 0.005)
    error = np.abs(found.astype(float) - answer).max()
    return bool(error <= 0.06 * (255 if answer.dtype == np.uint8 else 1))


def workloads() -> list[Workload]:
    if not FOLDER.is_dir():
        print(f"The models are left out: {FOLDER} is not there", file=sys.stderr)
        return []
    ways: dict[str, Way] = {"Quern": in_quern, "NumPy/LiteRT": in_litert}
    return [
        Workload(
            f"model: {title}" + (f", in {budget} ms" if budget and kind == "gpu" else ""),
            kind,
            inputs_of(name, picture, output),
            ways,
            accepts=is_close,
            target=0.5,
            against=("LiteRT",),
        )
        for kind in ("cpu", "gpu")
        for title, (name, picture, output, budget) in MODELS.items()
    ]


WORKLOADS = workloads()
