"""Random programs: statements with views, writes, reads and loops, which NumPy can run too."""

import ctypes as c
import os

import numpy as np
from binding import Array, declare, lib
from routines import Routine

scatter_add = declare(
    "qn_scatter_add", c.c_int, Array, c.c_void_p, c.c_size_t, Array, c.c_int, c.c_uint32
)

UNARY = ["-{}", "abs({})", "tanh({})", "{} * 0.5", "{} + w", "maximum({}, 0.25)", "{}**2 / 4"]
BINARY = [
    "({} + {}) / 2",
    "{} - {}",
    "tanh({} * {})",
    "minimum({}, {})",
    "where({0} > 9, {1}, {0})",
]
MOVES = [
    "roll({}, 1, 0)",
    "roll({}, -2, 1)",
    "{}[::-1]",
    "{}[:, ::-1]",
    "{}.reshape(m, n).T",
    "roll({}, 3)",
    "pad({}, 1)[2:, 1:-1]",
    "pad({}, ((0, 0), (1, 0)), mode='edge')[:, :-1]",
    "pad({}, 1, mode='reflect')[:-2, 2:]",
    "concatenate(({0}[:, 1:], {0}[:, :1] * 2), axis=1)",
    "stack(({0}, -{0}))[1]",
    "{}[arange(n) // 2]",
]
REDUCTIONS = [
    "{0} - mean({0}, axis=1, keepdims=True)",
    "{0} - mean({1}, axis=0)",
    "{0} * max({1}, axis=1, keepdims=True)",
    "{0} + mean({1})",
    "{0} / (1 + std({1}, axis=1, keepdims=True))",
    "exp({0} - max({0}, axis=1, keepdims=True)) / sum(exp(tanh({1})), axis=1, keepdims=True)",
    "{0} + min(mean(({0}[:, None] - {1}[None, :5])**2, axis=2), axis=1)[:, None] / 8",
    "mean({0}[None] * tanh(mean({1}[:, None] * {0}[None], axis=2))[:, :, None], axis=1)",
    "{0} + mean(max({1}[:, :3], axis=1))",
    "tanh({0} @ ({1}.T @ {0}) / (n * m))",
    "cumsum({0}, axis=1) / m + {1}",
    "sort({0}, axis=0) - {1}",
    "ifft(fft({0}) * tanh({1})).real",
]
# The target and where the value is read, which may overlap.
WRITES = [
    ("", ""),
    ("[1:]", "[1:]"),
    ("[1:]", "[:-1]"),
    ("[:, 0]", "[:, 1]"),
    ("[::2, 1:]", "[::2, :-1]"),
    ("[1:-1, 1:-1]", "[2:, 1:-1]"),
    ("[::-1]", ""),
    ("[0, 1:2]", "[-1, :1]"),
]
# Rows of the target, some of them twice, to which the value's first three rows are added.
SCATTERED_ROWS = "arange(3) // 2 * 4"
SHAPES = [(6, 7), (9, 16), (5, 36), (34, 3), (18, 20)]


def seeds(default):
    first, count = map(int, os.environ.get("QUERN_PROGRAMS", default).split(":"))
    return range(first, first + count)


class Program:
    """Every array has one shape. The first two are carried from step to step."""

    def __init__(self, seed, shapes=SHAPES, reductions=REDUCTIONS):
        rng = np.random.default_rng(seed)
        self.pick = lambda items: items[rng.integers(len(items))]
        self.shape = self.pick(shapes)
        self.inputs = [rng.standard_normal(self.shape, np.float32) for _ in range(3)]
        self.steps = self.pick([1, 2, 3])
        self.names, self.statements = ["a", "b", "c"], []
        for _ in range(rng.integers(3, 8)):
            self.add(rng.random(), reductions)
        self.results = [f"tanh({self.names[-1]})", f"tanh({self.pick(self.names)})"]

    def add(self, chance, reductions):
        own = self.names[3:]
        if own and chance < 0.1:
            self.statements.append(("scatter", self.pick(own), f"{self.pick(self.names)}[:3] / 4"))
        elif own and chance < 0.3:
            target, source = self.pick(WRITES)
            value = self.pick(UNARY + ["{}"]).format(self.pick(self.names) + source)
            self.statements.append(("write", self.pick(own) + target, value))
        elif own and chance < 0.45:
            self.statements.append((self.pick(["read", "free"]), self.pick(own), None))
            if self.statements[-1][0] == "free":
                self.names.remove(self.statements[-1][1])
        else:
            form = self.pick(self.pick([UNARY, BINARY, MOVES, reductions]))
            operands = self.pick(self.names[-2:]), self.pick(self.names)
            self.names.append(f"v{len(self.statements)}")
            self.statements.append(("bind", self.names[-1], f"copy({form.format(*operands)})"))

    def sizes(self):
        return {"n": self.shape[0], "m": self.shape[1]}

    def in_numpy(self):
        """The results, and the arrays that each step reads on the way."""
        scope = {**vars(np), "fft": np.fft.fft, "ifft": np.fft.ifft, **self.sizes(), "w": 0.125}
        values, reads = [x.astype(np.float64) for x in self.inputs], []
        for _ in range(self.steps):
            scope |= zip("abc", values)
            for kind, target, value in self.statements:
                if kind == "read":
                    reads.append(scope[target].copy())
                elif kind == "scatter":
                    exec(f"add.at({target}, {SCATTERED_ROWS}, {value})", scope)
                elif kind != "free":
                    whole = "[...]" if kind == "write" and "[" not in target else ""
                    exec(f"{target}{whole} = {value}", scope)
            values[:2] = [eval(text, scope) for text in self.results]
        return values[:2], reads

    def step(self, q, handles, read):
        values = dict(zip("abcw", handles))
        for kind, target, value in self.statements:
            if kind == "read":
                read(values[target])
            elif kind == "free":
                lib.qn_free(values.pop(target))
            elif kind == "bind":
                values[target] = q.lazy(value, **values, **self.sizes())
            elif kind == "scatter":
                rows, added = q.lazy(SCATTERED_ROWS), q.lazy(value, **values)
                q.check(scatter_add(values[target], c.byref(rows), 1, added, 0, 0))
            else:
                q.check(lib.qn_assign(q.lazy(target, **values), q.lazy(value, **values)))
        return [q.lazy(text, **values) for text in self.results]

    def upload(self, q):
        return [*map(q.upload, self.inputs), q.lazy("w", w=0.125)]

    def directly(self, q):
        handles, reads = self.upload(q), []
        for _ in range(self.steps):
            before = handles[:2]
            handles[:2] = self.step(q, handles, lambda a: reads.append(q.download(a)))
            for handle in before:
                lib.qn_free(handle)
        return [q.download(handle) for handle in handles[:2]], reads

    def as_routine(self, q):
        routine = Routine(q, lambda *handles: self.step(q, handles, lib.qn_eval), 4, 2)
        return [q.download(handle) for handle in routine.repeat(self.steps, self.upload(q))]


def check_program(program, unfused, contexts):
    results, reads = program.in_numpy()
    runs = [("unfused", unfused, False)]
    runs += [("fused", q, traced) for q in contexts for traced in (False, True)]
    for name, q, traced in runs:
        scope = lib.qn_scope_begin(q.pointer)
        found, seen = (program.as_routine(q), reads) if traced else program.directly(q)
        lib.qn_scope_end(scope)
        for ours, theirs in zip(found + seen, results + reads, strict=True):
            message = f"{name}, traced={traced}, {program.shape}: {program.statements}"
            np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-4, err_msg=message)
