"""Gradients of Python functions, in reverse mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _rules, _tree
from ._conversion import asarray, differentiating
from ._devices import Device, device_for
from ._table import table


def is_variable(value: object) -> bool:
    return isinstance(value, _core.Array | np.ndarray | np.generic | float | complex | int)


def _watched(tree: Any, device: Device) -> tuple[Any, _tree.Structure, tuple[Any, ...]]:
    """The tree with a watched copy of each leaf, so that no other use of an array counts."""
    leaves: list[Any] = []
    structure = _tree.flatten(tree, leaves, is_variable)
    if not leaves:
        raise TypeError("the argument of a gradient holds no array")
    variables = tuple(_core.watch(asarray(leaf, device=device, copy=True)) for leaf in leaves)
    # The function gets copies of those, which it may write to.
    return _tree.unflatten(structure, map(table.copy, variables)), structure, variables


def _call_watched(
    function: Callable[..., Any], /, *args: Any, **keywords: Any
) -> tuple[Any, set[object]]:
    """The function's result, and the rules that its gradient needs."""
    before = differentiating.set(True)
    try:
        with _rules.collected() as rules:
            return function(*args, **keywords), rules
    finally:
        differentiating.reset(before)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the value of `function`, a real scalar, and its gradient.

    The gradient is for the arguments at `argnums`, and has their structure, shapes and types. For a
    complex argument it is the direction of steepest ascent. With `has_aux`, the function gives a
    pair, of which only the first is differentiated.
    """

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **keywords: Any) -> tuple[Any, Any]:
        places = [argnums] if isinstance(argnums, int) else list(argnums)
        if any(not -len(args) <= place < len(args) for place in places):
            raise TypeError(f"argnums is {argnums}, and there are {len(args)} positional arguments")
        device = device_for(None, args, keywords)
        chosen, structure, variables = _watched([args[place] for place in places], device)
        arguments = list(args)
        for place, argument in zip(places, chosen, strict=True):
            arguments[place] = argument
        value, _held = _call_watched(function, *arguments, **keywords)
        if has_aux and not (isinstance(value, tuple | list) and len(value) == 2):
            raise TypeError("with has_aux, the function gives a pair of the loss and anything else")
        loss = value[0] if has_aux else value
        if not is_variable(loss):
            raise TypeError(f"the loss must be one real number, not a {type(loss).__name__}")
        gradients = _tree.unflatten(structure, iter(table.grad(loss, variables)))
        return value, gradients[0] if isinstance(argnums, int) else tuple(gradients)

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient alone, as value_and_grad does; with `has_aux`, the pair
    of the gradient and the function's second result."""
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **keywords: Any) -> Any:
        value, gradient = both(*args, **keywords)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def vjp(function: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The function's result, and a function from a cotangent of that result's structure to its
    product with the Jacobian, as a tuple with an item for each argument."""
    device = device_for(None, primals)
    arguments, structure, variables = _watched(primals, device)
    result, rules = _call_watched(function, *arguments)
    outputs: list[Any] = []
    layout = _tree.flatten(result, outputs, is_variable)

    def pull_back(cotangent: Any) -> Any:
        _rules.hold(rules)
        cotangents = tuple(_tree.leaves_like(layout, cotangent, "the cotangent"))
        gradients = _core.vjp(device, tuple(outputs), cotangents, variables)
        return _tree.unflatten(structure, iter(gradients))

    return result, pull_back


def with_gradient(rule: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that gives a function of arrays, such as one that launches a kernel, its rule.

    rule(inputs, outputs, cotangents) gets three tuples. It gives a tuple with the gradient for each
    input, or None where that has none.
    """

    def checked(*arrays: tuple[Any, ...]) -> tuple[Any, ...]:
        gradients = rule(*arrays)
        if not isinstance(gradients, tuple | list) or len(gradients) != len(arrays[0]):
            raise TypeError(f"the rule must give a tuple of {len(arrays[0])} gradients")
        return tuple(gradients)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        rule_for = functools.cache(_rules.Rule)

        @functools.wraps(function, updated=())
        def with_rule(*args: Any) -> Any:
            device = device_for(None, args)
            inputs = tuple(asarray(argument, device=device) for argument in args)
            result = function(*map(table.stop_gradient, inputs))
            outputs = result if isinstance(result, tuple) else (result,)
            applied = rule_for((device, checked, len(inputs), len(outputs)))
            _rules.hold([applied])
            results = _core.with_gradient(device, outputs, inputs, (applied.number,))
            return results if isinstance(result, tuple) else results[0]

        return with_rule

    return decorate
