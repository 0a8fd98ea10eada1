"""Minimises a Python function, with gradients that are worked out from the function itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core, _rules, _tree
from ._callbacks import stoppable
from ._conversion import asarray
from ._devices import device_for
from ._errors import chosen, positive
from ._gradients import is_variable
from ._jit import is_array

# The values of qn_minimize_method.
_METHODS = {"lbfgs": 0, "adam": 1}


class MinimizeProgress(NamedTuple):
    """The loss, the gradient's largest magnitude, and the counts of iterations and evaluations."""

    fun: float
    max_gradient: float
    nit: int
    nfev: int


class MinimizeResult(NamedTuple):
    """What minimize found, with SciPy's names. `x` has the structure of the starting point.

    `message` is "small gradient" or "small decrease", which count as a `success`, or "iteration
    limit", "no descent" (as at the limit of rounding), "not finite" or "stopped".
    """

    x: Any
    success: bool
    message: str
    fun: float
    max_gradient: float
    nit: int
    nfev: int


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    method: str = "lbfgs",
    *,
    tol: float | None = None,
    ftol: float | None = None,
    maxiter: int = 1000,
    history: int = 10,
    learning_rate: float = 0.001,
    betas: tuple[float, float] = (0.9, 0.999),
    callback: Callable[[MinimizeProgress], object] | None = None,
) -> MinimizeResult:
    """Minimises the real scalar fun(x, *args), which is traced once, as under jit.

    `x0` is a float or complex array, or tuples and dictionaries of them. As in SciPy, a list of
    numbers is one array. It stops when the gradient's largest element is at most `tol`, and also at
    most that fraction of its first value. The fraction is enough once no step lowers the loss. The
    default is 1e-5 in float32 and 1e-8 in float64.

    The `method` "lbfgs" remembers `history` steps, and also stops at one that lowers the loss by no
    more than the part `ftol` of it. "adam" takes a `learning_rate` and `betas`. `callback` runs
    after each iteration, and may raise StopIteration.
    """
    options = (
        *(chosen(_METHODS, method, "method"), positive(history, "history")),
        *(positive(maxiter, "maxiter"), positive(tol, "tol"), positive(ftol, "ftol")),
        *(
            positive(learning_rate, "learning_rate"),
            *(positive(beta, "each of betas") for beta in betas),
        ),
    )
    device = device_for(None, x0, args)
    if isinstance(x0, list) and all(type(item) in (int, float) for item in x0):
        x0 = asarray([float(item) for item in x0], device=device)
    inputs: list[Any] = []
    variables = _tree.flatten(x0, inputs, is_variable)
    count = len(inputs)
    if not count:
        raise TypeError("x0 holds no array")
    inputs = [asarray(x, device=_core.device_in(x) or device) for x in inputs]
    others = _tree.flatten(args if isinstance(args, tuple) else (args,), inputs, is_array)

    def body(arrays: tuple[Any, ...]) -> tuple[Any]:
        leaves = iter(arrays)
        with device:
            loss = fun(_tree.unflatten(variables, leaves), *_tree.unflatten(others, leaves))
        if not is_variable(loss):
            raise TypeError(f"the loss must be one real number, not a {type(loss).__name__}")
        return (loss,)

    routine = _core.Routine(device, body, len(inputs), 1)
    progress = stoppable(callback, MinimizeProgress._make)
    with _rules.collected():
        found, reason, numbers = _core.minimize(routine, tuple(inputs), count, options, progress)
    x = _tree.unflatten(variables, iter(found))
    return MinimizeResult(x, reason in ("small gradient", "small decrease"), reason, *numbers)
