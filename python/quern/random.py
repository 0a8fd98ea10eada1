"""Random numbers with the names of numpy.random. They are made on the device, and are not NumPy's.

A generator is a seed and a count of its calls, which picks the stream. Under jit the count would be
fixed, so pass a seed as an argument there, and call quern.normal or quern.uniform with it.
"""

from __future__ import annotations

import itertools
import operator
import secrets
from typing import Any

import numpy as np

from ._array import Array
from ._conversion import asarray
from ._devices import device_for
from ._errors import TraceError
from ._numpy import shape
from ._table import Function, table


def _shape(size: Any, *parameters: Any) -> Any:
    return np.broadcast_shapes(*map(shape, parameters)) if size is None else size


class Generator:
    """Draws other numbers at each call. The same seed gives the same ones on every device."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = secrets.randbits(63) if seed is None else operator.index(seed)
        self._streams = itertools.count()

    def _draw(self, function: Function, *args: Any, **keywords: Any) -> Array:
        if device_for(None, args)._is_tracing:
            raise TraceError(
                "under jit, a generator would give the same numbers at each call; pass a seed as an"
                f" argument, and call quern.{function.__name__} with it"
            )
        return function(*args, **keywords, seed=self._seed, stream=next(self._streams))

    def random(self, size: Any = None, dtype: Any = float) -> Array:
        """Floats from 0 up to and without 1."""
        return self._draw(table.uniform, _shape(size), dtype=dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Array:
        """Floats from low up to and without high."""
        return self._draw(table.uniform, _shape(size, low, high), low, high)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Array:
        """Normal floats with mean 0 and deviation 1."""
        return self._draw(table.normal, _shape(size), dtype=dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Array:
        """Normal floats with mean loc and deviation scale."""
        return self._draw(table.normal, _shape(size, loc, scale), loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Array:
        """Floats whose logarithms are normal."""
        return table.exp(self.normal(mean, sigma, size))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Array:
        """Exponential floats with mean scale."""
        return self._draw(table.exponential, _shape(size, scale), scale)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Array:
        """Integers from low up to high, or from 0 up to low; with `endpoint`, that end included."""
        if high is None:
            low, high = 0, low
        lengths = _shape(size, low, high)
        return self._draw(table.integers, lengths, low, high + endpoint, dtype=dtype)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Array:
        """A sample of an array's slices, or of the integers below a number."""
        return self._draw(table.choice, a, size, replace, p, axis)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """An array's slices, or the integers below a number, in a random order."""
        return self._draw(table.permutation, x, axis)

    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Puts the slices in a random order, in place."""
        asarray(x, copy=False)[...] = self.permutation(x, axis)


def default_rng(seed: int | Generator | None = None) -> Generator:
    """A generator; without a seed, one that differs from run to run."""
    return seed if isinstance(seed, Generator) else Generator(seed)


_shared = Generator()


def seed(seed: int | None = None) -> None:
    """Starts the generator of this module's functions anew."""
    Generator.__init__(_shared, seed)


def rand(*shape: int) -> Array:
    """Floats from 0 up to and without 1."""
    return _shared.random(shape)


def randn(*shape: int) -> Array:
    """Normal floats with mean 0 and deviation 1."""
    return _shared.standard_normal(shape)


random, uniform, randint = _shared.random, _shared.uniform, _shared.integers
normal, standard_normal, lognormal = _shared.normal, _shared.standard_normal, _shared.lognormal
exponential, choice = _shared.exponential, _shared.choice
permutation, shuffle = _shared.permutation, _shared.shuffle
