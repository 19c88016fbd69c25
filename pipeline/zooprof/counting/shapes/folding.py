"""The values of small tensors, as far as shape computations and loop counters need them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zooprof.counting.shapes.functions.elementwise import broadcast
from zooprof.counting.shapes.functions.indexing import strided_index
from zooprof.counting.shapes.node import ContradictionError, Node, Shape, UnknownError, require

Fold = Callable[[Node, Shape], ArrayLike]
"""Given the first output's shape: the elements of all outputs, one output after another."""


def _values(node: Node) -> list[NDArray]:
    return [node.value(position) for position in range(len(node.inputs))]


def _divide(dividend: NDArray, divisor: NDArray) -> NDArray:
    if dividend.dtype.kind == "f":
        return dividend / divisor
    return (dividend - np.fmod(dividend, divisor)) // divisor


def _elementwise(function: Callable[..., NDArray], arity: int, node: Node, shape: Shape) -> NDArray:
    require(not node.option("fused_activation_function"), "an activation follows")
    if node.name in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        require(node.value(1).all(), "division by zero")
    return function(*map(node.value, range(arity)))


def _reduce(function: Callable[..., NDArray], node: Node, shape: Shape) -> NDArray:
    value = node.value(0)
    return function(value, axis=tuple({axis % value.ndim for axis in node.ints(1)})) if value.ndim else value


def _slice(node: Node, shape: Shape) -> NDArray:
    ranges = zip(node.ints(1), shape, strict=True)
    return node.value(0)[tuple(slice(start, start + size) for start, size in ranges)]


def _gather(node: Node, shape: Shape) -> NDArray:
    require(not node.option("batch_dims"), "the gather is batched")
    return np.take(node.value(0), node.ints(1), node.option("axis"))


def _split(node: Node, shape: Shape) -> NDArray:
    return np.stack(np.split(node.value(1), node.n_outputs, node.integer(0)))


def _split_vector(node: Node, shape: Shape) -> NDArray:
    require(len(shape) == 1, "only a vector's parts lie one after another")
    return node.value(0)


def _pad(node: Node, shape: Shape) -> NDArray:
    filler = node.value(2) if node.has(2) else 0
    return np.pad(node.value(0), np.reshape(node.ints(1), (-1, 2)), constant_values=filler)


def _select(node: Node, shape: Shape) -> NDArray:
    condition = node.value(0)
    if node.name == "SELECT":
        condition = condition.reshape(condition.shape + (1,) * (len(shape) - condition.ndim))
    return np.where(condition, node.value(1), node.value(2))


_STABLEHLO_COMPARISONS = (np.equal, np.not_equal, np.greater_equal, np.greater, np.less_equal, np.less)
_UNARY = {"ABS": np.abs, "NEG": np.negative, "FLOOR": np.floor, "CEIL": np.ceil, "ROUND": np.rint}
_UNARY |= {"SQRT": np.sqrt, "SQUARE": np.square, "SIGN": np.sign, "LOGICAL_NOT": np.logical_not}
_BINARY: dict[str, Callable[..., NDArray]] = {
    **dict.fromkeys(("ADD", "STABLEHLO_ADD"), np.add),
    **dict.fromkeys(("SUB", "STABLEHLO_SUBTRACT"), np.subtract),
    **dict.fromkeys(("MUL", "STABLEHLO_MULTIPLY"), np.multiply),
    **{"DIV": _divide, "FLOOR_DIV": np.floor_divide, "FLOOR_MOD": np.mod, "POW": np.power},
    **{"MAXIMUM": np.maximum, "MINIMUM": np.minimum, "EQUAL": np.equal, "NOT_EQUAL": np.not_equal},
    **{"LESS": np.less, "LESS_EQUAL": np.less_equal, "GREATER": np.greater},
    **{"GREATER_EQUAL": np.greater_equal, "LOGICAL_AND": np.logical_and, "LOGICAL_OR": np.logical_or},
    "STABLEHLO_AND": np.bitwise_and,
}
_REDUCERS: dict[str, Callable[..., NDArray]] = {
    **{"SUM": np.sum, "REDUCE_PROD": np.prod, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min},
    **{"REDUCE_ANY": np.any, "REDUCE_ALL": np.all},
}
SHAPE_READERS = ("SHAPE", "RANK", "ZEROS_LIKE")
"""Their values follow from their input's shape alone."""
COPIES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "CAST", "STABLEHLO_RESHAPE", "STABLEHLO_CONVERT")

FOLDS: dict[str, Fold] = {
    **{name: partial(_elementwise, function, 1) for name, function in _UNARY.items()},
    **{name: partial(_elementwise, function, 2) for name, function in _BINARY.items()},
    **{name: partial(_reduce, function) for name, function in _REDUCERS.items()},
    **dict.fromkeys(COPIES, lambda node, _: node.value(0)),
    **dict.fromkeys(("SELECT", "SELECT_V2", "STABLEHLO_SELECT"), _select),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    "SHAPE": lambda node, _: node.shape(),
    "RANK": lambda node, _: len(node.shape()),
    "ZEROS_LIKE": lambda _, shape: np.zeros(shape),
    "FILL": lambda node, shape: np.broadcast_to(node.value(1), shape),
    "BROADCAST_TO": lambda node, shape: np.broadcast_to(node.value(0), shape),
    "BROADCAST_ARGS": lambda node, _: broadcast(node.ints(0), node.ints(1)),
    "RANGE": lambda node, shape: node.value(0).item() + node.value(2).item() * np.arange(shape[0]),
    "PACK": lambda node, _: np.stack(_values(node), node.option("axis")),
    "UNPACK": lambda node, _: np.moveaxis(node.value(0), node.option("axis"), 0),
    "CONCATENATION": lambda node, _: np.concatenate(
        [np.atleast_1d(value) for value in _values(node)], node.option("axis")
    ),
    "SPLIT": _split,
    "SPLIT_V": _split_vector,
    "SLICE": _slice,
    "STRIDED_SLICE": lambda node, _: node.value(0)[tuple(strided_index(node, with_positions=True))],
    "GATHER": _gather,
    "TRANSPOSE": lambda node, _: node.value(0).transpose(node.ints(1)),
    "REVERSE_V2": lambda node, _: np.flip(node.value(0), tuple(node.ints(1))),
    "TILE": lambda node, _: np.tile(node.value(0), node.ints(1)),
    "WHERE": lambda node, _: np.argwhere(node.value(0)),
    "STABLEHLO_COMPARE": lambda node, _: _STABLEHLO_COMPARISONS[node.option("comparison_direction")](
        node.value(0), node.value(1)
    ),
}


def fold(node: Node, shapes: list[Shape], dtype: np.dtype) -> list[NDArray] | None:
    """The value of each output, or None if an operand's is unknown or the operator would fail."""
    try:
        elements = np.asarray(FOLDS[node.name](node, shapes[0])).astype(dtype).ravel()
        if len(shapes) == 1:
            return [elements.reshape(shapes[0])]
        parts = np.split(elements, np.cumsum([np.prod(shape, dtype=int) for shape in shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    except (UnknownError, ContradictionError, ValueError, IndexError, TypeError, OverflowError):
        return None
