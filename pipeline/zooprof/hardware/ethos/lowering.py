"""Each operator as passes of the NPU. Operators of one family share their fitted coefficients."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zooprof.columns import Floats
from zooprof.dtypes import DType
from zooprof.hardware.ethos import engine
from zooprof.hardware.ethos.constraints import reduced_axes
from zooprof.hardware.ethos.engine import BRICK_CHANNELS, Window, Work, round_up
from zooprof.hardware.ethos.neighbours import CLAMPS, SLICES, TABLES, VIEWS, Neighbours
from zooprof.hardware.ethos.placement import main_input
from zooprof.views import Operator, Tensor


class Context(NamedTuple):
    neighbours: Neighbours
    bits_per_weight: Callable[[Tensor], Floats]


Lower = Callable[[Operator, Context], Work]


class Lowering(NamedTuple):
    family: str
    lower: Lower


LOWERINGS: dict[str, Lowering] = {}

_ELEMENT_BYTES = np.ones(len(DType))
_ELEMENT_BYTES[[DType.INT16, DType.INT32, DType.INT64]] = 2, 4, 4


def lowering(family: str, *names: str) -> Callable[[Lower], Lower]:
    def register(function: Lower) -> Lower:
        LOWERINGS.update(dict.fromkeys(names, Lowering(family, function)))
        return function

    return register


def _positive(values: np.ndarray) -> Floats:
    """Senseless sizes of zero or less must not reach a division."""
    return np.maximum(values, 1).astype(np.float64)


def _map(tensor: Tensor, source: Tensor) -> Window:
    """A tensor of any rank as one feature map, with its leading axes folded into the height."""
    width, channels = _positive(tensor.dim(-2)), _positive(tensor.dim(-1))
    return Window(_positive(tensor.size) / (width * channels), width, channels, _ELEMENT_BYTES[source.dtype])


def _sliding(op: Operator, kernel_h: np.ndarray, kernel_w: np.ndarray) -> Window:
    options = op.options
    steps = (options.stride_h, options.stride_w, options.dilation_h_factor, options.dilation_w_factor)
    return Window(*_map(op.output, op.input)[:4], *map(_positive, (kernel_h, kernel_w, *steps)))


def _weight_bytes(weights: Tensor, context: Context) -> Floats:
    return weights.size * context.bits_per_weight(weights) / 8


@lowering("convolution", "CONV_2D")
def convolution(op: Operator, context: Context) -> Work:
    weights = op.input_at(1)
    window = _sliding(op, weights.dim(1), weights.dim(2))
    return engine.convolution(window, _positive(weights.dim(3)), _weight_bytes(weights, context))


@lowering("transposed_convolution", "TRANSPOSE_CONV")
def transposed_convolution(op: Operator, context: Context) -> Work:
    """A convolution of stride 1 over an input with zeros put between its pixels."""
    weights = op.input_at(1)
    window = _map(op.output, op.input_at(2))._replace(
        kernel_h=_positive(weights.dim(1)), kernel_w=_positive(weights.dim(2))
    )
    return engine.convolution(window, _positive(weights.dim(3)), _weight_bytes(weights, context))


@lowering("depthwise", "DEPTHWISE_CONV_2D")
def depthwise(op: Operator, context: Context) -> Work:
    weights = op.input_at(1)
    return engine.depthwise(_sliding(op, weights.dim(1), weights.dim(2)), _weight_bytes(weights, context))


def _dense(rows: Floats, weights: Tensor, source: Tensor, context: Context) -> Work:
    side = np.ceil(np.sqrt(rows))
    window = Window(np.ceil(rows / side), side, _positive(weights.dim(0)), _ELEMENT_BYTES[source.dtype])
    return engine.convolution(window, _positive(weights.dim(-1)), _weight_bytes(weights, context))


@lowering("dense", "FULLY_CONNECTED")
def dense(op: Operator, context: Context) -> Work:
    weights = op.input_at(1)
    return _dense(_positive(op.output.size // np.maximum(weights.dim(0), 1)), weights, op.input, context)


@lowering("lstm", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(op: Operator, context: Context) -> Work:
    """Unrolled: every step of every sequence streams the eight gate matrices again."""
    units = _positive(op.output.dim(-1))
    gates = [_dense(np.ones(len(op)), op.input_at(position), op.input, context) for position in range(1, 9)]
    step = Work(
        {"gates": sum(gate.compute["paced"] for gate in gates)},
        {},
        {"weights": sum(gate.flash["streamed_weights"] + gate.flash["scales"] for gate in gates)},
    )
    return engine.repeated(step, _positive(op.output.size) / units)


@lowering("matrix_product", "BATCH_MATMUL")
def matrix_product(op: Operator, context: Context) -> Work:
    """The MAC array takes only constant weights, so each column is a multiplication and a sum."""
    depth = _positive(np.where(op.options.adj_x, op.input.dim(-2), op.input.dim(-1)))
    rows, columns = _positive(op.output.dim(-2)), _positive(op.output.dim(-1))
    passes = _positive(op.output.size) / rows
    products = passes * rows * round_up(depth, 8)
    return Work({"products": products, "rows": passes * rows, "passes": passes, "columns": columns}, {}, {})


@lowering("pool", "AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(op: Operator, context: Context) -> Work:
    return engine.pooling(_sliding(op, op.options.filter_height, op.options.filter_width))


@lowering("reduction", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
def reduction(op: Operator, context: Context) -> Work:
    """A window as large as the reduced axes. Reduced channels are first laid along the width."""
    outputs = _positive(op.output.size)
    channels = np.where(reduced_axes(op)[3], 1, _positive(op.input.dim(-1)))
    pixels, taps = np.ceil(outputs / channels), np.ceil(_positive(op.input.size) / outputs)
    window = Window(pixels, np.ones(len(op)), channels, _ELEMENT_BYTES[op.input.dtype], kernel_w=taps)
    return engine.depthwise(window, np.zeros(len(op)))


@lowering("arg_max", "ARG_MAX")
def arg_max(op: Operator, context: Context) -> Work:
    """Each value is tagged with its channel, and a maximum is taken along each row."""
    rows = _positive(op.output.size)
    return Work({"elements": _positive(op.input.size), "rows": rows, "start": 1.0}, {}, {})


@lowering("softmax", "SOFTMAX")
def softmax(op: Operator, context: Context) -> Work:
    """Some thirty passes: a few over the elements, and the rest over the rows, for a reciprocal."""
    channels, wide = _positive(op.input.dim(-1)), op.input.dtype == DType.INT16
    rows = _positive(op.input.size) / channels
    elements = rows * round_up(channels, 8)
    terms = {"elements": elements, "int16_elements": elements * wide, "rows": rows, "channels": channels}
    return Work(terms | {"start": 1.0}, {}, {})


def _stored_elements(tensor: Tensor, in_bricks: np.ndarray) -> Floats:
    channels = _positive(tensor.dim(-1))
    return tensor.size / channels * np.where(in_bricks, round_up(channels, BRICK_CHANNELS), channels)


@lowering("add", "ADD", "SUB")
@lowering("multiply", "MUL", "MAXIMUM", "MINIMUM", "ABS", "NEG")
@lowering("several_elementwise", "PRELU", "SQUARED_DIFFERENCE")
def elementwise(op: Operator, context: Context) -> Work:
    """The output unit alone. A constant operand is read from flash for every output, unless it is a scalar."""
    elements = _stored_elements(op.output, context.neighbours.read_on_npu(op.output))
    size = elements * _ELEMENT_BYTES[op.output.dtype]
    operands = op.input, op.input_at(1)
    in_flash = sum((operand.size > 1) & operand.is_constant for operand in operands)
    in_sram = sum((operand.size > 1) & ~operand.is_constant for operand in operands)
    return Work(
        {"elements": elements, "start": 1.0},
        {"inputs": size * in_sram, "outputs": size},
        {"constants": size * in_flash},
    )


def _copy(tensor: Tensor, source: Tensor, pieces: engine.Amount = 1.0) -> Work:
    work = engine.pooling(_map(tensor, source))
    return work._replace(compute=work.compute | {"start": pieces})


@lowering("copy", *VIEWS, *CLAMPS, *TABLES, "QUANTIZE", "REVERSE_V2")
def copy(op: Operator, context: Context) -> Work:
    return _copy(op.output, op.input)


@lowering("copy", *SLICES)
def cut(op: Operator, context: Context) -> Work:
    return engine.repeated(_copy(op.output, main_input(op)), _positive(op.n_outputs))


@lowering("join", "CONCATENATION", "PACK", "TILE")
def join(op: Operator, context: Context) -> Work:
    """A copy per piece, all taken to be shaped like the first."""
    pieces = _positive(op.output.size) / _positive(op.input.size)
    work = engine.repeated(_copy(op.input, op.input), pieces)
    return (
        work if op.name == "TILE" else work._replace(compute=work.compute | {"start": _positive(op.n_inputs)})
    )


@lowering("pad", "PAD", "PADV2", "MIRROR_PAD")
def pad(op: Operator, context: Context) -> Work:
    """A copy of the input, and one of a constant for each border."""
    work = _copy(op.input, op.input)
    border = np.maximum(op.output.size - op.input.size, 0) * _ELEMENT_BYTES[op.input.dtype]
    channels = _positive(op.output.dim(-1))
    padded_pixels = op.output.size / channels * (op.output.dim(-1) != op.input.dim(-1))
    return work._replace(compute=work.compute | {"border": border, "padded_pixels": padded_pixels})


@lowering("transpose", "TRANSPOSE")
def transpose(op: Operator, context: Context) -> Work:
    """One pass swaps two axes, so a rotation of three takes two. Moving the channels breaks up bursts."""
    order, rank = op.input_at(1), op.input.rank
    moved = [(rank >= -axis) & (order.element(rank + axis) != rank + axis) for axis in (-3, -2, -1)]
    passes = np.maximum(sum(moved) - 1, 1)
    size = op.input.size * _ELEMENT_BYTES[op.input.dtype] * passes
    pixels = (
        op.input.size / _positive(op.input.dim(-1)) + op.input.size / _positive(op.output.dim(-1))
    ) * passes
    return Work(
        {"bytes": size, "scattered_bytes": size * moved[2], "pixels": pixels, "start": passes}, {}, {}
    )


@lowering("resize_nearest", "RESIZE_NEAREST_NEIGHBOR")
@lowering("resize_bilinear", "RESIZE_BILINEAR")
def resize(op: Operator, context: Context) -> Work:
    """Doubled until it is large enough. A single pixel is instead added to a constant of zeros."""
    single = op.input.dim(1) * op.input.dim(2) == 1
    scale = _positive(op.output.dim(2)) / _positive(op.input.dim(2))
    window = _map(op.output, op.input)
    if op.name == "RESIZE_BILINEAR":
        window = window._replace(kernel_h=np.minimum(scale, 8), kernel_w=np.minimum(scale, 8))
    work = engine.repeated(engine.pooling(window), ~single)
    return work._replace(flash={"zeros": op.output.size * window.element_bytes * single})
