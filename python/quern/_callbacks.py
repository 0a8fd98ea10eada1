"""The progress functions of solvers and minimisers."""

from collections.abc import Callable
from typing import Any


def stoppable(
    callback: Callable[[Any], object] | None, progress: Callable[..., Any]
) -> Callable[..., bool] | None:
    """What the extension module calls: it gives False if the callback raises StopIteration, which
    is SciPy's way to stop. `progress` makes the callback's argument."""
    if callback is None:
        return None

    def goes_on(*facts: Any) -> bool:
        try:
            callback(progress(*facts))
        except StopIteration:
            return False
        return True

    return goes_on
