"""Filters, warps, resizing and labels, against scipy.ndimage and CuPy's."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np
from peers import Peer
from workload import Way, Workload, floats, formula, on_device

Inputs = dict[str, Any]
SIDE = 2048


def image() -> Inputs:
    return floats("a", SIDE, SIDE)()


def turning() -> Any:
    """The matrix, with its offset, that turns the image about its centre."""
    turn = np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
    centre = np.full(2, (SIDE - 1) / 2)
    return np.column_stack([turn, centre - turn @ centre])


def image_and_matrix() -> Inputs:
    return {**image(), "m": turning()}


def image_and_diagonal() -> Inputs:
    return {**image(), "m": np.array([0.7, 0.8])}


def image_and_disc() -> Inputs:
    return {**image(), "f": np.hypot(*np.mgrid[-2:3, -2:3]) <= 2}


def image_and_points() -> Inputs:
    grid = np.indices((SIDE, SIDE))
    return {**image(), "x": (grid + 5 * np.sin(grid[::-1] / 40)).astype(np.float32)}


def blobs() -> Inputs:
    blurred = importlib.import_module("scipy.ndimage").gaussian_filter(image()["a"], 3)
    return {"a": blurred > 0.5}


def with_module(module: str, text: str) -> Way:
    """A peer's way: the formula as Python, with the module's functions."""

    def prepare(peer: Peer, inputs: Inputs) -> Callable[[], Any]:
        names = {**vars(importlib.import_module(module)), **on_device(peer, inputs)}
        code = compile(text, "formula", "eval")
        return lambda: eval(code, names)

    return prepare


def rows(
    name: str, inputs: Callable[[], Inputs], text: str, theirs: str = "", exact: bool = True
) -> list[Workload]:
    """A row for each kind of device. `theirs` is the peers' formula, where it differs."""
    scipy = with_module("scipy.ndimage", theirs or text)

    def accepts(found: Any, **values: Any) -> bool:
        expected = scipy(Peer(), values)()
        if found.shape != expected.shape:
            return False
        error = np.abs(found - expected)
        if exact:
            return bool(error.max() <= 1e-5)
        # CuPy computes coordinates in float32, which also moves a few points across the edge.
        return bool(np.mean(~(error <= 2e-3)) <= 1e-5)

    ways = {
        "Quern": formula(text),
        "NumPy/SciPy": scipy,
        "CuPy": with_module("cupyx.scipy.ndimage", theirs or text),
    }
    return [
        Workload(
            f"{name}, {SIDE}² image",
            kind,
            inputs,
            ways,
            accepts=accepts,
            target=target,
            against=("SciPy", "CuPy"),
        )
        for kind, target in (("gpu", 1), ("cpu", 3))
    ]


WORKLOADS = [
    *rows("`gaussian_filter`, sigma 2", image, "gaussian_filter(a, 2)"),
    *rows("`uniform_filter`, 5²", image, "uniform_filter(a, 5)"),
    *rows("`minimum_filter`, 5²", image, "minimum_filter(a, 5)"),
    *rows("`maximum_filter`, 15²", image, "maximum_filter(a, 15)"),
    *rows("`median_filter`, 3²", image, "median_filter(a, 3)"),
    *rows("`median_filter`, 5²", image, "median_filter(a, 5)"),
    *rows("`maximum_filter`, disc of 5", image_and_disc, "maximum_filter(a, footprint=f)"),
    *rows("`map_coordinates`, linear", image_and_points, "map_coordinates(a, x, order=1)"),
    *rows(
        "`affine_transform`, linear",
        image_and_matrix,
        "affine_transform(a, m, order=1)",
        exact=False,
    ),
    *rows(
        "`affine_transform`, linear, reflected",
        image_and_matrix,
        "affine_transform(a, m, order=1, mode='reflect')",
        exact=False,
    ),
    *rows(
        "`affine_transform`, linear, diagonal",
        image_and_diagonal,
        "affine_transform(a, m, order=1)",
        exact=False,
    ),
    *rows("`affine_transform`, cubic", image_and_matrix, "affine_transform(a, m)", exact=False),
    *rows(
        "`resize_image` to 3072², linear",
        image,
        "resize_image(a, (3072, 3072))",
        "zoom(a, 1.5, order=1, mode='nearest', grid_mode=True)",
        exact=False,
    ),
    *rows("`label`, blobs", blobs, "label(a)[0]"),
]
