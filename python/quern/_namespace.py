"""Puts the package's names together, and gives the extension module its hooks."""

import builtins
from types import ModuleType
from typing import Any

import numpy as np

from . import (
    _arguments,
    _array,
    _conversion,
    _core,
    _devices,
    _dlpack,
    _dtypes,
    _errors,
    _files,
    _gradients,
    _grids,
    _idioms,
    _images,
    _inspection,
    _jit,
    _kernels,
    _minimize,
    _models,
    _numpy,
    _properties,
    _pyopencl,
    _records,
    _rules,
    _table,
    _templates,
    _timing,
    fft,
    lib,
    linalg,
    ndimage,
    random,
    sparse,
    special,
    testing,
)

_core.configure(
    _array.Array,
    (None, *map(np.dtype, _dtypes.NAMES)),
    _devices.default_device,
    _conversion.operand,
    _conversion.argument,
    _conversion.subscript,
    _rules.find,
    _errors.exception,
)

# What each module gives the package. A name here replaces the table's function of that name.
SOURCES: dict[ModuleType, str] = {
    np: " ".join(_dtypes.NAMES)
    + """ bool_ intp uintp int_ uint half single double csingle cdouble dtype generic number integer
        signedinteger unsignedinteger inexact floating complexfloating isdtype issubdtype
        promote_types broadcast_shapes e pi euler_gamma inf nan newaxis s_ index_exp ndindex
        errstate seterr geterr exceptions iterable byte ubyte short ushort intc uintc long ulong
        longlong ulonglong True_ False_ printoptions set_printoptions get_printoptions""",
    _array: "Array",
    _conversion: "array asarray asnumpy",
    _devices: "Device DeviceInfo Feature Stats default_device devices finish stats reset_stats",
    _dlpack: "from_dlpack",
    _dtypes: "result_type can_cast finfo iinfo iscomplexobj isrealobj",
    _errors: "BuildError DeviceError TraceError UnsupportedError",
    _gradients: "grad value_and_grad vjp with_gradient",
    _grids: "mgrid ogrid r_ c_",
    _idioms: """frombuffer fromiter ndenumerate vectorize putmask place diagflat diag_indices_from
        tril_indices_from triu_indices_from matvec vecmat real_if_close piecewise roots""",
    _inspection: "__array_namespace_info__",
    _jit: "jit Jitted eval",
    _numpy: """astype ascontiguousarray reshape ravel shape ndim size isscalar where put copyto
        put_along_axis fill_diagonal nan_to_num apply_along_axis fromfunction issparse nnz
        permute_dims shares_memory unique_all unique_counts unique_inverse unique_values
        unravel_index ravel_multi_index""",
    _arguments: "LocalMemory",
    _files: "Archive FileWarning file_parts load loadtxt save savetxt savez savez_compressed",
    _images: "Image Sampler",
    _kernels: "Kernel Program",
    _minimize: "MinimizeProgress MinimizeResult minimize",
    _models: "Model TensorInfo",
    _properties: "device_properties platform_properties",
    _pyopencl: "from_pyopencl to_pyopencl",
    _records: "RecordArray Struct vector_dtype",
    _templates: "ElementwiseKernel ReductionKernel ScanKernel",
    _timing: "Event Timer explain profile",
    _table: "ufunc",
}
MODULES = [fft, lib, linalg, ndimage, random, sparse, special, testing]
SYNONYMS = {"ndarray": "Array", "asanyarray": "asarray", "may_share_memory": "shares_memory"}

NAMES: dict[str, Any] = dict(vars(_table.table))
# Python has len(a) and a.item() for these.
del NAMES["len"], NAMES["item"]
for _module, _names in SOURCES.items():
    NAMES |= {name: getattr(_module, name) for name in _names.split()}
NAMES |= {module.__name__.removeprefix("quern."): module for module in MODULES}
NAMES |= {synonym: NAMES[name] for synonym, name in SYNONYMS.items()}
NAMES |= {"__version__": _core.version, "__array_api_version__": _array.API_VERSIONS[-1]}

# `from quern import *` hides those of Python's names that NumPy's does, and no others.
EXPORTED = sorted(
    name
    for name in NAMES
    if not name.startswith("_") and (name in np.__all__ or not hasattr(builtins, name))
)
