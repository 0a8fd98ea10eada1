"""NumPy's functions, called on Quern's arrays, run Quern's functions of the same names."""

import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import _core

_MODULES = {"numpy": "quern", "numpy.linalg": "quern.linalg", "numpy.fft": "quern.fft"}
_MODULES["numpy.lib.stride_tricks"] = "quern"


def _is_foreign(kind: type) -> bool:
    return hasattr(kind, "__array_ufunc__") and not issubclass(kind, _core.Array | np.ndarray)


def array_ufunc(array: object, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    """This serves SciPy's special functions too, which are ufuncs."""
    function = getattr(sys.modules["quern"], ufunc.__name__, None)
    if method != "__call__":
        function = getattr(function, method, None)
    if function is None or any(_is_foreign(type(value)) for value in inputs):
        return NotImplemented
    return function(*inputs, **keywords)


def array_function(
    array: object,
    function: Callable[..., Any],
    kinds: Collection[type],
    args: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    module = sys.modules.get(_MODULES.get(function.__module__, ""))
    ours = getattr(module, function.__name__, None)
    if ours is None or ours is function or any(map(_is_foreign, kinds)):
        return NotImplemented
    return ours(*args, **keywords)
