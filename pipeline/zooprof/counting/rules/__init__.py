"""The built-in rules, a module per family. Importing a family registers its rules."""

from zooprof.counting.rules import control, dot_products, elementwise, movement, nnfw, pooling, reductions

__all__ = ["control", "dot_products", "elementwise", "movement", "nnfw", "pooling", "reductions"]
