"""Array computing on any OpenCL device, with NumPy's semantics and automatic kernel fusion.

    import quern as np

    a = np.linspace(0, 1, 1_000_000, dtype=np.float32)
    print(np.sum(np.sin(a) ** 2))  # one kernel

It is a namespace of the array API standard, so SciPy and scikit-learn take its arrays too.
"""

from . import _namespace

globals().update(_namespace.NAMES)
__all__ = _namespace.EXPORTED
