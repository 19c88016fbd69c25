"""Shape functions by family. Importing this package registers them all."""

from zooprof.counting.shapes.functions import (
    custom,
    dense,
    elementwise,
    indexing,
    layout,
    stablehlo,
    windows,
)

__all__ = ["custom", "dense", "elementwise", "indexing", "layout", "stablehlo", "windows"]
