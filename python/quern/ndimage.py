"""Filters, warps and labels, with the names of scipy.ndimage."""

from ._table import of_topics

_functions = of_topics("Image operations")
globals().update(_functions)
__all__ = sorted(_functions)
