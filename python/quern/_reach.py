"""Finds by which names a traced function reaches arrays, to tell when one is bound to another."""

from __future__ import annotations

import collections
import functools
import itertools
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _core

# The search is by breadth, and ends after this many objects. A closure may reach a whole program.
MOST_OBJECTS = 50_000
MOST_ITEMS = 1_000  # of one container
_FOREIGN = sys.stdlib_module_names - {"__main__"} | {"quern", "numpy", "scipy"}
_PLAIN = {int, float, complex, bool, str, bytes, type(None)}

# Whether it is an attribute or an item, and its name or key.
Step = tuple[bool, Any]
Way = tuple[Step, ...]


class Binding(NamedTuple):
    """The way from a root to an array."""

    way: Way
    array: weakref.ref[_core.Array]

    def holds(self, root: Any) -> bool:
        try:
            for is_attribute, key in self.way:
                root = getattr(root, key) if is_attribute else root[key]
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        return root is not None and root is self.array()

    @property
    def name(self) -> str:
        """The last name on the way that a program has chosen."""
        keys = (key for is_attribute, key in self.way[::-1] if not is_attribute)
        return next((repr(key) for key in keys if isinstance(key, str)), "a name outside it")


def _is_foreign(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _FOREIGN


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, types.CodeType))
    return set(code.co_names).union(*inner)


def _parts_of_function(function: types.FunctionType) -> Iterator[tuple[Way, Any]]:
    for i, cell in enumerate(function.__closure__ or ()):
        try:
            yield ((True, "__closure__"), (False, i), (True, "cell_contents")), cell.cell_contents
        except ValueError:
            continue
    if _is_foreign(function.__globals__.get("__name__")):
        return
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
    return [
        "__dict__",
        *(name for name, item in members if type(item) is types.MemberDescriptorType),
    ]


def bindings(root: Any) -> list[Binding]:
    """The arrays that the root reaches through containers, attributes, closures and globals."""
    found = []
    seen = {id(root): root}
    queue: collections.deque[tuple[Way, Any]] = collections.deque([((), root)])
    count = 0
    while queue and count < MOST_OBJECTS:
        way, value = queue.popleft()
        for steps, part in _parts(value):
            count += 1
            if issubclass(type(part), _core.Array):
                found.append(Binding(way + steps, weakref.ref(part)))
            elif type(part) not in _PLAIN and id(part) not in seen:
                seen[id(part)] = part
                queue.append((way + steps, part))
    return found
