"""The exception for each of the library's errors."""

import re
from typing import Any

import numpy as np
from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError


class DeviceError(RuntimeError):
    """There is no device, or its driver failed."""


class BuildError(RuntimeError):
    """A kernel did not compile. The message holds the compiler's log."""


class TraceError(TypeError):
    """A function under jit needed the values of an array, which it does not have."""


class UnsupportedError(NotImplementedError):
    """The device, this build or this kind of array lacks the feature."""


# By qn_status.
_CLASSES: dict[int, type[Exception]] = {
    1: ValueError,
    2: ValueError,
    3: TypeError,
    4: IndexError,
    5: ValueError,
    6: TypeError,
    7: MemoryError,
    8: DeviceError,
    9: UnsupportedError,
    10: BuildError,
    11: DeviceError,
    12: OSError,
    13: ValueError,
    14: ValueError,
    15: LinAlgError,
}
# Python tells some errors apart that have one status in C.
_FINER: list[tuple[int, str, type[Exception]]] = [
    (2, r"axis -?\d+ is out of range", AxisError),
    (2, r"is not square in its last two axes", LinAlgError),
    (3, r"a tuple or list of one or more arrays$", ValueError),
    (3, r"(\d|inf) does not fit (a target of )?u?int", OverflowError),
    (3, r"nan does not fit (a target of )?u?int", ValueError),
    (12, r"No such file", FileNotFoundError),
    (12, r"Permission denied", PermissionError),
]


def exception(status: int, message: str) -> Exception:
    operation = re.sub(r"^qn_", "", message)
    if status == 9 and "needs values on the host" in message:
        return TraceError(
            f"{operation.partition(':')[0]}: this needs values on the host, which a function under"
            " jit does not have; return them, keep shapes independent of the data, and name the"
            " arguments that are sizes or axes in static_argnums"
        )
    if "cannot write to an input or to an array from outside" in message:
        operation = (
            "under jit, a function cannot write to an argument or to an array from outside; write"
            " to a copy and return that, or declare a kernel's pointer const"
        )
    for its_status, pattern, kind in _FINER:
        if status == its_status and re.search(pattern, message):
            return kind(operation)
    return _CLASSES.get(status, RuntimeError)(operation)


def check_order(order: str | None) -> bool:
    """Whether NumPy's `order` asks for column order."""
    if order not in (None, "C", "F", "A", "K"):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    return order == "F"


def check_casting(source: np.dtype[np.generic], target: np.dtype[np.generic], rule: str) -> None:
    if not np.can_cast(source, target, rule):  # type: ignore[arg-type]
        raise TypeError(f"{source} cannot be cast to {target} by the rule {rule!r}")


def chosen(choices: dict[Any, int], name: object, parameter: str) -> int:
    """The library's value for the name of a choice."""
    if name not in choices:
        raise ValueError(f"{parameter} is one of {', '.join(map(repr, choices))}, not {name!r}")
    return choices[name]


def positive(value: Any, parameter: str) -> Any:
    """An option for which the library takes 0 to mean its default, as None does here."""
    if value is not None and not value > 0:
        raise ValueError(f"{parameter} must be above 0, and is {value}")
    return 0 if value is None else value
