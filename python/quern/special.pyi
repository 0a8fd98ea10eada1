# scripts/write_stubs.py writes this file.
import typing as _typing

from ._array import Array as _Array
from ._table import ufunc as _ufunc
beta: _ufunc
betainc: _ufunc
betaincc: _ufunc
betaln: _ufunc
cbrt: _ufunc
chdtr: _ufunc
chdtrc: _ufunc
def log_softmax(x: _typing.Any, axis: _typing.Any = None, **numpy_keywords: _typing.Any) -> _Array: ...
def logsumexp(a: _typing.Any, axis: _typing.Any = None, b: _typing.Any = None, keepdims: _typing.Any = False, return_sign: _typing.Any = False, **numpy_keywords: _typing.Any) -> _typing.Any: ...
def sinc(a: _typing.Any, **numpy_keywords: _typing.Any) -> _Array: ...
def softmax(x: _typing.Any, axis: _typing.Any = None, **numpy_keywords: _typing.Any) -> _Array: ...
digamma: _ufunc
entr: _ufunc
erf: _ufunc
erfc: _ufunc
erfcinv: _ufunc
erfcx: _ufunc
erfinv: _ufunc
exp2: _ufunc
expit: _ufunc
expm1: _ufunc
fdtr: _ufunc
fdtrc: _ufunc
frexp: _ufunc
gamma: _ufunc
gammainc: _ufunc
gammaincc: _ufunc
gammaln: _ufunc
hankel1: _ufunc
hankel2: _ufunc
i0: _ufunc
i0e: _ufunc
i1: _ufunc
i1e: _ufunc
j0: _ufunc
j1: _ufunc
jn: _ufunc
jv: _ufunc
ldexp: _ufunc
log1p: _ufunc
log_ndtr: _ufunc
logit: _ufunc
modf: _ufunc
ndtr: _ufunc
ndtri: _ufunc
polygamma: _ufunc
psi: _ufunc
rel_entr: _ufunc
stdtr: _ufunc
xlog1py: _ufunc
xlogy: _ufunc
y0: _ufunc
y1: _ufunc
yn: _ufunc
yv: _ufunc
