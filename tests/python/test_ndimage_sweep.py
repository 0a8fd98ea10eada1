"""Filters, resizing, warps and labels, against SciPy and Pillow."""

import numpy as np
import pytest
import scipy.ndimage as ndi
from binding import QuernError, lib
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from routines import Routine
from signals import needs, noise

FILTER_MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
WARP_MODES = [*FILTER_MODES, "grid-constant", "grid-wrap"]
JUDGES = {**vars(ndi), "sliding_window_view": sliding_window_view}


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(1).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def check(q, formula, /, error=0.0, **values):
    found, expected = q(formula, **values), np.asarray(eval(formula, JUDGES, values))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), formula
    if error:
        np.testing.assert_allclose(found, expected, 0, error, err_msg=formula)
    else:
        np.testing.assert_array_equal(found, expected, err_msg=formula)


def test_sliding_windows(q):
    a = noise("float32", 4, 6)
    for arguments in ["a, (2, 3)", "a, 4, -1", "a.T[::-1], (2, 2), (0, 0)", "a * 2, (4, 0)"]:
        check(q, f"sliding_window_view({arguments})", a=a)
    check(q, "sliding_window_view(a, (2, 3)).max((2, 3))", a=a)
    check(q, "sliding_window_view(a, 2, 1).reshape(-1)[3:]", a=a)
    lib.qn_assign(q.lazy("sliding_window_view(a, 2, 1)", a=a), q.lazy("0.0"))
    with pytest.raises(QuernError, match=r"read-only|cannot be written"):
        q.check()


@pytest.mark.parametrize("mode", FILTER_MODES)
def test_edges_of_filters(shaped, mode):
    # The first has whole vectors away from the edges, and the second windows longer than an axis.
    for a in noise("float32", 5, 83), noise("float32", 2, 1, 3):
        edges = f"mode='{mode}', cval=0.7"
        check(shaped, f"gaussian_filter(a, 0.9, {edges})", 1e-6, a=a)
        check(shaped, f"uniform_filter(a, 4, origin=1, {edges})", 1e-6, a=a)
        check(shaped, f"minimum_filter(a, 3, {edges})", a=a)
        check(shaped, f"maximum_filter(a, (2, 5), axes=(-1, 0), origin=(-1, 2), {edges})", a=a)
    check(shaped, f"median_filter(a, (2, 3), origin=(0, -1), {edges})", a=noise("float32", 3, 21))


def test_a_mode_for_each_axis(q):
    a, edges = noise("float32", 4, 5, 2), "mode=('wrap', 'constant'), cval=0.7, axes=(1, 0)"
    check(q, f"gaussian_filter(a, 0.9, {edges})", 1e-6, a=a)
    check(q, f"uniform_filter(a, 4, {edges})", 1e-6, a=a)
    check(q, f"maximum_filter(a, (2, 5), {edges})", a=a)
    # SciPy's median takes only one mode.
    wrapped = np.pad(a, [(0, 0), (1, 1), (0, 0)], "wrap")
    expected = ndi.median_filter(wrapped, (3, 3, 1), mode="constant", cval=0.7)[:, 1:-1]
    np.testing.assert_array_equal(q(f"median_filter(a, 3, {edges})", a=a), expected)


@pytest.mark.parametrize("name", ["minimum", "maximum", "median"])
def test_footprints(shaped, name):
    rng = np.random.default_rng(3)
    a, even = noise("float32", 3, 19), np.array([[1, 0, 0, 1], [0, 0, 1, 1]])
    check(shaped, f"{name}_filter(a, footprint=f, origin=(-1, 1), mode='wrap')", a=a, f=even)
    check(shaped, f"{name}_filter(a, None, [[0, 1, 0], [1, 1, 1], [0, 1, 0]])", a=a)
    check(shaped, f"{name}_filter(a, footprint=[[True]])", a=a)
    # More than 49 elements take bisection.
    a, large = integers("int8", 3, 9, 2), rng.random((6, 9)) < 0.4
    check(shaped, f"{name}_filter(a, footprint=f, axes=(0, 1), mode='nearest')", a=a, f=large)


def test_a_footprint_follows_the_axes_and_hides_a_nan(q):
    a, corner = noise("float32", 4, 5), np.array([[1, 1, 0], [0, 0, 1]], bool)
    found = q("median_filter(a, footprint=f, axes=(1, 0))", a=a, f=corner)
    np.testing.assert_array_equal(found, ndi.median_filter(a, footprint=corner.T))
    for name in "minimum", "maximum", "median":
        found = q(f"{name}_filter(a, footprint=[1, 0, 1])", a=np.float32([1, 2, np.nan, 4, 5]))
        assert np.isnan(found).tolist() == [False, True, False, True, False]


def test_long_windows_over_channels(shaped):
    # On a CPU, the ends of such lines pass through private memory in several batches.
    a = noise("float32", 60, 7)
    check(shaped, "gaussian_filter(a, 6, axes=0, order=1)", 1e-7, a=a)
    check(shaped, "minimum_filter(a, 41, axes=0, mode='wrap', origin=9)", a=a)


def test_gaussian_options(q):
    needs(q, "float64")
    a = noise("float64", 7, 9, 2)
    for options in [
        "(1, 2, 0)",
        "(0.6, 1.5), axes=(1, 0), order=(1, 2)",
        "1.2, order=3, axes=0",
        "2, truncate=1.3, axes=(0, 1)",
        "1, radius=(2, 0, 1), mode='grid-wrap'",
        "1, truncate=0",
        "0",
    ]:
        check(q, f"gaussian_filter(a, {options})", 1e-14, a=a)
    z = noise("complex128", 4, 5)
    check(q, "gaussian_filter(z.T, 1, mode='grid-constant', cval=2)", 1e-14, z=z)


def test_sums_of_integers_are_rounded_once_and_saturate(q):
    a = integers("uint8", 6, 9)
    for formula in "uniform_filter(a, 3)", "gaussian_filter(a, 0.4, order=(2, 0))":
        exact = eval(formula, JUDGES, {"a": a.astype(float)})
        found = q(formula, a=a)
        assert found.dtype == np.uint8
        np.testing.assert_allclose(found, exact.clip(0, 255), 0, 0.501)
    ends = np.array([[-(2**15)], [2**15 - 1]], np.int16).repeat(4, 1)
    np.testing.assert_array_equal(q("uniform_filter(a, 3, axes=1)", a=ends), ends)
    mask = q("uniform_filter(a > 99, 2)", a=a)
    np.testing.assert_array_equal(mask, ndi.uniform_filter((a > 99).astype("f4"), 2), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32", "float64"])
def test_selection_in_each_type(shaped, dtype):
    needs(shaped, dtype)
    a = noise(dtype, 8, 18) if "float" in dtype else integers(dtype, 8, 18)
    if "float" in dtype:
        a[:, :6], a[:, 12:] = np.inf, -np.inf
    check(shaped, "maximum_filter(a, 3)", a=a)
    check(shaped, "median_filter(a, 3)", a=a)
    # More than 49 elements take bisection.
    check(shaped, "median_filter(a, (10, 5))", a=a[:2])


def test_median_networks(q):
    for size in "2", "(4, 1)", "(1, 7)", "5", "7":
        check(q, f"median_filter(a, {size})", a=integers("uint8", 7, 17))
    check(q, "median_filter(a, 3, axes=(0, 1))", a=integers("uint8", 4, 7, 3))
    check(q, "median_filter(a, (2, 3, 2))", a=integers("uint8", 3, 4, 5))
    check(q, "median_filter(a > 99, 3)", a=integers("uint8", 7, 17))


def test_a_nan_wins_its_windows(shaped):
    a = noise("float32", 1, 40)
    a[0, 3] = np.nan
    for name, judge in ("minimum", np.min), ("maximum", np.max), ("median", np.median):
        for size in 3, 51:
            windows = sliding_window_view(np.pad(a, [(0, 0), (size // 2,) * 2], "edge"), size, 1)
            found = shaped(f"{name}_filter(a, (1, {size}), mode='nearest')", a=a)
            np.testing.assert_array_equal(found, judge(windows, -1))


def test_the_constant_is_held_within_the_type(q):
    a = integers("uint8", 7, 17)
    for name in "minimum", "median":
        found = q(f"{name}_filter(a, 3, mode='constant', cval=inf)", a=a)
        judge = JUDGES[f"{name}_filter"]
        np.testing.assert_array_equal(found, judge(a, 3, mode="constant", cval=255))


@pytest.mark.parametrize("name", ["minimum", "maximum", "median"])
def test_a_constant_among_integers_loses_its_fraction(q, name):
    a = integers("int8", 4, 5) // 32
    for window in "2", "footprint=[[1, 0], [1, 1]]":
        for cval in -1.5, -0.6, 2.7:
            check(q, f"{name}_filter(a, {window}, mode='constant', cval={cval})", a=a)
        check(q, f"{name}_filter(a > 0, {window}, mode='constant', cval=0.6)", a=a)


PILLOW = {"nearest": 0, "lanczos": 1, "linear": 2, "cubic": 3}


@pytest.mark.parametrize("method", PILLOW)
def test_resize_as_pillow(q, method):
    a = noise("float32", 13, 9)
    for rows, columns in (5, 20), (29, 4), (13, 1):
        expected = np.asarray(Image.fromarray(a).resize((columns, rows), PILLOW[method]))
        found = q(f"resize_image(a, ({rows}, {columns}), '{method}')", a=a)
        np.testing.assert_allclose(found, expected, 0, 2e-6, strict=True)
    # Pillow rounds and clips after each axis, so these values leave room to overshoot.
    picture = integers("uint8", 11, 9, 3) // 2 + 64
    expected = np.asarray(Image.fromarray(picture).resize((14, 5), PILLOW[method]))
    found = q(f"resize_image(a, (5, 14), '{method}')", a=picture)
    assert found.dtype == np.uint8
    np.testing.assert_allclose(found.astype(int), expected, 0, 0 if method == "nearest" else 1)


def test_resize_without_antialiasing_is_scipys_zoom(q):
    a = noise("complex64", 2, 15, 8)
    real, imag = (
        ndi.zoom(part, (1, 1 / 3, 1.5), order=1, mode="nearest", grid_mode=True)
        for part in (a.real, a.imag)
    )
    expected = real + 1j * imag
    found = q("resize_image(a, (12, 5), antialias=False, axes=(-1, 1))", a=a)
    np.testing.assert_allclose(found, expected, 0, 1e-6, strict=True)


@pytest.mark.parametrize("order", range(6))
def test_splines_in_each_mode(q, order):
    needs(q, "float64")
    # SciPy's prefilter for 'reflect' is exact only on a long axis.
    a = noise("float64", 45)
    x = np.concatenate([np.arange(-3, 3, 0.5), np.arange(42, 48, 0.5), noise("f8", 24) * 70])[None]
    for mode in WARP_MODES:
        options = f"order={order}, mode='{mode}', cval=0.3"
        check(q, f"map_coordinates(a, x, {options})", 1e-12, a=a, x=x)


@pytest.mark.parametrize("mode", WARP_MODES)
def test_splines_on_short_axes(q, mode):
    x = (noise("float32", 1, 16) * 2).astype("float32")
    for length in 1, 2, 3:
        options = f"order=5, mode='{mode}', prefilter=False"
        check(q, f"map_coordinates(a, x, {options})", 1e-5, a=noise("float32", length), x=x)


def test_map_coordinates_over_several_axes(shaped):
    a, x = noise("float32", 6, 7), noise("float32", 2, 3, 7) * 2 + 3
    check(shaped, "map_coordinates(a, x)", 5e-6, a=a, x=x)
    check(shaped, "map_coordinates(a.T, x, order=1, mode='grid-constant', cval=2)", 2e-6, a=a, x=x)
    check(shaped, "map_coordinates(a, x, order=0, mode='reflect')", a=integers("int32", 6, 7), x=x)
    volume, points = noise("complex64", 3, 4, 5), abs(noise("float32", 3, 9))
    check(shaped, "map_coordinates(a, x, order=1, cval=1)", 2e-6, a=volume, x=points)


def test_coordinates_that_are_not_finite_read_nothing_outside(q):
    a, x = noise("float32", 9), np.array([[np.nan, np.inf, -np.inf, 1e30, -1e30, 2]], "float32")
    for mode in WARP_MODES:
        found = q(f"map_coordinates(a, x, order=1, mode='{mode}', cval=7)", a=a, x=x)
        assert found[0] == 7
        assert found[-1] == a[2]
        assert np.isfinite(found).all()


def test_affine_maps(q):
    needs(q, "float64")
    a = noise("float32", 6, 7)
    full = np.array([[0.83, 0.31, -0.42], [-0.27, 1.13, 0.61], [0, 0, 1]])
    check(q, "affine_transform(a, m[:2, :2], (0.3, -1.1), (4, 9))", 5e-6, a=a, m=full)
    for m in full, full[:2]:
        check(q, "affine_transform(a, m, order=1, mode='mirror')", 2e-6, a=a, m=m)
    found = q("affine_transform(a, [0.5, 1.5], 0.25, order=1)", a=a)
    np.testing.assert_allclose(
        found, ndi.affine_transform(a, np.diag([0.5, 1.5]), 0.25, order=1), 0, 2e-6
    )

    full[2] = 0.02, -0.03, 1
    points = np.tensordot(full, [*np.indices(a.shape), np.ones(a.shape)], 1)
    expected = ndi.map_coordinates(a, points[:2] / points[2], order=1)
    np.testing.assert_allclose(q("affine_transform(a, m, order=1)", a=a, m=full), expected, 0, 2e-6)


def test_warps_carry_channels(q):
    picture = integers("uint8", 5, 6, 3)
    m = np.array([[0.83, 0.31, -0.42], [-0.27, 1.13, 0.61]], "float32")
    for order in 0, 3:
        planes = [
            ndi.affine_transform(picture[..., c], m, 0, (4, 7), order=order) for c in range(3)
        ]
        found = q(f"affine_transform(a, m, 0, (4, 7), order={order})", a=picture, m=m)
        np.testing.assert_array_equal(found, np.stack(planes, 2), strict=True)


def check_labels(q, a, structure=None):
    expected, count = ndi.label(a, structure)
    values = {"a": a} if structure is None else {"a": a, "s": structure}
    call = f"label({', '.join(values)})"
    np.testing.assert_array_equal(q(f"{call}[0]", **values), expected, strict=True)
    return count


def test_labels(shaped):
    rng = np.random.default_rng(2)
    mask = rng.random((9, 70)) < 0.58
    mask[4, 20:] = True
    assert check_labels(shaped, mask) == shaped("label(a)[1]", a=mask)
    for structure in np.ones((3, 3), bool), np.eye(3, dtype=bool), np.eye(3, dtype=bool)[::-1]:
        check_labels(shaped, mask & (rng.random(mask.shape) < 0.7), structure)
    check_labels(shaped, noise("float32", 40).clip(0))
    volume = rng.random((4, 5, 6)) < 0.3
    for connectivity in 1, 2, 3:
        check_labels(shaped, volume, ndi.generate_binary_structure(3, connectivity))


def test_arrays_without_elements(q):
    a = np.zeros((0, 4), "float32")
    for name in "gaussian", "uniform", "minimum", "median":
        assert q(f"{name}_filter(a, 3)", a=a).shape == (0, 4)
    assert q("resize_image(a, (0, 2))", a=a).shape == (0, 2)
    assert q("affine_transform(a, eye(2))", a=a).shape == (0, 4)
    assert q("label(a)[0]", a=a).shape == (0, 4)
    assert q("label(a)[1]", a=a) == 0


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sliding_window_view(a, 2)", "a length for each of 2 axes"),
        ("sliding_window_view(a, (2, 6))", "window of 6 does not fit axis 1"),
        ("gaussian_filter(a, -1)", "not negative"),
        ("gaussian_filter(a, nan)", "finite"),
        ("gaussian_filter(a, 1e9)", "radius must be below"),
        ("gaussian_filter(a, (1, 2, 3))", "one for each of the 2 filtered axes"),
        ("gaussian_filter(a, 1, order=(1, 2, 3))", "'order' takes one number"),
        ("gaussian_filter(a, 1, radius=-1)", "'radius' cannot be -1"),
        ("gaussian_filter(a, 1, mode='edge')", "must be one of"),
        ("uniform_filter(a, 0)", "from 1 to"),
        ("uniform_filter(a, 3, axes=(0, 0))", "axis"),
        ("minimum_filter(a, 4, origin=2)", "from -2 to 1, not 2"),
        (
            "uniform_filter(a, 3, mode=['wrap', 'wrap', 'wrap'])",
            "one for each of the 2 filtered axes, not 3",
        ),
        ("minimum_filter(a)", "either 'size' or 'footprint'"),
        ("minimum_filter(a, 3, a)", "either 'size' or 'footprint'"),
        ("maximum_filter(a, footprint=[1, 1])", "an axis for each of the 2 filtered axes"),
        ("median_filter(a, footprint=a[:0])", "from 1 to"),
        ("median_filter(a, footprint=zeros((3, 3)))", "footprint that is all zero"),
        ("median_filter(a * 1j, 3)", "has no order"),
        ("median_filter(a, 2000)", "at most 1048576 elements"),
        ("resize_image(a, (2, 2, 2))", "3 lengths for 2 axes"),
        ("resize_image(a, (2, -1))", "negative"),
        ("resize_image(a[:0], (2, 2))", "axis 0 is empty"),
        ("map_coordinates(a, a)", "first axis of the coordinates"),
        ("map_coordinates(a, a[:2], order=6)", "from 0 to 5"),
        ("map_coordinates(a, a[:2] * 1j)", "must be real"),
        ("map_coordinates(a[:0], a[:2])", "no elements"),
        ("affine_transform(a, a)", "cannot warp"),
        ("affine_transform(a, eye(2), (1, 2, 3))", "offset must be"),
        ("affine_transform(a, eye(2), 0, (3,))", "output shape"),
        ("affine_transform(ones((2, 2, 2, 2, 2)), eye(5))", "lower the order"),
        ("label(a, a)", r"shape \(3, 3\)"),
        ("label(a[0, 0])", "from 1 to 6 axes"),
    ],
)
def test_refusals(q, formula, message):
    with pytest.raises(QuernError, match=message):
        q(formula, a=noise("float32", 4, 5))


def test_in_a_repeated_routine(shaped):
    step = "float32(median_filter(uniform_filter(a, 3), 3) + label(a > 0)[0] % 2)"
    a = noise("float32", 5, 6)
    routine = Routine(shaped, lambda a: [shaped.lazy(step, a=a)], 1, 1)
    found = shaped.download(routine.repeat(3, [shaped.upload(a)])[0])
    for _ in range(3):
        a = np.float32(ndi.median_filter(ndi.uniform_filter(a, 3), 3) + ndi.label(a > 0)[0] % 2)
    np.testing.assert_allclose(found, a, 0, 2e-6)
