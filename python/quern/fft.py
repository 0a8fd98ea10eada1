"""Fourier transforms, with the names of numpy.fft and the array API."""

from ._table import of_topics

_functions = of_topics("Fourier transforms")
globals().update(_functions)
__all__ = sorted(_functions)
