"""Random numbers with the names of numpy.random. They are made on the device, and are not NumPy's.

A generator is a seed and a count of its calls, which picks the stream. Under jit the count would be
fixed, so pass a seed as an argument there, and call quern.normal or quern.uniform with it.
"""

from __future__ import annotations

import operator
import secrets
import threading
from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._conversion import asarray
from ._devices import device_for
from ._errors import TraceError
from ._numpy import shape
from ._table import Function, table

_counting = threading.Lock()


def _seed(seed: Any) -> int:
    """The library's 64 bits for what NumPy takes: None, any natural number, or a list of them."""
    if seed is None:
        return secrets.randbits(63)
    if not shape(seed) and 0 <= operator.index(seed) < 2**64:
        return operator.index(seed)
    entropy = [operator.index(item) for item in (seed if shape(seed) else [seed])]
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])


def _shape(size: Any, *parameters: Any) -> Any:
    return np.broadcast_shapes(*map(shape, parameters)) if size is None else size


def _positive(value: Any, name: str, may_be_zero: bool = False) -> Any:
    """Refuses a bad parameter. One that is on a device is read for that."""
    host = np.asarray(value)
    if not np.all(host >= 0 if may_be_zero else host > 0):
        raise ValueError(f"{name} must be {'at least' if may_be_zero else 'above'} 0")
    return value


class Generator:
    """Draws other numbers at each call. The same seed gives the same ones on every device."""

    def __init__(self, seed: Any = None) -> None:
        self._seed, self._calls = _seed(seed), 0

    def _draw(self, function: Function, *args: Any, **keywords: Any) -> Array:
        if device_for(None, args)._is_tracing:
            raise TraceError(
                "under jit, a generator would give the same numbers at each call; pass a seed as an"
                f" argument, and call quern.{function.__name__} with it"
            )
        with _counting:
            stream, self._calls = self._calls, self._calls + 1
        return function(*args, **keywords, seed=self._seed, stream=stream)

    def random(self, size: Any = None, dtype: Any = float) -> Array:
        """Floats from 0 up to and without 1."""
        return self._draw(table.uniform, _shape(size), dtype=dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Array:
        """Floats from low up to and without high."""
        if not shape(low) and not shape(high):
            return self._draw(table.uniform, _shape(size), low, high, dtype=float)
        with device_for(None, low, high):
            lengths = _shape(size, low, high)
            span = table.broadcast_to(table.subtract(high, low), lengths)
            return self.random(lengths) * span + low

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Array:
        """Normal floats with mean 0 and deviation 1."""
        return self._draw(table.normal, _shape(size), dtype=dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Array:
        """Normal floats with mean loc and deviation scale."""
        return self._draw(table.normal, _shape(size, loc, scale), loc, scale, dtype=float)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Array:
        """Floats whose logarithms are normal."""
        return table.exp(self.normal(mean, sigma, size))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Array:
        """Exponential floats with mean scale."""
        return self._draw(table.exponential, _shape(size, scale), scale, dtype=float)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = float) -> Array:
        """Floats of the gamma distribution with scale 1."""
        return self._draw(table.standard_gamma, _shape(size, shape), shape, dtype=dtype)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Array:
        """Floats of the gamma distribution."""
        with device_for(None, shape, scale):
            drawn = self.standard_gamma(shape, _shape(size, shape, scale))
            return drawn * table.broadcast_to(_positive(scale, "scale", True), drawn.shape)

    def chisquare(self, df: Any, size: Any = None) -> Array:
        """Sums of the squares of df normal floats."""
        return self.gamma(table.divide(_positive(df, "df"), 2), 2.0, size)

    def standard_t(self, df: Any, size: Any = None) -> Array:
        """Floats of Student's t distribution."""
        with device_for(None, df):
            spread = table.sqrt(self.chisquare(df, size) / df)
            return self.standard_normal(spread.shape) / spread

    def _log_gamma(self, a: Any, size: Any) -> Array:
        """The logarithms of gamma draws, which a small parameter would round to 0."""
        return table.log(self.standard_gamma(table.add(a, 1), size)) - self.exponential(1, size) / a

    def beta(self, a: Any, b: Any, size: Any = None) -> Array:
        """Floats of the beta distribution."""
        with device_for(None, a, b):
            lengths = _shape(size, a, b)
            first = self._log_gamma(_positive(a, "a"), lengths)
            return table.expit(first - self._log_gamma(_positive(b, "b"), lengths))

    def dirichlet(self, alpha: Any, size: Any = None) -> Array:
        """Shares that sum to 1 along a new last axis."""
        with device_for(None, alpha):
            lengths = (*np.broadcast_shapes(_shape(size)), len(alpha))
            return table.softmax(self._log_gamma(_positive(alpha, "alpha", True), lengths), -1)

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> Array:
        """Normal vectors along a new last axis. The covariance may be singular."""
        with device_for(None, mean, cov):
            if len(shape(mean)) != 1 or shape(cov) != shape(mean) * 2:
                raise ValueError("mean must be a vector, and cov a square matrix of its length")
            values, vectors = table.eigh(asarray(cov, float))
            if values[0] < -1e-6 * abs(values[-1]):
                raise ValueError("cov is not positive semidefinite")
            drawn = self.standard_normal((*np.broadcast_shapes(_shape(size)), len(mean)))
            return drawn * table.sqrt(table.maximum(values, 0)) @ vectors.T + mean

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Array:
        """Poisson's counts with mean lam."""
        return self._draw(table.poisson, _shape(size, lam), lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Array:
        """The successes in n trials of chance p."""
        return self._draw(table.binomial, _shape(size, n, p), n, p)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Array:
        """Integers from low up to high, or from 0 up to low; with `endpoint`, that end included."""
        if high is None:
            low, high = 0, low
        lengths = _shape(size, low, high)
        if endpoint:
            # In its own type, an end such as a uint8 of 255 would wrap.
            high = asarray(high, int) + 1 if shape(high) else operator.index(high) + 1
        return self._draw(table.integers, lengths, low, high, dtype=dtype)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Any:
        """A sample of an array's slices, or of the integers below a number. A sample of strings or
        other objects is NumPy's."""
        if _core.device_in(a) is None and (host := np.asarray(a)).dtype.kind not in "biufc":
            return host.take(self.choice(host.shape[axis], size, replace, p).get(), axis)
        return self._draw(table.choice, a, size, replace, p, axis)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """An array's slices, or the integers below a number, in a random order."""
        return self._draw(table.permutation, x, axis)

    def shuffle(self, x: Array | list[Any], axis: int = 0) -> None:
        """Puts an array's slices or a list's items in a random order, in place."""
        if isinstance(x, list):
            x[:] = [x[i] for i in self.permutation(len(x), axis).tolist()]
        else:
            asarray(x, copy=False)[...] = self.permutation(x, axis)


class RandomState(Generator):
    """A generator that has NumPy's older names too."""

    randint, random_sample = Generator.integers, Generator.random

    def seed(self, seed: Any = None) -> None:
        """Starts the generator anew."""
        Generator.__init__(self, seed)

    def rand(self, *shape: int) -> Array:
        """Floats from 0 up to and without 1."""
        return self.random(shape)

    def randn(self, *shape: int) -> Array:
        """Normal floats with mean 0 and deviation 1."""
        return self.standard_normal(shape)


def default_rng(seed: Any = None) -> Generator:
    """A generator; without a seed, one that differs from run to run."""
    return seed if isinstance(seed, Generator) else Generator(seed)


_shared = RandomState()

seed, rand, randn, random_sample = _shared.seed, _shared.rand, _shared.randn, _shared.random
random, uniform, randint = _shared.random, _shared.uniform, _shared.integers
normal, standard_normal, lognormal = _shared.normal, _shared.standard_normal, _shared.lognormal
exponential, choice = _shared.exponential, _shared.choice
permutation, shuffle = _shared.permutation, _shared.shuffle
gamma, standard_gamma, beta = _shared.gamma, _shared.standard_gamma, _shared.beta
chisquare, standard_t, dirichlet = _shared.chisquare, _shared.standard_t, _shared.dirichlet
poisson, binomial = _shared.poisson, _shared.binomial
multivariate_normal = _shared.multivariate_normal
