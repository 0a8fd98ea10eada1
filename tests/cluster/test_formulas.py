"""Formulas across a cluster give NumPy's results, however the rows are split."""

import numpy as np
import pytest
from launch import BUILD, SIMULATOR, run

# isort: split
from oracle import assert_same, numpy_value, sample

rng = np.random.default_rng(7)
INPUTS = {
    "v": sample(rng, "float32", 11),
    "w": sample(rng, "float32", 11),
    "r": sample(rng, "float32", 5),
    "A": sample(rng, "float32", (11, 5)),
    "F": np.asfortranarray(sample(rng, ">f4", (11, 5))),
    "S": sample(rng, "float32", (5, 5)),
    "T": sample(rng, "float32", (4, 3, 5)),
    "i": rng.integers(-(2**31), 2**31, 11, "int32"),
    "u": rng.integers(0, 256, (11, 2), "uint8"),
    "z": sample(rng, "complex64", 11),
    "h": np.array([60000, 60000, -60000, -59968], "float16"),
    "n": np.array([3, np.nan, -1, 5, np.nan, -1, 5], "float32"),
    "one": np.array([2.5], "float32"),
    "none": np.zeros((0, 3), "float32"),
    "wide": sample(rng, "float32", (9, 300)),
    "long": np.arange(1500, dtype="int16"),
}

# These run on every split.
EVERYWHERE = """
A
F
v * w + 1
for _ in range(3): v = roll(v, 1) + w => roll(roll(roll(v, 1) + w, 1) + w, 1) + w
x = zeros(11, float32); for i in range(3): x += v * i; x => v * 3
x = ones(11); while sum(x) < 40: x *= 2; x => ones(11) * 4
A - r
sum(v)
sum(A, axis=0)
sum(i)
argmax(v)
var(v)
dot(v, w)
norm(v)
A @ r
cumsum(i)
grad(sum(cumsum(v[w > 0])), v) => float32(cumsum(w[::-1] > 0)[::-1] * (w > 0))
v[1:] - v[:-1]
A.T
arange(11)
sum(one)
sum(none, axis=0)
v[0] = 7; v[::-1][2:5] = w[:3]; v
A.reshape(5, 11)[1:4] = v; A
for _ in range(9): v = v + (roll(v, 2) - roll(v, -1)) / 4; v => stepped(v, 9)
grad(sum((A @ r - v) ** 2), r) => 2 * A.T @ (A @ r - v)
grad(sum(diff(v) ** 2), v) => -2 * diff(concatenate(([v[0]], v, [v[-1]])), 2)
x = replicate(r); l, g = value_and_grad(mean(A @ x), x); l * g => mean(A @ r) * mean(A, axis=0)
""".strip().splitlines()

FORMULAS = """
wide
long
A * v[:, None]
A - mean(A, axis=0)
A + A[:1]
A + [1, 2, 3, 4, 5]
S + S.T
v[:, None] * r[None, :]
where(v > 0, v, arange(11, dtype=float32))
zeros_like(A)
int8(A)
allclose(v, w)
allclose(v, v)
A.shape[0] * len(v) + A.size + T.ndim
sum(wide, axis=0)
sum(A, axis=1)
sum(T, axis=(0, 2), keepdims=True)
sum(A.T, axis=0)
sum(h)
sum(u, axis=0, dtype=uint8)
prod(i)
prod(z[:4])
min(u)
max(z)
max(n)
nanmin(n)
ptp(A, axis=0)
any(v > 100)
all(u >= 0)
count_nonzero(A)
argmax(n)
nanargmin(n)
nanargmax(n)
argmin(A, axis=0)
argmax(A.T)
argmax(A, axis=1)
argmin(z)
std(A, axis=0, ddof=1)
var(z)
nanmean(n)
nanvar(n)
A.T @ v
v @ A
r @ A.T
A.T @ A
A @ replicate(S)
vdot(z, z)
dot(u[:, 0], u[:, 1])
norm(v * 1e30)  => float32(norm(float64(v)) * 1e30)
norm(v, 1)
norm(v, 3)
norm(A, inf)
norm(A, 1)
norm(A, axis=1)
norm(A, 1, axis=array([1, 0]))  => norm(A, inf)
sum(T, axis=array([0, -1]))  => sum(T, axis=(0, 2))
diagonal(A, -2)
trace(S)
cumsum(A, axis=0)
cumsum(A, axis=1)
cumsum(A)
cumprod(r)
cumsum(h)  => float16(cumsum(float32(h)))
dot(h, ones_like(h))  => float16(sum(float32(h)))
cumsum(v, exclusive=True, reverse=True)  => cumsum(v[::-1])[::-1] - v
cummax(n)  => maximum.accumulate(n)
isin(u, [3, 200])
todense(2 * csr_array(A))  => 2 * A
csr_array(A) @ r  => A @ r
csr_array(A).T @ v  => A.T @ v
csr_array(A).nnz  => count_nonzero(A)
diagonal(csr_array(S))  => diagonal(S)
A[7]
A[-1, 2]
A[2:9:3, 1:]
A[::-2]
A[9:2]
A[..., 1]
T[None, 1:, 0]
A.T[1:3, 4]
A[:, [0, 3]]
v[v > 0]
x = arange(11); x[x % 3 > 0]
T[..., replicate(T[0]) > 0]
replicate(r)[u[:, 0] % 5]
flip(A)
A.reshape(5, 11)
T.ravel()
swapaxes(T, 0, 2)
squeeze(A[:2, :1])
squeeze(A[3:4])
broadcast_to(r, (2, 5))
concatenate((v, r))
stack((v, w), axis=1)
[v, w]
vstack((A, r))
diff(v, 2)
roll(A, 3, axis=0)
roll(A, -7)
sort(A, axis=1)
arange(12).reshape(3, 4).T
x = linspace(0, 1, 7); sum(x[:, None] * x, axis=0)
eye(5, dtype=float32) @ r
x = arange(22).reshape(11, 2); x.T @ x
shard(replicate(v)[::2])
sort(arange(9)[::-1])
sort(z[:, None] * r, axis=1)
rfft(A)
sum(v, initial=1)
mean(v, where=v > 0)
softmax(v)  => exp(v) / sum(exp(v))
zeros_like(v, shape=3)
array(v, ndmin=2)
hstack((v, v), dtype=float64)
grad(sum(sort(A, axis=1) * r), A)  => r[argsort(argsort(A, axis=1, stable=True), axis=1)]
x = v; for _ in range(3): x = 2 * roll(x, 1); grad(sum(x * w), v)  => 8 * roll(w, -3)
modf(v)[0]
A @ S
wide.T @ wide[:, :7]
T[:, :, :4].mT @ T
v[argmax(v)]
A[[9, -1, 0]]
take_along_axis(A, u % 5, axis=1)
pad(v, (2, 3), mode="reflect")
pad(A, 2, mode="edge")
pad(v, 4)
einsum("ij,ik->jk", A, A)
roll(A, 1, axis=array([0, 1]))  => roll(A, 1, axis=(0, 1))
t = A * 2; x = t[0]; x[1] = 7; t
x = v[1:]; v += 1; x
z.imag[::2] = 3; z
todense(csr_array(S) + 2 * eye_array(5, dtype=float32))  => S + 2 * eye(5, dtype=float32)
A[:, A[0] > 0]
sort(replicate(A) @ ones(5, float32))
x = copy(A); k = x > 0; x[k] = x[k] ** 2 + arange(sum(k)); x
x = copy(A); x[v > 0] += r; x
grad(sum(grad(sum(v[v > 0] ** 3), v)), v)  => 6 * v * (v > 0)
packbits(v > 0)
packbits(u, axis=0)
quantile(A, [0.25, 0.5], axis=1)
grad(sum(A[v > 0] ** 2), A)  => 2 * A * (v > 0)[:, None]
grad(var(v), v)  => 2 * (v - mean(v)) / 11
grad(sum(cumsum(v) * w), v)  => cumsum(w[::-1])[::-1]
x = replicate(r); grad(sum(x[u[:, 0] % 5]), x)  => float32(bincount(u[:, 0] % 5, minlength=5))
grad(dot(csr_array(A) @ r, v), r)  => A.T @ v
grad(dot(grad(sum(v**3), v), w), v)  => 6 * v * w
""".strip().splitlines()

REFUSED = {
    "sort(v)": "sort: this is not distributed",
    "median(v)": "median: this is not distributed",
    "cumsum(v, starts=v > 0)": "cumsum: this is not distributed",
    "csr_array(A)": "stay on their ranks",
    "csr_array(A).T @ csr_array(A)": "not distributed",
    "v[u[:, 0] % 11]": "not distributed",
    "v[[1, 2]] = 0; v": "not distributed",
    "v[v > 0] = ones(12); v": "does not fit",
    "v[[11]]": "out of range",
    "v + r": "shapes (11,) and (5,) do not broadcast",
    "A @ v": "the inner lengths are 5 and 11",
    "v[11]": "out of range",
    "v[r > 0]": "a mask of shape (5,) does not fit shape (11,)",
    "max(none)": "no extreme",
    "sum(v, axis=1)": "axis 1",
    # Every rank's device finds this fault, and none of them may report it for the next formula.
    "replicate(v)[replicate(i)]": "out of range",
    "nanargmin(v * nan)": "nothing but NaN",
    "A.reshape(7, 7)": "do not fit",
    "concatenate((A, T))": "array 1 has shape (4, 3, 5)",
    "nothing(v)": "unknown function 'nothing'",
    # Only the last rank holds the negative power.
    "sum(arange(11) ** (9 - arange(11)))": "rank 2 on",
}

UNEVEN = "3,1,2"
SPLITS = ["1", "1,1", UNEVEN, "0,5,0,1"]
CASES = [(split, formula) for split in SPLITS for formula in EVERYWHERE]
CASES += [(UNEVEN, formula) for formula in FORMULAS]


def stepped(v, count):
    for _ in range(count):
        v = v + (np.roll(v, 2) - np.roll(v, -1)) / 4
    return v


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Gives the stem of a formula's files. All the formulas of a split run in one job."""
    folders = {}

    def stem(split, formula):
        formulas = [f for s, f in CASES if s == split] + list(REFUSED) * (split == UNEVEN)
        if split not in folders:
            folder = tmp_path_factory.mktemp("formulas")
            for name, values in INPUTS.items():
                np.save(folder / name, values)
            (folder / "formulas.txt").write_text("\n".join(f.split("=>")[0] for f in formulas))
            program = (*SIMULATOR, BUILD / "bin" / "run_formulas")
            folders[split] = (
                folder,
                run((split.count(",") + 1, *program, split, *INPUTS), cwd=folder),
            )
        folder, job = folders[split]
        assert job.returncode == 0, job.stderr
        assert "Invalid" not in job.stderr  # the simulator's word for a stray access
        return folder / str(formulas.index(formula))

    return stem


@pytest.mark.parametrize(("split", "formula"), CASES)
def test_gives_numpys_result(results, split, formula):
    stem = results(split, formula)
    text = stem.with_suffix(".txt").read_text()
    assert stem.with_suffix(".npy").exists(), text
    found = np.load(stem.with_suffix(".npy"))
    same = {"replicate": np.asarray, "shard": np.asarray, "stepped": stepped}
    inputs = {name: values.copy() for name, values in INPUTS.items()}  # some formulas write
    expected = numpy_value(formula.split("=>")[-1], **inputs, **same)
    assert_same(found, expected.astype(expected.dtype.newbyteorder("=")), floor=1)
    if found.ndim:
        assert text == str(found)


@pytest.mark.parametrize("formula", REFUSED)
def test_is_refused_with_a_reason(results, formula):
    stem = results(UNEVEN, formula)
    assert REFUSED[formula] in stem.with_suffix(".txt").read_text()
    assert not stem.with_suffix(".npy").exists()
