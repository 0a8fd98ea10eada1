"""A seeded generator of formulas over random shapes, types and views.

Its operations are exact or correctly rounded, so that the two sides agree even where a comparison
or a cast would magnify an error in the last place."""

import numpy as np
from oracle import numpy_value, sample

LENGTHS = [1, 2, 3, 4, 5, 7, 16, 17, 33, 64, 70, 130]
BINARY = [
    "{} + {}",
    "{} - {}",
    "{} * {}",
    "{} + {}",
    "{} < {}",
    "{} == {}",
    "maximum({}, {})",
    "fmin({}, {})",
    "{} & {}",
    "{} ^ {}",
    "{} // {}",
    "{} % {}",
    "logical_or({}, {})",
]
UNARY = [
    "-{}",
    "~{}",
    "{}.real",
    "{}.imag",
    "conj({})",
    "floor({})",
    "{} * 2",
    "1 - {}",
    "{} + 0.5",
    "{} > 0",
    "{}.T",
    "ravel({})",
    "copy({})",
    "flip({})",
    "squeeze({})",
    "diagonal({})",
    "clip({}, 0, 1)",
]
REDUCTIONS = [
    "sum",
    "sum",
    "max",
    "min",
    "argmax",
    "argmin",
    "any",
    "all",
    "count_nonzero",
    "nansum",
    "nanmax",
]


class Generator:
    def __init__(self, seed, dtypes, largest=100_000):
        self.largest = largest
        self.rng = np.random.default_rng(seed)
        self.dtypes = dtypes
        self.values = {}
        self.steps = []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def value_of(self, text):
        return numpy_value("; ".join([*self.steps, text]), **self.values)

    def leaf(self, shape):
        """An input of this shape, as a view of a larger or transposed array half of the time."""
        name, dtype = f"a{len(self.values)}", self.pick(self.dtypes)
        if not shape or self.rng.random() < 0.5:
            self.values[name] = sample(self.rng, dtype, shape)
            return name
        cuts = [
            self.pick([(0, 1, ":"), (1, 1, "1:"), (0, 2, "::2"), (0, 1, "::-1"), (4, 1, "2:-2")])
            for _ in shape
        ]
        stored = [extra + step * length for length, (extra, step, _) in zip(shape, cuts)]
        order = [int(axis) for axis in self.rng.permutation(len(shape))]
        self.values[name] = sample(
            self.rng, dtype, [stored[order.index(axis)] for axis in range(len(shape))]
        )
        return f"transpose({name}, {tuple(order)})[{', '.join(cut for _, _, cut in cuts)}]"

    def partner(self, shape):
        """Something that broadcasts against the shape."""
        earlier = [step.split()[0] for step in self.steps]
        if earlier and self.rng.random() < 0.4:
            return self.pick(earlier)
        shape = shape[self.rng.integers(len(shape) + 1) :] if self.rng.random() < 0.3 else shape
        return self.leaf(tuple(1 if self.rng.random() < 0.2 else length for length in shape))

    def grow(self, text, value):
        kind, rank = self.rng.random(), value.ndim
        if kind < 0.35:
            pair = [text, self.partner(value.shape)]
            return "(" + self.pick(BINARY).format(*pair[:: self.pick([1, -1])]) + ")"
        if kind < 0.55:
            return "(" + self.pick(UNARY).format(text) + ")"
        if kind < 0.6:
            return f"where({self.partner(value.shape)}, {text}, {self.partner(value.shape)})"
        if kind < 0.67:
            dtype = np.dtype(self.pick(self.dtypes))
            safe = (
                value.dtype.kind in "biu"
                or dtype.kind in "bfc"
                or (dtype.kind == "i" and (abs(value) < 100).all())
            )
            return f"astype({text}, {dtype.name})" if safe else text
        if kind < 0.75:
            cuts = [self.pick([":", "1:", "::-2", "0", "-1", "None, :", ":3"]) for _ in range(rank)]
            return f"{text}[{', '.join(cuts)}]" if rank else text
        if kind < 0.79:
            return (
                f"reshape({text}, {self.pick([(-1, 2), (2, -1), (-1, 1, 4), value.shape[::-1]])})"
            )
        if kind < 0.82:
            join = self.pick(["concatenate", "stack"])
            return f"{join}(({text}, {self.leaf(value.shape)}), axis=-1)"
        name = self.pick(REDUCTIONS)
        axes = tuple(axis for axis in range(rank) if self.rng.random() < 0.5)
        axis = self.pick([None, *range(rank)]) if name.startswith("arg") or not axes else axes
        # Sums in half precision are more accurate here than in NumPy.
        if "sum" in name and (value.dtype == np.float16 or abs(value.astype(complex)).sum() > 1e4):
            return text
        return f"{name}({text}, axis={axis}, keepdims={self.rng.random() < 0.5})"

    def formula(self, operations):
        shape = [self.pick(LENGTHS) for _ in range(self.rng.integers(1, 5))]
        while np.prod(shape) > self.largest:
            shape.pop()
        text = self.leaf(tuple(shape))
        value = self.value_of(text)
        for _ in range(operations):
            candidate = self.grow(text, value)
            try:
                grown = self.value_of(candidate)
            except (TypeError, ValueError, IndexError, OverflowError):
                continue
            if (
                grown.size > 10 * self.largest
                or grown.dtype.name not in self.dtypes
                or not np.isfinite(grown).all()
            ):
                continue
            text, value = candidate, grown
            if self.rng.random() < 0.3:
                self.steps.append(f"t{len(self.steps)} = {text}")
                text = self.steps[-1].split()[0]
        return "; ".join([*self.steps, text])
