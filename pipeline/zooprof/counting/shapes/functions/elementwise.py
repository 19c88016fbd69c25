"""Operators that keep, broadcast or reduce their input's shape."""

from collections.abc import Sequence
from itertools import zip_longest

from zooprof.counting.shapes.node import ContradictionError, Node, Shape, normal_axis, require, show
from zooprof.counting.shapes.registry import shape_of

SHAPE_KEEPING = (
    *("ABS", "BUCKETIZE", "CAST", "CEIL", "COMPLEX_ABS", "COS", "CUMSUM", "DENSIFY", "DEQUANTIZE", "ELU"),
    *("EXP", "FAKE_QUANT", "FLOOR", "GELU", "HARD_SWISH", "IMAG", "L2_NORMALIZATION", "LEAKY_RELU", "LOG"),
    *("LOCAL_RESPONSE_NORMALIZATION", "LOGICAL_NOT", "LOGISTIC", "LOG_SOFTMAX", "NEG", "QUANTIZE", "REAL"),
    *("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND", "RSQRT", "SIGN", "SIN", "SOFTMAX", "SQRT"),
    *("SQUARE", "TANH", "ZEROS_LIKE", "REVERSE_V2", "REVERSE_SEQUENCE", "MATRIX_SET_DIAG", "ADD_N"),
    *("DYNAMIC_UPDATE_SLICE", "INSTANCE_NORM", "RMS_NORM", "ROPE", "ATTENTION"),
    *("STABLEHLO_ABS", "STABLEHLO_CBRT", "STABLEHLO_CONVERT", "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL"),
    *("STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_LOGISTIC", "STABLEHLO_NEGATE", "STABLEHLO_RSQRT"),
    *("STABLEHLO_TANH", "STABLEHLO_DYNAMIC_UPDATE_SLICE", "STABLEHLO_SCATTER"),
)
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
BINARY = (
    *("ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "POW", "MAXIMUM", "MINIMUM", "ATAN2", "PRELU"),
    *("SQUARED_DIFFERENCE", "LOGICAL_AND", "LOGICAL_OR", "BITWISE_XOR", "RIGHT_SHIFT", *COMPARISONS),
    *("STABLEHLO_ADD", "STABLEHLO_SUBTRACT", "STABLEHLO_MULTIPLY", "STABLEHLO_DIVIDE", "STABLEHLO_POWER"),
    *("STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM", "STABLEHLO_REMAINDER", "STABLEHLO_AND", "STABLEHLO_OR"),
    *("STABLEHLO_SHIFT_LEFT", "STABLEHLO_COMPARE"),
)
REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "REDUCE_ALL")


def broadcast(first: Sequence[int], second: Sequence[int]) -> Shape:
    if first == second:
        return tuple(first)
    pairs = list(zip_longest(reversed(first), reversed(second), fillvalue=1))
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise ContradictionError(f"shapes {show(first)} and {show(second)} do not broadcast")
    return tuple(b if a == 1 else a for a, b in reversed(pairs))


@shape_of(*SHAPE_KEEPING)
def same_as_input(node: Node) -> Shape:
    return node.shape()


@shape_of(*BINARY)
def binary(node: Node) -> Shape:
    return broadcast(node.shape(0), node.shape(1))


@shape_of("SELECT_V2", "STABLEHLO_SELECT", "STABLEHLO_CLAMP")
def ternary(node: Node) -> Shape:
    return broadcast(broadcast(node.shape(0), node.shape(1)), node.shape(2))


@shape_of("SELECT")
def select(node: Node) -> Shape:
    """Its condition may pick whole rows, so it takes no part in broadcasting."""
    return broadcast(node.shape(1), node.shape(2))


@shape_of(*REDUCTIONS, sized_by=(1,))
def reduction(node: Node) -> Shape:
    shape = node.shape()
    if not shape:
        return ()
    axes = {normal_axis(axis, len(shape)) for axis in node.ints(1)}
    if node.option("keep_dims"):
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(shape))
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


@shape_of("ARG_MAX", "ARG_MIN", sized_by=(1,))
def arg_extreme(node: Node) -> Shape:
    shape = node.shape()
    axis = normal_axis(node.integer(1), len(shape))
    return shape[:axis] + shape[axis + 1 :]


@shape_of("RFFT2D", sized_by=(1,))
def real_fft(node: Node) -> Shape:
    shape, (height, width) = node.shape(), node.ints(1, 2)
    require(len(shape) >= 2, f"input has rank {len(shape)}, not 2 or more")
    return (*shape[:-2], height, width // 2 + 1)
