"""Views of overlapping windows, where NumPy keeps them."""

from .._table import table

__all__ = ["sliding_window_view"]

sliding_window_view = table.sliding_window_view
