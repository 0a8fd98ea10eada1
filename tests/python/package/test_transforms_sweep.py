"""jit, grad and their relatives."""

import collections
import gc
import math
import pickle
import weakref

import numpy as np
import pytest
import quern
from checks import same

X = np.linspace(0.5, 2, 6).reshape(2, 3)
Pair = collections.namedtuple("Pair", "first second")


def counted(function):
    def call(*args, **keywords):
        call.count += 1
        return function(*args, **keywords)

    call.count = 0
    return call


def test_jit_traces_once_for_each_shape_and_not_for_new_numbers():
    body = counted(lambda x, w, n: (x * w + n, {"sum": x.sum(), "kind": "text"}, [Pair(x, None)]))
    f = quern.jit(body)
    for w, n in (2.0, 1), (3.0, 5):
        scaled, named, (pair,) = f(quern.asarray(X), w, n=n)
        same((scaled, named["sum"], pair.first), (X * w + n, X.sum(), X))
        assert named["kind"] == "text" and pair.second is None
    assert body.count == 1
    same(f(X[0], 1.0, n=0)[0], X[0])
    assert body.count == 2


def test_jit_gives_any_number_of_results():
    f = quern.jit(lambda x: [x + i for i in range(20)])
    same(f(quern.asarray(X)), [X + i for i in range(20)])
    assert quern.jit(lambda: None)() is None


def test_static_arguments():
    f = quern.jit(lambda x, axis, keep=False: x.sum(axis, keepdims=keep), static_argnames="axis")
    same((f(X, 0), f(X, axis=1), f(X, 1, True)), (X.sum(0), X.sum(1), X.sum(1, keepdims=True)))
    scale = quern.jit(lambda x, by: x * by[0], static_argnums=1)
    assert [scale(np.ones(1, int), [by]).dtype.kind for by in (1, 1.0)] == ["i", "f"]
    with pytest.raises(quern.TraceError, match="static_argnums"):
        quern.jit(lambda x, axis: x.sum(axis))(X, 0)
    with pytest.raises(ValueError, match="axes"):
        quern.jit(lambda x, axis: x.sum(axis), static_argnames="axes")
    with pytest.raises(TypeError, match="hashable"):
        quern.jit(lambda x, options: x)(X, {1, 2})


def test_outside_arrays_are_never_stale():
    state = {"w": quern.ones(3)}
    f = quern.jit(lambda x: x * state["w"])
    same(f(X), X)
    state["w"] += 1
    same(f(X), X * 2)
    state["w"] = quern.full(3, 5.0)
    same(f(X), X * 5)


class Model:
    def __init__(self):
        self.layers, self.last = [{"w": quern.ones(3)}], quern.zeros(())

    def weights(self):
        return self.layers[0]["w"]

    @quern.jit
    def apply(self, x):
        return x * self.weights()

    @quern.jit(static_argnums=2)
    def grow(self, x, times):
        return x + self.weights() * len(range(times))

    @quern.jit
    def learn(self, x):
        self.last = self.last + x
        return x


def test_a_rebound_name_is_seen_though_its_old_array_lives():
    model, kept = Model(), []
    forms = [model.apply, quern.jit(lambda x: model.apply(x)), quern.jit(lambda x: model.weights())]
    for value in (1, 2, 3):
        for form in forms:
            same(form(np.ones(3)), np.full(3, float(value)))
        kept.append(model.layers)
        model.layers = [{"w": model.weights() + 1}]
    model.apply(X)
    traces = quern.stats().traces
    model.last = model.last + 1
    same(model.apply(X), X * 4)
    assert quern.stats().traces == traces
    with pytest.raises(quern.TraceError, match="cannot bind 'last'"):
        model.learn(1.0)


class Settings:
    power = 1

    def __init__(self):
        self.best = self.weights = {"w": quern.ones(3)}
        self.rate, self.terms, self.bias, self.steps = 1.0, [1], None, 0
        self.table, self.function = np.ones(3), quern.sin

    def formula(self, x):
        y = self.function(x) * self.weights["w"] * self.table * self.rate + sum(self.terms)
        return y**self.power if self.bias is None else y + self.bias

    def count(self):
        self.steps += 1


def test_what_a_function_reaches_is_never_stale():
    settings, x = Settings(), quern.asarray(X)
    closure = quern.jit(lambda x: settings.formula(x))
    static = quern.jit(Settings.formula, static_argnums=0)
    for change in [
        "",
        "s.weights = {'w': s.best['w'] + 1}",
        "s.rate = 2.0",
        "s.power = 2",
        "s.terms.append(3)",
        "s.terms[0] = 5",
        "s.table = s.table * 2",
        "s.function = lambda x: x",
        "s.bias = s.best['w']",
    ]:
        exec(change, {"s": settings})
        same((closure(x), static(settings, x)), [settings.formula(x).get()] * 2)
    traces = quern.stats().traces
    settings.count()
    settings.rate = settings.rate * 1
    closure(x), static(settings, x)
    assert quern.stats().traces == traces


def test_an_object_that_holds_its_own_jit_is_freed():
    model = Model()
    model.step = quern.jit(model.weights)
    same(model.step(), np.ones(3))
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_gradient_passes_through_a_jit_that_is_gone():
    def loss(x):
        y = quern.jit(lambda x: quern.jit(quern.square)(x) * x).repeat(2, x)
        gc.collect()
        return y.sum()

    _, pull_back = quern.vjp(loss, X)
    same((pull_back(1.0)[0], quern.grad(loss)(X), quern.jit(quern.grad(loss))(X)), [9 * X**8] * 3)


def test_a_method_repeats_and_goes_with_its_object():
    with quern.Device.open() as device:
        model = Model()
        same(model.grow.repeat(3, X, 2), X + 6)
    assert pickle.loads(pickle.dumps(model.apply)).__func__ is Model.apply
    assert model.apply == model.apply and model.apply.__name__ == "apply"
    alive = weakref.ref(model)
    del model
    assert alive() is None and quern.stats(device).live_handles == 0


def test_a_rule_lasts_as_long_as_it_is_needed_and_no_longer():
    slopes = []

    def loss(x):
        slope = quern.full(3, 7.0)
        slopes.append(weakref.ref(slope))
        return quern.sum(quern.with_gradient(lambda *arrays: (arrays[2][0] * slope,))(abs)(x))

    jitted = quern.jit(loss)
    jitted(X)
    _, pull_back = quern.vjp(loss, X)
    gc.collect()
    for gradient in (pull_back(1.0)[0], quern.grad(loss)(X), quern.jit(quern.grad(loss))(X)):
        same(gradient, np.full(X.shape, 7.0))
    del jitted, pull_back
    quern.stats()
    gc.collect()
    assert not any(slope() is not None for slope in slopes)


def test_results_are_fresh():
    x = quern.asarray(X)
    first, second = quern.jit(lambda x: (x, x))(x)
    first += 1
    same((x, first, second), (X, X + 1, X))


def write_to_argument(x):
    x += 1


def write_to_gathered_row(x):
    y = x.copy()
    y[quern.argmax(y[:, 0])][0] = 1


class Box:
    def __init__(self, array):
        self.array = array


@pytest.mark.parametrize(
    "body, kind, words",
    [
        (lambda x: x if x.sum() > 0 else -x, quern.TraceError, "on the host"),
        (lambda x: bool(quern.any(quern.reshape(x, -1)[0])), quern.TraceError, "on the host"),
        (lambda x: np.asarray(x), quern.TraceError, "on the host"),
        (lambda x: x[x > 1].sum(), quern.TraceError, "on the host"),
        (lambda x: x + quern.random.rand(3), quern.TraceError, "seed"),
        (write_to_argument, Exception, "copy"),
        (write_to_gathered_row, ValueError, "lost"),
        (lambda x: Box(x + 1), TypeError, "Box"),
        (lambda x: 1 / 0, ZeroDivisionError, "zero"),
    ],
)
def test_misuse_under_jit_is_an_exception_and_leaves_nothing_behind(body, kind, words):
    x = quern.asarray(X)
    for _ in range(2):
        with pytest.raises(kind, match=words):
            quern.jit(body)(x)
    same(quern.jit(lambda x: x + 1)(x), X + 1)


def test_a_change_to_an_argument_is_not_lost_in_silence():
    def update(state):
        state["x"] = state["x"] + 1

    with pytest.raises(quern.TraceError, match="lost"):
        quern.jit(update)({"x": X})
    same(quern.jit(lambda state: update(state) or state)(collections.Counter(x=X))["x"], X + 1)


def test_a_trace_goes_on_after_an_error_that_the_function_catches():
    def careful(x):
        with pytest.raises(TypeError):
            float(x[0, 0])
        assert "traced" in repr(x)
        return x * 2

    same(quern.jit(careful)(X), X * 2)


def test_a_traced_array_has_no_values_outside():
    leaked = []
    quern.jit(lambda x: leaked.append(x + 1))(quern.asarray(X))
    with pytest.raises(ValueError, match="outside"):
        np.asarray(leaked[0])


def test_traced_integers_index_and_seed():
    def pick(x, i, seed):
        y = x.copy()
        y[i] = y[i] + 1
        return y, quern.uniform(3, seed=seed)

    f = quern.jit(pick)
    for i in 0, 1:
        y, noise = f(X, i, i + 7)
        same((y, noise), (X + np.eye(2)[i][:, None], np.asarray(quern.uniform(3, seed=i + 7))))


def test_repeat_and_until():
    step = quern.jit(lambda s, rate: {"t": s["t"] + 1, "u": s["u"] * rate})
    state = step.repeat(10, {"u": quern.asarray(X), "t": 0}, 0.5)
    same(state["u"], X / 1024)
    assert int(state["t"]) == 10
    halve = quern.jit(lambda u: (u / 2, u.max() < 0.1))
    u, steps = halve.until(100, quern.asarray(X))
    assert steps == 6
    same(u, X / 64)
    with pytest.raises(TypeError, match="next state"):
        quern.jit(lambda u: (u, u)).repeat(2, X)


@quern.jit
def doubled(x):
    """Twice x."""
    return 2 * x


def test_jit_nests_binds_and_pickles():
    class Layer:
        @quern.jit
        def apply(self, x):
            return doubled(x) + quern.ones(3)

    same(Layer().apply(X), 2 * X + 1)
    assert pickle.loads(pickle.dumps(doubled)) is doubled and doubled.__doc__ == "Twice x."
    other = quern.Device.open()
    assert Layer().apply(quern.asarray(X, device=other)).device is other


def test_a_dropped_jit_lets_go_of_its_function_and_handles():
    gc.collect()
    before = quern.stats().live_handles
    body = counted(lambda x: x + 1)
    alive = weakref.ref(body)
    quern.jit(body)(X)
    del body
    assert quern.stats().live_handles == before
    gc.collect()
    assert alive() is None


def loss(p, x):
    return quern.sum(quern.sin(x @ p["w"]) * p["rest"][0]) + p["rest"][1] ** 2


def test_gradients_have_their_arguments_structure():
    w = np.array([0.1, 0.2, 0.3])
    p = {"w": quern.asarray(w), "rest": (quern.asarray([1.0, 2.0]), 3.0)}
    for transform in lambda f: f, quern.jit:
        value, g = transform(quern.value_and_grad(loss))(p, quern.asarray(X))
        same(value, (np.sin(X @ w) * [1, 2]).sum() + 9)
        same((g["w"], g["rest"]), (X.T @ (np.cos(X @ w) * [1, 2]), (np.sin(X @ w), 6.0)))


def test_each_argument_is_a_variable_of_its_own():
    x = quern.asarray(X)
    same(quern.grad(lambda a, b: (a * b**2 * x).sum(), (0, 1))(x, x), (X**3, 2 * X**3))


def test_gradients_nest_and_pass_through_jit_and_writes():
    same(quern.grad(quern.grad(lambda x: x**3))(2.0), 12.0)
    same(quern.grad(lambda x: x * quern.grad(lambda y: x * y)(x))(3.0), 6.0)
    cube = lambda x: quern.jit(lambda u: u * u).repeat(2, x)  # noqa: E731
    same(quern.grad(quern.grad(cube))(2.0), 48.0)

    def overwrite(x):
        x[0] = x[1] ** 2
        return x.sum(), "aux"

    x = quern.asarray(X)
    g, aux = quern.grad(overwrite, has_aux=True)(x)
    same((g, x), (np.stack([0 * X[0], 2 * X[1] + 1]), X))
    assert aux == "aux"


def test_a_complex_gradient_is_the_steepest_ascent():
    same(quern.grad(lambda z: abs(z) ** 2)(3 + 4j), 6 + 8j)


def test_bits_seen_as_integers_are_constants():
    x = np.float32([1, 2, 3])
    same(quern.grad(lambda x: (x * x.view(np.int32).view(np.float32)).sum())(x), x)
    with pytest.raises(quern.UnsupportedError, match="view has no gradient"):
        quern.grad(lambda x: x.view(np.float16).sum())(x)


@pytest.mark.parametrize("draw", ["normal(p, 2, 5)", "normal(1, p, 5)", "exponential(p, 5)"])
def test_gradients_of_draws_match_differences_for_one_seed(draw):
    def loss(p):
        return quern.sin(eval(f"rng.{draw}", {"rng": quern.random.default_rng(1), "p": p})).sum()

    p, step = quern.asarray(1.5), 1e-3
    difference = float(loss(p + step) - loss(p - step)) / (2 * step)
    assert float(quern.grad(loss)(p)) == pytest.approx(difference, rel=1e-2)


def test_a_loss_that_reads_values_keeps_its_history():
    same(quern.grad(lambda x: (x * x).sum() if (x * x).sum() > 0 else 0.0)(X), 2 * X)
    same(quern.grad(lambda x: 1.0)(X), 0 * X)


@pytest.mark.parametrize("leave", [math.sin, np.asarray, complex, lambda y: y.item()])
def test_values_that_leave_the_device_are_not_taken_for_constants(leave):
    with pytest.raises(quern.TraceError, match="stop_gradient"):
        quern.grad(lambda x: abs(leave(2 * x)))(1.0)
    earlier = quern.grad(lambda x: x**3)(1.0)

    def harmless(x):
        assert (str(x), f"{x:.1f}") == ("1.0", "1.0")
        leave(earlier)
        return x * abs(leave(quern.stop_gradient(x)))

    same(quern.grad(harmless)(1.0), abs(leave(np.float64(1))))


def test_vjp():
    y, pull_back = quern.vjp(lambda a, b: {"p": a * b, "s": a.sum()}, X, 2.0)
    same(y["p"], 2 * X)
    same(pull_back({"s": 1.0, "p": X}), (2 * X + 1, (X * X).sum()))


def test_a_rule_of_ones_own():
    @quern.with_gradient(lambda inputs, outputs, cotangents: (cotangents[0] * 7,))
    def rounded(x):
        return quern.round(x)

    f = quern.grad(lambda x: rounded(x).sum())
    same((f(X), quern.jit(f)(X)), [np.full_like(X, 7)] * 2)
    broken = quern.with_gradient(lambda *arrays: 1 / 0)(quern.sin)
    with pytest.raises(ZeroDivisionError):
        quern.grad(lambda x: broken(x).sum())(X)


@pytest.mark.parametrize(
    "function, x, words",
    [(lambda x: x, X, "scalar"), (lambda x: x * 1j, 1.0, "real"), (lambda x: x * 1.0, 1, "float")],
)
def test_bad_gradients_are_refused(function, x, words):
    with pytest.raises((TypeError, ValueError), match=words):
        quern.grad(function)(x)


def test_a_product_and_the_sums_after_it_loop_in_one_kernel():
    def step(w, b, x, xp):
        h = xp.tanh(x @ w + b)
        return w - 0.01 * (x.T @ h), b - 0.01 * xp.sum(h * h, axis=0)

    rng = np.random.default_rng(3)
    w, b, x = (rng.normal(size=shape).astype(np.float32) for shape in [(2, 4), 4, (48, 2)])
    loop = quern.jit(lambda state, x: step(*state, x, quern))
    found = loop.repeat(20, (quern.asarray(w), quern.asarray(b)), quern.asarray(x))
    for _ in range(20):
        w, b = step(w, b, x, np)
    same(found[0], w, rtol=1e-4)
