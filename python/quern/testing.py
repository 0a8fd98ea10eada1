"""The assertions of numpy.testing. They download Quern's arrays, and compare on the host."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from . import _core, _tree
from ._conversion import asnumpy


def _on_host(name: str) -> Callable[..., None]:
    def check(*args: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        arrays: list[Any] = []
        structure = _tree.flatten((args, keywords), arrays, lambda a: isinstance(a, _core.Array))
        args, keywords = _tree.unflatten(structure, map(asnumpy, arrays))
        # That module is slow to import.
        getattr(importlib.import_module("numpy.testing"), name)(*args, **keywords)

    check.__name__ = check.__qualname__ = name
    check.__doc__ = f"numpy.testing.{name}, for Quern's arrays too."
    return check


assert_allclose = _on_host("assert_allclose")
assert_almost_equal = _on_host("assert_almost_equal")
assert_array_almost_equal = _on_host("assert_array_almost_equal")
assert_array_equal = _on_host("assert_array_equal")
assert_array_less = _on_host("assert_array_less")
assert_equal = _on_host("assert_equal")
