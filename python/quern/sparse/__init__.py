"""Sparse matrices, with the names of scipy.sparse. The solvers are in quern.sparse.linalg.

A sparse matrix is an Array that stores its entries by rows, and has the semantics of SciPy's
csr_array. Quern's functions take SciPy's own matrices too, and upload them at each use. A `format`
is taken for the sake of SciPy's programs, and changes nothing.
"""

from __future__ import annotations

from typing import Any

from .. import _files
from .._array import Array
from .._conversion import asarray, asnumpy
from .._devices import DeviceLike, device_for
from .._numpy import issparse
from .._table import table
from . import linalg

__all__ = [
    "coo_array",
    "csr_array",
    "diags",
    "diags_array",
    "eye_array",
    "issparse",
    "kron",
    "linalg",
    "load_npz",
    "save_npz",
    "to_scipy",
    "tril",
    "triu",
    "with_data",
]

csr_array = coo_array = table.csr_array
with_data = table.with_data


def diags_array(
    diagonals: Any, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = None
) -> Array:
    """The matrix with these diagonals, each `offsets` places above the main one."""
    return table.diags(diagonals, offsets, shape, dtype)


diags = diags_array


def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: Any = None, format: Any = None
) -> Array:
    """The matrix with ones on its kth diagonal."""
    return table.eye_array(m, n, k, dtype)


def kron(A: Any, B: Any, format: Any = None) -> Array:
    """The Kronecker product, as a sparse matrix."""
    with device_for(None, A, B):
        return table.kron(csr_array(A), csr_array(B))


def tril(A: Any, k: int = 0, format: Any = None) -> Array:
    """The entries on and below the kth diagonal, as a sparse matrix."""
    return table.tril(csr_array(A), k)


def triu(A: Any, k: int = 0, format: Any = None) -> Array:
    """The entries on and above the kth diagonal, as a sparse matrix."""
    return table.triu(csr_array(A), k)


def to_scipy(A: Any) -> Any:
    """The matrix as a scipy.sparse.csr_array on the host."""
    import scipy.sparse

    matrix = csr_array(A)
    parts = matrix.data, matrix.indices, matrix.indptr
    return scipy.sparse.csr_array(tuple(map(asnumpy, parts)), matrix.shape)


def save_npz(file: _files.Path, matrix: Any, compressed: bool = True) -> None:
    """Saves a sparse matrix as SciPy does, and adds .npz to a name that lacks it."""
    sparse = asarray(matrix)
    if not issparse(sparse):
        raise TypeError("save_npz takes a sparse matrix; save a dense one with quern.savez")
    _files.save(_files.with_suffix(file, ".npz"), sparse, compressed=compressed)


def load_npz(file: _files.Path, *, device: DeviceLike = None) -> Array:
    """The matrix in a file that SciPy's save_npz or this module's has written."""
    matrix = _files.read(file, None, device_for(device), {"format": "npz"})
    if not issparse(matrix):
        raise ValueError(f"{file!s} holds no sparse matrix")
    return matrix
