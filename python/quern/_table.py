"""The functions of the library's table, which formulas use too, as Python objects."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import sys
import types
from typing import Any

import numpy as np

from . import _core, _folds
from ._devices import device_for
from ._dtypes import resolved
from ._errors import UnsupportedError, check_casting, check_order

Parameter = inspect.Parameter

# Where the result has no axes, NumPy gives a scalar, an array, or whichever its operand is.
_SCALAR, _CONTAINER, _AS_OPERAND = range(3)
_GIVES = {
    "Making arrays": _CONTAINER,
    "Shapes and views": _AS_OPERAND,
    "astype": _AS_OPERAND,
    "copy": _AS_OPERAND,
}
_UFUNC_TOPICS = ("Elementwise", "Special functions")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_NOT_UFUNCS = ("where", "real", "imag", "angle", "sinc", "isreal", "iscomplex", "complex")

# Beside the reductions, NumPy takes `out` after the last positional parameter of these.
_ENDS_WITH_OUT = ("clip", "round", "dot", "outer", "cumsum", "cumprod", "concatenate", "stack")

# The array API's keywords that a function takes, though the table does not list them.
_STANDARD_KEYWORDS = {
    "Making arrays": "device",
    "fftfreq": "device",
    "rfftfreq": "device",
    "var": "correction",
    "std": "correction",
}

table = types.SimpleNamespace()


def _signature(parameters: str) -> inspect.Signature:
    found = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for item in filter(None, parameters.split(", ")):
        name, _, default = item.partition("=")
        if name.startswith("*"):
            kind = Parameter.KEYWORD_ONLY
            found += [Parameter(name[1:], Parameter.VAR_POSITIONAL)] if name[1:] else []
        else:
            value = ast.literal_eval(default) if default else Parameter.empty
            found.append(Parameter(name, kind, default=value))
    return inspect.Signature(found)


def deliver(
    result: Any, out: Any, casting: str = "same_kind", where: Any = True, *, whole: bool = False
) -> Any:
    """Writes a result to NumPy's `out`, which is an array or a tuple of them, and gives that.
    A `whole` result is not repeated to fill it."""
    if isinstance(result, tuple) and out is not None:
        if not isinstance(out, tuple) or len(out) != len(result):
            raise TypeError(f"out must be a tuple of {len(result)} arrays")
        return tuple(deliver(*pair, casting, where) for pair in zip(result, out, strict=True))
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if out is None:
        return result
    if not isinstance(out, _core.Array | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    check_casting(result.dtype, out.dtype, casting)
    if (result.shape if whole else np.broadcast_shapes(result.shape, out.shape)) != out.shape:
        raise ValueError(f"a result of shape {result.shape} does not fit out, of {out.shape}")
    result = table.astype(result, out.dtype)
    out[...] = result if where is True else table.where(where, result, out)
    return out


class Function(_core.Function):
    """A function of the table. Besides its own parameters, it takes NumPy's `out`, `device`,
    `dtype` and `order`."""

    __name__: str

    def __new__(cls, index: int, name: str, parameters: str, topic: str, summary: str) -> Any:
        items = parameters.split(", ")
        names = frozenset(item.partition("=")[0] for item in items)
        starred = next((i for i, item in enumerate(items) if item.startswith("*")), len(items))
        has_rest = starred < len(items) and items[starred] != "*"
        positional = sys.maxsize if has_rest else starred
        gives = _GIVES.get(name, _GIVES.get(topic, _SCALAR))
        self = super().__new__(cls, index, names, positional, gives)
        self.__name__ = self.__qualname__ = name
        self.__module__ = "quern"
        self.__doc__ = f"Gives {summary}."
        self.topic, self._parameters, self._names = topic, parameters, names
        self._positional = positional
        return self

    topic: str
    _parameters: str
    _positional: int
    _names: frozenset[str]
    __qualname__: str

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        keyword = _STANDARD_KEYWORDS.get(self.__name__) or _STANDARD_KEYWORDS.get(self.topic)
        return _signature(self._parameters + (f", *, {keyword}=None" if keyword else ""))

    def __repr__(self) -> str:
        return f"<quern.{self.__name__}({self._parameters})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.__name__,)

    def __get__(self, array: object, owner: object = None) -> Any:
        return self if array is None else types.MethodType(self, array)

    def _take(self, keywords: dict[str, Any], name: str, default: Any = None) -> Any:
        """The value of a keyword that the library's function does not have."""
        return default if name in self._names else keywords.pop(name, default)

    def _call_extended(self, args: tuple[Any, ...], given: dict[str, Any] | None) -> Any:
        keywords = dict(given or {})
        if self.topic == "Reductions" and self._parameters.startswith("a, axis=None"):
            args = self._name_numpys_positions(args, keywords)
        elif self.__name__ in _ENDS_WITH_OUT and len(args) == self._positional + 1:
            if "out" in keywords:
                raise TypeError(f"{self.__name__} got out twice")
            args, keywords["out"] = args[:-1], args[-1]
        out, dtype = self._take(keywords, "out"), self._take(keywords, "dtype")
        casting = self._take(keywords, "casting", "same_kind")
        device = device_for(self._take(keywords, "device"), args, keywords, out)
        if check_order(self._take(keywords, "order")) and self.topic != "Making arrays":
            raise UnsupportedError(f"{self.__name__} has no order='F'; transpose its argument")
        for without_effect in ("like", "subok", "overwrite_input", "check_finite"):
            self._take(keywords, without_effect)
        if dtype is not None or casting in ("no", "equiv", "safe"):
            with device:
                args = self._converted(
                    args, None if dtype is None else resolved(dtype, device), casting
                )
        if given and given.get("device") is not None:
            args = tuple(a.to_device(device) if hasattr(a, "_is_weak") else a for a in args)
        result = self._apply(device, args, keywords)
        return deliver(result, out, casting, whole=self.topic not in _UFUNC_TOPICS)

    def _name_numpys_positions(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """In NumPy's reductions, `out` and then the keywords may be given by their positions."""
        plain = 3 if "dtype" in self._names else 2
        later = ["out", *(name for name in ("ddof", "keepdims", "initial") if name in self._names)]
        named = dict(zip(later, args[plain:], strict=False))
        if len(args) > plain + len(later) or named.keys() & keywords.keys():
            return args
        keywords.update(named)
        return args[:plain]

    def _converted(self, args: tuple[Any, ...], dtype: Any, casting: str) -> tuple[Any, ...]:
        """The arguments for a function that computes in `dtype`, and has no such parameter."""
        if dtype is None:
            return args
        if self.__name__ == "einsum" and args and not isinstance(args[0], str):
            operands = range(0, len(args) - 1, 2)  # each is followed by a list of labels
            return tuple(
                _cast(a, dtype, casting) if i in operands else a for i, a in enumerate(args)
            )
        if self.__name__ in ("matmul", "vecdot", "einsum"):
            return tuple(a if isinstance(a, str) else _cast(a, dtype, casting) for a in args)
        if not args or not ("arrays" in self._names or "tup" in self._names):
            raise TypeError(f"{self.__name__} has no parameter 'dtype'; convert with astype")
        return [_cast(array, dtype, casting) for array in args[0]], *args[1:]


def _cast(value: Any, dtype: Any, casting: str) -> Any:
    kind = _kind(value)
    check_casting(np.result_type(kind(), dtype) if isinstance(kind, type) else kind, dtype, casting)
    return table.array(value, dtype)


def _kind(value: Any) -> Any:
    """An operand's type, for which Python's own int, float or complex says that it is weak."""
    if isinstance(value, _core.Array) and value._is_weak:
        value = value.dtype.type(0).item()
    if type(value) in (int, float, complex):
        return type(value)
    return value.dtype if hasattr(value, "dtype") else table.array(value).dtype


class ufunc(Function):
    """An elementwise function, with NumPy's `out`, `where` and `dtype`, and its methods."""

    @property
    def nin(self) -> int:
        """The number of operands."""
        return len(self._names)

    def _call_extended(self, args: tuple[Any, ...], given: dict[str, Any] | None) -> Any:
        keywords = dict(given or {})
        outs = args[self.nin :]
        out = keywords.pop("out", outs or None)
        where = keywords.pop("where", True)
        if where is not True and out is None:
            raise TypeError("where needs an out, which holds the other elements")
        with device_for(keywords.get("device"), args, out):
            result = super()._call_extended(args[: self.nin], keywords)
        return deliver(result, out, keywords.get("casting", "same_kind"), where)

    def _converted(self, args: tuple[Any, ...], dtype: Any, casting: str) -> tuple[Any, ...]:
        if len(args) != self.nin:
            return args
        theirs = getattr(np, self.__name__, None)
        if isinstance(theirs, np.ufunc):
            # NumPy knows the operands' types for a result: abs may take a complex for a float.
            given = (*map(_kind, args), *[None] * theirs.nout)
            wanted: Any = (*[None] * self.nin, *[dtype] * theirs.nout)
            kinds = theirs.resolve_dtypes(given, signature=wanted, casting=casting)  # type: ignore[arg-type]
            if dtype is None or self.__name__ in _COMPARISONS:
                return args
            return tuple(map(table.array, args, kinds))
        if dtype is not None and dtype.kind not in "fc":
            raise TypeError(f"{self.__name__} cannot give {dtype}")
        return args if dtype is None else tuple(_cast(value, dtype, casting) for value in args)

    def _check_binary(self, method: str) -> None:
        if self.nin != 2:
            raise ValueError(f"{method} needs a function of two operands")

    def outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        """The function of every pair, in the shape a.shape + b.shape."""
        self._check_binary("outer")
        with device_for(None, a, b):
            a, b = table.array(a), table.array(b)
        return self(a[(..., *[None] * b.ndim)], b, **keywords)

    def reduce(
        self,
        array: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        **keywords: Any,
    ) -> Any:
        """Combines the elements along the axes. It takes initial and where."""
        self._check_binary("reduce")
        return deliver(
            _folds.reduce(self, array, axis, dtype, keepdims, **keywords), out, whole=True
        )

    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        """The running result along an axis."""
        self._check_binary("accumulate")
        return deliver(_folds.accumulate(self, array, axis, dtype), out, whole=True)

    def reduceat(
        self, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None
    ) -> Any:
        """Combines the elements from each index up to the next one, or else takes that element."""
        self._check_binary("reduceat")
        with device_for(None, array, indices):
            return deliver(_folds.reduce_at(self, array, indices, axis, dtype), out, whole=True)

    def at(self, a: Any, indices: Any, b: Any, /) -> None:
        """a[indices] = f(a[indices], b) in place, once for each time that an index occurs."""
        self._check_binary("at")
        if not isinstance(a, _core.Array):
            raise TypeError("at writes to its first argument, which must be a Quern array")
        key = indices if isinstance(indices, tuple) else (indices,)
        with a.device:
            is_plain = all(
                not isinstance(i, slice | types.EllipsisType | None)
                and table.array(i).dtype.kind != "b"
                for i in key
            )
            if is_plain:
                a[...] = table.scatter_reduce(a, key, b, self.__name__)
                return
            places = table.reshape(table.arange(a.size), a.shape)[key]
        flat = table.scatter_reduce(table.ravel(a), places, b, self.__name__)
        a[...] = table.reshape(flat, a.shape)


def named(name: str) -> Function:
    """The table's function of that name."""
    return getattr(table, name)


def _fill_table() -> None:
    functions = []
    for index in itertools.count():
        row = _core.describe_function(index)
        if row is None:
            break
        name, parameters, topic, _ = row
        is_ufunc = topic in _UFUNC_TOPICS and "=" not in parameters and name not in _NOT_UFUNCS
        functions.append((ufunc if is_ufunc else Function)(index, *row))
        setattr(table, name, functions[-1])
    for index in itertools.count():
        alias = _core.describe_alias(index)
        if alias is None:
            break
        setattr(table, alias[0], functions[alias[1]])


def of_topics(*topics: str) -> dict[str, Function]:
    """The functions of those topics, under all their names."""
    return {name: function for name, function in vars(table).items() if function.topic in topics}


_fill_table()
