"""Random programs of views, writes and operations give NumPy's results on any number of ranks."""

import math
import os
import random

import numpy as np
import pytest
from launch import BUILD, SIMULATOR, run

# isort: split
from oracle import NAMES

SHAPES = {"a": (4, 3), "b": (4, 3), "c": (3, 4, 2), "v": (4,), "w": (12,), "s": (3, 3), "o": (1, 4)}
rng = np.random.default_rng(0)
INPUTS = {name: rng.integers(-4, 5, shape).astype("float64") for name, shape in SHAPES.items()}
COUNT = 500 if os.environ.get("QUERN_LONG_TESTS") else 25
FUNCTIONS = {**NAMES, "replicate": np.array, "shard": np.array}


class Program:
    """NumPy runs each statement as it is drawn, and a draw that it refuses is made again."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = {name: values.copy() for name, values in INPUTS.items()}
        self.statements = []
        for number in range(self.random.randint(1, 3)):
            if self.random.random() < 0.5:
                last = f"x{number}"
                self.add(f"{last} = {self.expression(self.operations)}")
            else:
                last = self.write()
        self.formula = "; ".join([*self.statements, last])
        self.expected = self.names[last]

    def value(self, text):
        return eval(text, FUNCTIONS, self.names)

    def add(self, statement):
        exec(statement, FUNCTIONS, self.names)
        self.statements.append(statement)

    def subscript(self, length):
        if length and self.random.random() < 0.25:
            return str(self.random.randrange(-length, length))
        ends = [self.random.choice(["", self.random.randint(-length, length)]) for _ in range(2)]
        return f"{ends[0]}:{ends[1]}:{self.random.choice(['', '', -1, 2, -2, 3])}"

    def views(self, x, shape, axis):
        return [
            f"{x}[{self.subscript(shape[0])}]",
            f"{x}[{', '.join(map(self.subscript, shape))}]",
            f"{x}.T",
            f"flip({x}, {axis})",
            f"expand_dims({x}, {axis})",
            f"moveaxis({x}, {axis}, 0)",
            f"squeeze({x})",
        ] + [f"{x}.reshape({self.random.randint(1, 6)}, -1)"] * (x in INPUTS)

    def operations(self, x, shape, axis):
        y, by = self.random.choice(list(self.names)), self.random.randint(-5, 5)
        mode = self.random.choice(["constant", "edge", "wrap", "reflect", "symmetric"])
        return self.views(x, shape, axis) + [
            f"({x} + {y})",
            f"({x} * {y}.T)",
            f"({x} @ {y})",
            f"({x} @ {x}.T)",
            f"({x} - argmax({x}))",
            f"({x} + arange({math.prod(shape)}).reshape({shape}))",
            f"sum({x}, axis={axis})",
            f"max({x}, axis={axis}, keepdims=True)",
            f"cumsum({x}, axis={axis})",
            f"roll({x}, {by}, {axis})",
            f"roll({x}, {by})",
            f"diff({x}, axis={axis})",
            f"pad({x}, (1, {abs(by)}), mode='{mode}')",
            f"concatenate(({x}, {y}), axis={axis})",
            f"copy({x}).reshape({abs(by)}, -1)",
            f"{x}[{x} > 0]",
            f"take({x}, [{by}, 0], axis={axis})",
            f"repeat({x}, 2, axis={axis})",
            f"replicate({x})",
            f"shard({x})",
        ]

    def expression(self, choices):
        text = self.random.choice(list(self.names))
        for _ in range(self.random.randint(2, 5)):
            shape = self.value(text).shape
            longer = self.random.choice(choices(text, shape, self.random.randrange(len(shape))))
            try:
                value = self.value(longer)
            except (ValueError, IndexError):
                continue
            if 0 < value.ndim < 5 and value.size < 200 and len(longer) < 120:
                text = longer
        return text

    def write(self):
        """Writes to a view, and gives the first name that shows it."""
        target = self.expression(self.views)
        shape = self.value(target).shape
        values = (self.expression(self.operations) for _ in range(20))
        value = next((text for text in values if self.value(text).shape == shape), "7")
        forms = [f"[...] = {value}", f"[...] += {value}", f"[{target} > 0] *= 3"]
        self.add(target + self.random.choice(forms))
        shown = (n for n, x in self.names.items() if np.shares_memory(x, self.value(target)))
        return next(shown, "a")


PROGRAMS = [Program(seed) for seed in range(COUNT)]


# The last has more ranks than most of the arrays have rows.
@pytest.mark.parametrize("split", ["1", "1,1", "3,1,2", "1,1,0,1,1"])
def test_give_numpys_results(split, tmp_path):
    for name, values in INPUTS.items():
        np.save(tmp_path / f"{name}0", values)
    copies = "".join(f"{name} = copy({name}0); " for name in INPUTS)
    (tmp_path / "formulas.txt").write_text("\n".join(copies + p.formula for p in PROGRAMS))
    words = (*SIMULATOR, BUILD / "bin" / "run_formulas", split, *(f"{name}0" for name in INPUTS))
    job = run((split.count(",") + 1, *words), cwd=tmp_path)
    assert job.returncode == 0, job.stderr
    assert "Invalid" not in job.stderr  # the simulator's word for a stray access
    for number, program in enumerate(PROGRAMS):
        found = tmp_path / f"{number}.npy"
        assert found.exists(), (program.formula, found.with_suffix(".txt").read_text())
        np.testing.assert_array_equal(
            np.load(found), program.expected, program.formula, strict=True
        )
