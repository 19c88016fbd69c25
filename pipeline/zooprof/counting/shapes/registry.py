"""The shape function of each operator name."""

from collections.abc import Callable

from zooprof.counting.shapes.node import Node, Shape

ShapeFunction = Callable[[Node], Shape | list[Shape]]
"""Gives the shape of the only output, or a list with the shape of each."""

SHAPE_FUNCTIONS: dict[str, ShapeFunction] = {}
SIZING_OPERANDS: dict[str, tuple[int, ...]] = {}
"""The operands whose values, and not just shapes, decide an operator's output shapes."""


def shape_of(*names: str, sized_by: tuple[int, ...] = ()) -> Callable[[ShapeFunction], ShapeFunction]:
    def register(function: ShapeFunction) -> ShapeFunction:
        SHAPE_FUNCTIONS.update(dict.fromkeys(names, function))
        SIZING_OPERANDS.update(dict.fromkeys(names, sized_by))
        return function

    return register
