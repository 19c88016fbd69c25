"""The built-in rules, a module per family. Importing a family registers its rules."""

from zooprof.counting.rules import (
    control,
    custom,
    dot_products,
    elementwise,
    movement,
    nnfw,
    pooling,
    recurrent,
    reductions,
    search,
    signal,
)

__all__ = [
    "control",
    "custom",
    "dot_products",
    "elementwise",
    "movement",
    "nnfw",
    "pooling",
    "recurrent",
    "reductions",
    "search",
    "signal",
]
