"""Finds by which names a traced function reaches its values, to tell when one is bound anew."""

from __future__ import annotations

import collections
import enum
import functools
import itertools
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _core

# The search is by breadth, and ends after this many objects. A closure may reach a whole program.
MOST_OBJECTS = 50_000
MOST_ITEMS = 1_000  # of one container
MOST_CONSTANTS = 500  # since each call checks them all
_FOREIGN = sys.stdlib_module_names - {"__main__"} | {"quern", "numpy", "scipy"}
# What is watched by its value, and what by its identity.
_VALUES = (int, float, complex, str, bytes, type(None), enum.Enum, np.number, np.bool, np.dtype)
_OBJECTS = (np.ndarray, types.FunctionType, _core.Function)
_LEAVES = (*_VALUES, np.ndarray, _core.Array, _core.Function)
# Python follows these, though no code names them.
_PYTHONS_NAMES = """__closure__ cell_contents __globals__ __defaults__ __dict__ __class__ __mro__
    __self__ __func__ __wrapped__ __call__ __getitem__ func args keywords fget""".split()

# Whether it is an attribute or an item, and its name or key. Two Nones stand for a list's length.
Step = tuple[bool | None, Any]
Way = tuple[Step, ...]
# For the first way to an object, the others.
Aliases = dict[Way, list[Way]]


class Binding(NamedTuple):
    """The way from a root to a value, or to an object to which `held` is a weak reference."""

    way: Way
    held: Any

    @property
    def name(self) -> str:
        """The last name on the way that a program has chosen."""
        keys = (key for is_attribute, key in self.way[::-1] if not is_attribute)
        return next((repr(key) for key in keys if isinstance(key, str)), "a name outside it")


def _is_foreign(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _FOREIGN


def _names_in(code: types.CodeType) -> set[str]:
    """The code's globals and attributes, and its strings, which may be keys."""
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, types.CodeType))
    strings = (item for item in code.co_consts if isinstance(item, str))
    return set(code.co_names).union(strings, *inner)


def _parts_of_function(function: types.FunctionType) -> Iterator[tuple[Way, Any]]:
    for i, cell in enumerate(function.__closure__ or ()):
        try:
            yield ((True, "__closure__"), (False, i), (True, "cell_contents")), cell.cell_contents
        except ValueError:
            continue
    if _is_foreign(function.__globals__.get("__name__")):
        return
    if function.__defaults__:
        yield ((True, "__defaults__"),), function.__defaults__
    names = _names_in(function.__code__)
    for name in names & function.__globals__.keys():
        way, value = ((True, "__globals__"), (False, name)), function.__globals__[name]
        if not isinstance(value, types.ModuleType):
            yield way, value
        elif not _is_foreign(value.__name__):
            for inner in names & vars(value).keys():
                yield (*way, (True, "__dict__"), (False, inner)), vars(value)[inner]


def _parts(value: Any) -> Iterator[tuple[Way, Any]]:
    """What an object holds. No property is called."""
    kind = type(value)
    if issubclass(kind, dict | types.MappingProxyType):
        for key, item in list(itertools.islice(value.items(), MOST_ITEMS)):
            yield ((False, key),), item
    elif issubclass(kind, list | tuple | collections.deque):
        if not issubclass(kind, tuple):
            yield ((None, None),), len(value)
        for i, item in enumerate(list(itertools.islice(value, MOST_ITEMS))):
            yield ((False, i),), item
    elif kind is types.FunctionType:
        yield from _parts_of_function(value)
    elif issubclass(kind, type):
        if not _is_foreign(value.__module__):
            yield from ((((True, name),), getattr(value, name)) for name in ("__dict__", "__mro__"))
    elif issubclass(kind, types.ModuleType):
        return
    else:
        yield ((True, "__class__"),), kind
        for name in _attributes(kind):
            try:
                yield ((True, name),), object.__getattribute__(value, name)
            except AttributeError:
                continue


def _attributes(kind: type) -> list[str]:
    if kind is types.MethodType:
        return ["__self__", "__func__"]
    if kind is functools.partial:
        return ["func", "args", "keywords"]
    if kind is property:
        return ["fget"]
    if _is_foreign(kind.__module__):
        # Of a function under jit, only the function counts, and not its routines.
        return ["__dict__" if kind is types.SimpleNamespace else "__wrapped__"]
    members = (item for base in kind.__mro__ for item in vars(base).items())
    # An object may come to hide a value of its class.
    kinds = types.MemberDescriptorType, *_LEAVES
    return ["__dict__", *(name for name, item in members if issubclass(type(item), kinds))]


def _search(root: Any, names: set[str] | None = None) -> tuple[list[tuple[Way, Any]], Aliases]:
    """What the root reaches through containers, attributes, closures and globals, and by which
    ways. With `names`, no way has any other name on it."""
    found: list[tuple[Way, Any]] = []
    aliases: Aliases = {}
    seen: dict[int, tuple[Way, Any]] = {id(root): ((), root)}
    queue = collections.deque(seen.values())
    while queue and len(found) < MOST_OBJECTS:
        start, value = queue.popleft()
        for steps, part in _parts(value):
            if names is not None and any(type(key) is str and key not in names for _, key in steps):
                continue
            way = start + steps
            found.append((way, part))
            if issubclass(type(part), _LEAVES):
                continue
            if id(part) in seen:
                aliases.setdefault(seen[id(part)][0], []).append(way)
            else:
                seen[id(part)] = way, part
                queue.append((way, part))
    return found, aliases


def _with_aliases(bindings: Iterable[Binding], aliases: Aliases) -> tuple[Binding, ...]:
    """After `best = params`, the function may have used either name, so both are watched."""
    found = []
    for way, held in bindings:
        found.append(Binding(way, held))
        for length in range(1, len(way)):
            found += [
                Binding(other + way[length:], held) for other in aliases.get(way[:length], ())
            ]
    return tuple(found)


class Arrays:
    """The Quern arrays within reach of a function that is about to be traced."""

    def __init__(self, root: Any) -> None:
        found, self._aliases = _search(root)
        self._found = [(way, a) for way, a in found if issubclass(type(a), _core.Array)]
        self._start = _core.tick()

    def used(self) -> tuple[Binding, ...]:
        """The bindings of those that have been operands since."""
        chosen = (
            Binding(way, weakref.ref(a)) for way, a in self._found if a._used_at >= self._start
        )
        return _with_aliases(chosen, self._aliases)


def constants(root: Any) -> tuple[Binding, ...]:
    """The bindings of the numbers, strings, NumPy arrays and functions that a trace may fix.

    Nothing tells which of those a function has read, so they are the ones that its code, or code
    that it names, has a name for. A count of steps that only other methods use is not among them.
    """
    names, count = set(_PYTHONS_NAMES), 0
    while count < len(names):
        count = len(names)
        found, aliases = _search(root, names)
        for _, value in found:
            if type(value) is types.FunctionType and not _is_foreign(
                value.__globals__.get("__name__")
            ):
                names |= _names_in(value.__code__)
    bindings = []
    for way, value in found:
        # Without an attribute, the way leads through the arguments' tuples, which never change.
        if not any(is_attribute for is_attribute, _ in way):
            continue
        if issubclass(type(value), _VALUES):
            bindings.append(Binding(way, value))
        elif issubclass(type(value), _OBJECTS):
            bindings.append(Binding(way, weakref.ref(value)))
    nearest = sorted(_with_aliases(bindings, aliases), key=lambda binding: len(binding.way))
    return tuple(nearest[:MOST_CONSTANTS])
