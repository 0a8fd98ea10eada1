"""Keeps gradient rules, and routines' bodies, for as long as a gradient may pass through them.

The library knows a rule by a number, and never says when it has done with one. But only a gradient,
a trace or a minimiser that was under way when the rule was applied can call it, so those hold it.
"""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._errors import UnsupportedError

_numbers = itertools.count(1)
_alive: weakref.WeakValueDictionary[int, Rule] = weakref.WeakValueDictionary()
# Those of all threads, since a function may have other threads work for it.
_holders: dict[int, set[object]] = {}


class Rule:
    """`parts` are the device, the function, and the numbers of its inputs and of its outputs."""

    def __init__(self, parts: tuple[Any, Callable[..., Any], int, int]) -> None:
        self.parts, self.number = parts, next(_numbers)
        _alive[self.number] = self


def find(number: int) -> tuple[Any, ...]:
    """The parts of a rule, for the extension module."""
    rule = _alive.get(number)
    if rule is None:
        raise UnsupportedError("a function with a gradient rule was freed; keep a reference to it")
    return rule.parts


def hold(rules: Iterable[object]) -> None:
    """Gives the rules to all that is under way."""
    for holder in list(_holders.values()):
        holder.update(rules)


@contextlib.contextmanager
def collected() -> Iterator[set[object]]:
    """The set of the rules that are applied in the block."""
    rules: set[object] = set()
    _holders[id(rules)] = rules
    try:
        yield rules
    finally:
        del _holders[id(rules)]
