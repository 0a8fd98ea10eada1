"""jit: Python functions as routines, which are traced once and then replayed."""

from __future__ import annotations

import functools
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from . import _core, _reach, _rules, _tree
from ._devices import Device, device_for
from ._errors import TraceError

P = ParamSpec("P")
R = TypeVar("R")

MOST_ROUTINES = 128
# A routine's outputs are counted before its body runs. A first try leaves room for this many more
# than it has inputs, and a function that gives still more is traced a second time.
SPARE_OUTPUTS = 4

_ARRAYS = (_core.Array, np.ndarray, np.generic)


def is_array(value: object) -> bool:
    return isinstance(value, _ARRAYS)


def _is_input(value: object) -> bool:
    return isinstance(value, _ARRAYS) or type(value) in (float, int, complex)


@dataclass(frozen=True)
class _Static:
    """An argument that is part of the trace. Its structure tells 1 from 1.0, even in a tuple."""

    __wrapped__: _tree.Structure  # by this name, the search for bindings looks into it

    @classmethod
    def of(cls, value: Any) -> _Static:
        return cls(_tree.flatten(value, [], lambda _: False))

    @property
    def value(self) -> Any:
        return _tree.unflatten(self.__wrapped__, iter(()))


class _TooManyOutputs(Exception):
    pass


class _Body:
    """What a routine calls. It knows the structure of the arguments, and learns the result's."""

    def __init__(self, function: Callable[..., Any], arguments: Any, how: str, room: int) -> None:
        self.function, self.arguments, self.how, self.room = function, arguments, how, room
        self.result: _tree.Structure = None
        self.owner: weakref.ref[Any] | None = None
        self.arrays: tuple[_reach.Binding, ...] = ()
        self.bindings: tuple[_reach.Binding, ...] = ()  # of those arrays, and of constants
        self.rules: set[object] = set()

    def _root(self) -> tuple[Any, ...]:
        return self.function, self.owner and self.owner(), self.arguments

    def rebound(self, bindings: tuple[_reach.Binding, ...]) -> _reach.Binding | None:
        """The first of the names that holds something else now."""
        return _core.first_changed(self._root(), bindings)

    def __call__(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        args, keywords = _tree.unflatten(self.arguments, iter(inputs))
        args = [a.value if isinstance(a, _Static) else a for a in args]
        keywords = {k: a.value if isinstance(a, _Static) else a for k, a in keywords.items()}
        if self.owner is not None:
            args.insert(0, self.owner())
        constants, within_reach = _reach.constants(self._root()), _reach.Arrays(self._root())
        given = _identities((args, keywords))
        with device_for(None, inputs), _rules.collected() as self.rules:
            result = self.function(*args, **keywords)
        outputs = self._outputs(result) if self.how == "run" else self._next_state(result)
        for output in outputs:
            _core.mark_used(output)
        if not outputs and _identities((args, keywords)) != given:
            raise TraceError(
                "under jit, a function has copies of its lists and dictionaries, so this change"
                " would be lost; return them"
            )
        self.arrays = within_reach.used()
        # What the function changes itself, such as a count of its traces, is not watched.
        self.bindings = self.arrays + tuple(c for c in constants if not self.rebound((c,)))
        if (binding := self.rebound(self.arrays)) is not None:
            raise TraceError(
                f"under jit, a function cannot bind {binding.name} to another array; take that as"
                " an argument, and return its next value"
            )
        return tuple(outputs)

    def _outputs(self, result: Any) -> list[Any]:
        outputs: list[Any] = []
        self.result = _tree.flatten(result, outputs, is_array)
        _check_holds_no_arrays(self.result)
        if len(outputs) > self.room:
            self.room = len(outputs)
            raise _TooManyOutputs
        return outputs

    def _next_state(self, result: Any) -> list[Any]:
        self.result = _state_of(self.arguments)
        if self.how == "repeat":
            return _tree.leaves_like(self.result, result, "the next state")
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("for until, the function gives the next state and whether it is done")
        return [*_tree.leaves_like(self.result, result[0], "the next state"), result[1]]


def _identities(tree: Any) -> list[int]:
    arrays: list[Any] = []
    _tree.flatten(tree, arrays, is_array)
    return [id(array) for array in arrays]


def _state_of(arguments: Any) -> _tree.Structure:
    positional = arguments[2][0]
    return positional[2][0]


def _check_holds_no_arrays(structure: _tree.Structure) -> None:
    """Any other object among the results would be the same one at every call."""
    if structure is None:
        return
    kind, value, children = structure
    if children is None and _core.device_in(getattr(value, "__dict__", None)) is not None:
        raise TypeError(f"jit cannot give arrays in a {kind.__name__}; use a tuple or a dictionary")
    for child in children or ():
        _check_holds_no_arrays(child)


def _check_static(
    numbers: set[int], names: set[str], parameters: Mapping[str, inspect.Parameter]
) -> None:
    kinds = {parameter.kind for parameter in parameters.values()}
    count = sys.maxsize if inspect.Parameter.VAR_POSITIONAL in kinds else len(parameters)
    unknown: list[int | str] = [number for number in numbers if not 0 <= number < count]
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        unknown += names - parameters.keys()
    if unknown:
        raise ValueError(
            f"{unknown[0]!r} is to be static, but is none of ({', '.join(parameters)})"
        )


class _Method:
    """A function under jit with the object whose method it is."""

    def __init__(self, function: Jitted[..., Any], instance: object) -> None:
        self.__func__, self.__self__ = function, instance
        self.__wrapped__ = types.MethodType(function._function, instance)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.__func__._run("run", 1, args, keywords, self.__self__)[0]

    def repeat(self, count: int, state: Any, /, *args: Any, **keywords: Any) -> Any:
        return self.__func__._run("repeat", count, (state, *args), keywords, self.__self__)[0]

    def until(self, most_steps: int, state: Any, /, *args: Any, **keywords: Any) -> tuple[Any, int]:
        return self.__func__._run("until", most_steps, (state, *args), keywords, self.__self__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__func__, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Method) and self.__wrapped__ == other.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.__self__, self.__name__)


class Jitted(Generic[P, R]):
    """A function under jit."""

    def __init__(
        self, function: Callable[P, R], numbers: Iterable[int], names: Iterable[str]
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._numbers, self._names = set(numbers), set(names)
        if self._numbers or self._names:
            parameters = inspect.signature(function).parameters
            _check_static(self._numbers, self._names, parameters)
            self._names |= {name for i, name in enumerate(parameters) if i in self._numbers}
            self._numbers |= {i for i, name in enumerate(parameters) if name in self._names}
        self._routines: dict[Any, tuple[_core.Routine, _Body]] = {}

    def __call__(self, *args: P.args, **keywords: P.kwargs) -> R:
        return self._run("run", 1, args, keywords)[0]

    def repeat(self, count: int, state: Any, /, *args: Any, **keywords: Any) -> Any:
        """The state after `count` steps of state = f(state, *args), with no Python between them.

        The state is an array, or tuples and dictionaries of them. Small steps run inside one
        kernel, and a stencil takes several steps at a time.
        """
        return self._run("repeat", count, (state, *args), keywords)[0]

    def until(self, most_steps: int, state: Any, /, *args: Any, **keywords: Any) -> tuple[Any, int]:
        """Steps of state, done = f(state, *args) until done, or for `most_steps`.

        It gives the last state and the number of steps.
        """
        return self._run("until", most_steps, (state, *args), keywords)

    def __get__(self, instance: object, owner: object = None) -> Any:
        if instance is None:
            return self
        # An object with a value, such as a named tuple of arrays, is an argument like any other.
        kind = type(instance)
        if kind.__hash__ is object.__hash__ and kind.__weakrefoffset__:
            return _Method(self, instance)
        return types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A decorated function has taken its own name, so it is pickled by that."""
        name = getattr(self._function, "__qualname__", "")
        if getattr(inspect.getmodule(self._function), name, None) is self:
            return name
        return Jitted, (self._function, self._numbers, self._names)

    def _run(
        self,
        how: str,
        steps: int,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        owner: object = None,
    ) -> tuple[Any, int]:
        if self._numbers or self._names:
            args = tuple(
                _Static.of(a) if i in self._numbers else a
                for i, a in enumerate(args, owner is not None)
            )
            keywords = {k: _Static.of(a) if k in self._names else a for k, a in keywords.items()}
        inputs: list[Any] = []
        structure = _tree.flatten((args, keywords), inputs, _is_input)
        device = _core.device_in(inputs) or device_for(None)
        specs = tuple([(x.shape, x.dtype) if is_array(x) else type(x) for x in inputs])
        key = id(owner), how, device, structure, specs
        try:
            entry = self._routines.get(key)
        except TypeError as error:
            raise TypeError(f"an argument that is no array must be hashable: {error}") from None
        if entry is None or (entry[1].bindings and entry[1].rebound(entry[1].bindings)):
            entry = self._compile(key, device, self._body(how, structure, args, owner), len(inputs))
        routine, body = entry
        try:
            outputs, steps = routine.run(tuple(inputs), steps, how == "until")
        except _TooManyOutputs:
            routine, _ = self._compile(key, device, body, len(inputs))
            outputs, steps = routine.run(tuple(inputs), steps, False)
        # What this routine has used, so has a trace or a gradient around it.
        for binding in body.arrays:
            _core.mark_used(binding.held())
        _rules.hold([body])
        return _tree.unflatten(body.result, iter(outputs)), steps

    def _body(self, how: str, structure: Any, args: tuple[Any, ...], owner: object) -> _Body:
        leaves: list[Any] = []
        state = _tree.flatten(args if how == "run" else args[0], leaves, _is_input)
        spare = {"run": SPARE_OUTPUTS, "repeat": 0, "until": 1}[how]
        body = _Body(self._function, structure, how, len(leaves) + spare)
        body.result = state
        if owner is not None:
            jitted, number = weakref.ref(self), id(owner)
            body.owner = weakref.ref(owner, lambda _: Jitted._forget(jitted(), number))
        return body

    @staticmethod
    def _forget(jitted: Jitted[..., Any] | None, owner_id: int) -> None:
        """Frees the routines of an object that is gone, and the arrays that they hold."""
        routines = {} if jitted is None else jitted._routines
        for key in list(routines):
            if key[0] == owner_id:
                routines.pop(key, None)

    def _compile(
        self, key: Any, device: Device, body: _Body, input_count: int
    ) -> tuple[_core.Routine, _Body]:
        if key not in self._routines and len(self._routines) >= MOST_ROUTINES:
            self._routines.pop(next(iter(self._routines)), None)
        # The garbage collector could not see the library's reference, nor free an object that has
        # said self.step = jit(self._step).
        routine = _core.Routine(device, weakref.proxy(body), input_count, body.room)
        entry = self._routines[key] = routine, body
        return entry


@overload
def jit(
    function: Callable[P, R],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> Jitted[P, R]: ...
@overload
def jit(
    *, static_argnums: int | Iterable[int] = (), static_argnames: str | Iterable[str] = ()
) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> Any:
    """The function as a routine: traced once for each set of shapes and types, and then replayed.

    Arguments and results are arrays, or tuples, lists and dictionaries of them. Python's ints and
    floats among the arguments are values, so new ones trace nothing; name those that are sizes or
    axes in `static_argnums` or `static_argnames`. Any other argument is static.

    The function cannot read values on the host, nor write to its arguments. It sees the present
    values of the Quern arrays that it reaches otherwise, and is traced again if a name that it used
    holds another array, number, string or function.
    """
    numbers = [static_argnums] if isinstance(static_argnums, int) else static_argnums
    names = [static_argnames] if isinstance(static_argnames, str) else static_argnames
    if function is None:
        return lambda decorated: Jitted(decorated, numbers, names)
    return Jitted(function, numbers, names)


def eval(*trees: Any) -> Any:
    """Starts computing the arrays in the arguments together, and gives the arguments back.

    No program needs this, since a read computes what it needs. It serves to time work, with
    finish, and to start work before its result is needed.
    """
    arrays: list[Any] = []
    _tree.flatten(trees, arrays, lambda value: isinstance(value, _core.Array))
    for device in dict.fromkeys(array.device for array in arrays):
        _core.evaluate(device, tuple(array for array in arrays if array.device is device))
    return trees[0] if len(trees) == 1 else trees
