"""Picking the models whose stored shapes are not evidently right, with no loop over operators.

A check tells, for each operator of one name, whether its stored output shape is the one that its stored
inputs give. A doubt only costs time, as propagation has the last word; a wrong yes would cost a number.
"""

from collections.abc import Callable

import numpy as np

from zooprof.columns import Bools, Ints, expand
from zooprof.counting.shapes.functions.elementwise import BINARY, REDUCTIONS, SHAPE_KEEPING
from zooprof.counting.shapes.functions.layout import PADS
from zooprof.counting.shapes.functions.windows import POOLS, window_positions
from zooprof.counting.shapes.registry import SIZING_OPERANDS
from zooprof.counting.shapes.stored import Stored
from zooprof.graph import PADDING_VALID, Graph
from zooprof.views import Operator, Tensor

Check = Callable[[Operator], Bools]
_CHECKS: dict[str, Check] = {}
_ALWAYS_FOLLOWED = ("IF", "STABLEHLO_CASE", "WHILE", "STABLEHLO_WHILE", "CALL")
_MISSING = -(2**40)


def _check(*names: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        _CHECKS.update(dict.fromkeys(names, check))
        return check

    return register


def doubted_operators(graph: Graph, groups: dict[str, Operator], stored: Stored) -> Bools:
    """If a model has none, and its inputs are as stored, then all its stored shapes stand."""
    outputs, inputs = graph.operators.outputs, graph.operators.inputs
    doubted = np.zeros(len(graph.operators), bool)
    is_open = np.zeros_like(doubted)
    is_open[outputs.owner[(stored.is_free | stored.is_blank)[outputs.values]]] = True
    from_shapes = _made_from_shapes(graph, groups)
    for name, op in groups.items():
        if name in _CHECKS:
            agrees = _CHECKS[name](op) & op.output.present & op.input.present
            agrees &= (op.n_outputs == 1) | (name == "STABLEHLO_COMPOSITE")
        else:
            agrees = ~is_open[op.rows] & (name not in _ALWAYS_FOLLOWED)
        for position in SIZING_OPERANDS.get(name, ()):
            sizes = op.input_at(position)
            is_fixed = sizes.is_constant | ~sizes.present
            if not is_fixed.all():
                agrees = np.where(is_fixed, agrees, from_shapes[sizes.rows] & _batch_decides(op, stored))
        doubted[op.rows] = ~agrees
    doubted[inputs.owner[(stored.is_unsourced | stored.is_negative)[inputs.values]]] = True
    doubted[outputs.owner[stored.is_negative[outputs.values]]] = True
    return doubted


def _made_from_shapes(graph: Graph, groups: dict[str, Operator]) -> Bools:
    """Tensors that Keras builds to carry the batch size: a PACK of constants and of slices of a SHAPE."""
    made = graph.tensors.is_constant.copy()
    if "SHAPE" in groups:
        made[groups["SHAPE"].output.rows] = True
        for name in ("STRIDED_SLICE", "PACK"):
            if name in groups:
                op = groups[name]
                owner, operand = all_inputs(op)
                made[op.output.rows] = _all_of(op, owner, made[operand.rows])
    return made


def _batch_decides(op: Operator, stored: Stored) -> Bools:
    """Whether the input fixes the output's one free dimension, whatever sizes the graph computes."""
    out = op.output
    free = stored.marked_free[out.rows]
    if op.name == "RESHAPE":
        return (free <= 1) & (out.size == op.input.size) & (out.size > 0) & (out.rank == op.input_at(1).size)
    if op.name == "TRANSPOSE_CONV":
        leading = op.graph.tensors.shape_signature.item(out.rows, 0, missing=0) < 0
        return (free == leading) & _transposed_operands_fit(op)
    return np.zeros(len(op), bool)


def all_inputs(op: Operator) -> tuple[Ints, Tensor]:
    """Every input of these operators, and the position in view of its operator."""
    listed = op.graph.operators.inputs
    owner, position = expand(listed.counts[op.rows])
    return owner, Tensor(op.graph, listed.values[listed.offsets[op.rows][owner] + position])


def _all_of(op: Operator, owner: Ints, holds: Bools) -> Bools:
    return np.bincount(owner[~holds], minlength=len(op)) == 0


def _same_shape(first: Tensor, second: Tensor) -> Bools:
    return (first.rank == second.rank) & (first.dims == second.dims).all(axis=1)


def _axes(tensor: Tensor) -> range:
    return range(int(tensor.rank.max()))


def _divides(divisor: Ints, number: Ints) -> Bools:
    return (divisor > 0) & (number % np.maximum(divisor, 1) == 0)


def _bias_fits(bias: Tensor, channels: Ints) -> Bools:
    return ~bias.present | (bias.size == channels)


def _window_fits(op: Operator, height: Ints, width: Ints, channels: Ints) -> Bools:
    source, out, options = op.input.dims, op.output.dims, op.options
    agrees = (
        (op.input.rank == 4) & (op.output.rank == 4) & (out[:, 0] == source[:, 0]) & (out[:, 3] == channels)
    )
    is_valid = options.padding == PADDING_VALID
    for axis, window, stride, dilation in (
        (1, height, options.stride_h, options.dilation_h_factor),
        (2, width, options.stride_w, options.dilation_w_factor),
    ):
        positions = window_positions(source[:, axis], window, np.maximum(stride, 1), dilation, is_valid)
        agrees &= (out[:, axis] == positions) & (stride > 0) & (dilation > 0) & (window > 0)
    return agrees


@_check("CONV_2D", "DEPTHWISE_CONV_2D")
def _convolution(op: Operator) -> Bools:
    kernel, channels = op.input_at(1).dims, op.input.dims[:, 3]
    if op.name == "CONV_2D":
        filters, groups = kernel[:, 0], channels // np.maximum(kernel[:, 3], 1)
        agrees = (groups * kernel[:, 3] == channels) & _divides(groups, filters)
    else:
        filters = kernel[:, 3]
        agrees = (kernel[:, 0] == 1) & _divides(channels, filters)
    agrees &= (op.input_at(1).rank == 4) & _bias_fits(op.input_at(2), filters)
    return agrees & _window_fits(op, kernel[:, 1], kernel[:, 2], filters)


@_check(*POOLS)
def _pool(op: Operator) -> Bools:
    return _window_fits(op, op.options.filter_height, op.options.filter_width, op.input.dims[:, 3])


def _transposed_operands_fit(op: Operator) -> Bools:
    kernel, source, out = op.input_at(1), op.input_at(2), op.output
    agrees = (kernel.rank == 4) & (source.rank == 4) & (out.rank == 4) & (op.input.size == 4)
    agrees &= (kernel.dim(3) == source.dim(3)) & (kernel.dim(0) == out.dim(3)) & (source.dim(0) == out.dim(0))
    return agrees & _bias_fits(op.input_at(3), kernel.dim(0))


@_check("TRANSPOSE_CONV")
def _transposed_convolution(op: Operator) -> Bools:
    wanted = [op.input.element(axis) == op.output.dim(axis) for axis in range(4)]
    return _transposed_operands_fit(op) & np.all(wanted, axis=0)


@_check("FULLY_CONNECTED")
def _fully_connected(op: Operator) -> Bools:
    source, kernel, out = op.input, op.input_at(1), op.output
    units, depth = kernel.dims[:, 0], kernel.dims[:, 1]
    agrees = (out.rank == 2) & _divides(depth, source.size)
    agrees &= out.dims[:, 0] == source.size // np.maximum(depth, 1)
    keeps_rank = op.options.keep_num_dims != 0
    if keeps_rank.any():
        kept = (source.dim(-1) == depth) & _same_but_for(source, out, source.rank - 1)
        agrees = np.where(keeps_rank, kept, agrees)
    return agrees & (kernel.rank == 2) & (out.dim(-1) == units) & _bias_fits(op.input_at(2), units)


def _same_but_for(first: Tensor, second: Tensor, axis: Ints) -> Bools:
    is_excepted = np.arange(first.dims.shape[1]) == axis[:, None]
    inside = (axis >= 0) & (axis < first.rank)
    return inside & (first.rank == second.rank) & ((first.dims == second.dims) | is_excepted).all(axis=1)


def _broadcasts(op: Operator, skip: int = 0) -> Bools:
    """Whether the output is the broadcast of both inputs, but for the last `skip` axes."""
    left, right, out = op.input, op.input_at(1), op.output
    agrees = right.present & (out.rank == np.maximum(left.rank, right.rank))
    for axis in _axes(out)[skip:]:
        a, b, dim = left.dim(-1 - axis), right.dim(-1 - axis), out.dim(-1 - axis)
        agrees &= (dim == np.where(a == 1, b, a)) & ((b == dim) | (b == 1))
    return agrees


@_check(*BINARY)
def _binary(op: Operator) -> Bools:
    agrees = (
        _same_shape(op.input, op.output) & _same_shape(op.input_at(1), op.output) & op.input_at(1).present
    )
    if not agrees.all():
        agrees[~agrees] = _broadcasts(op.where(~agrees))
    return agrees


@_check("BATCH_MATMUL")
def _matmul(op: Operator) -> Bools:
    left, right, out = op.input, op.input_at(1), op.output
    flip_left, flip_right = op.options.adj_x != 0, op.options.adj_y != 0
    agrees = (left.rank >= 2) & (right.rank >= 2) & (left.dim(-1 - flip_left) == right.dim(flip_right - 2))
    agrees &= (out.dim(-2) == left.dim(flip_left - 2)) & (out.dim(-1) == right.dim(-1 - flip_right))
    return agrees & _broadcasts(op, skip=2)


@_check(*SHAPE_KEEPING)
def _shape_keeping(op: Operator) -> Bools:
    return _same_shape(op.input, op.output)


@_check("RESHAPE")
def _reshape(op: Operator) -> Bools:
    sizes, out = op.input_at(1), op.output
    option, in_operand = op.graph.operators.option_vectors.get("new_shape"), sizes.rank == 1
    rank = np.where(in_operand, sizes.size, 0 if option is None else option.count[op.rows])
    agrees, stretched = out.rank == rank, 0
    for axis in _axes(out):
        wanted = sizes.element(axis, _MISSING)
        if option is not None and not in_operand.all():
            wanted = np.where(in_operand, wanted, option.item(op.rows, axis, 0))
        agrees &= (wanted == out.dims[:, axis]) | (wanted == -1) | (axis >= out.rank)
        stretched += wanted == -1
    is_unstated = ~in_operand & (rank == 0)
    return (out.size == op.input.size) & (out.size > 0) & (is_unstated | (agrees & (stretched <= 1)))


@_check("CONCATENATION")
def _concatenation(op: Operator) -> Bools:
    out, (owner, parts) = op.output, all_inputs(op)
    axis = op.options.axis + out.rank * (op.options.axis < 0)
    alike = _same_but_for(parts, Tensor(op.graph, out.rows[owner]), axis[owner])
    return _all_of(op, owner, alike) & (np.bincount(owner, parts.dim(axis[owner]), len(op)) == out.dim(axis))


@_check(*PADS)
def _pad(op: Operator) -> Bools:
    source, margins, out = op.input, op.input_at(1), op.output
    agrees = (out.rank == source.rank) & (margins.size == 2 * source.rank)
    for axis in _axes(out):
        added = margins.element(2 * axis, _MISSING) + margins.element(2 * axis + 1, _MISSING)
        agrees &= (out.dims[:, axis] == source.dims[:, axis] + added) | (axis >= out.rank)
    return agrees


@_check("TRANSPOSE")
def _transpose(op: Operator) -> Bools:
    source, order, out = op.input, op.input_at(1), op.output
    agrees, used = (out.rank == source.rank) & (order.size == source.rank), np.zeros(len(op), np.int64)
    for axis in _axes(out):
        origin, inside = order.element(axis), axis < out.rank
        agrees &= ((origin >= 0) & (out.dims[:, axis] == source.dim(origin))) | ~inside
        used |= inside << np.clip(origin, 0, 32)
    return agrees & (used == (1 << out.rank) - 1)


@_check("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def _resize(op: Operator) -> Bools:
    source, sizes, out = op.input, op.input_at(1), op.output
    wanted = np.column_stack([source.dim(0), sizes.element(0), sizes.element(1), source.dim(3)])
    return (source.rank == 4) & (out.rank == 4) & (sizes.size == 2) & (out.dims[:, :4] == wanted).all(axis=1)


def _keeps(op: Operator, dims: list[Ints], dropped: Ints) -> Bools:
    """Whether the output has these dimensions, less the axes whose bit is set in `dropped`."""
    agrees, position = np.ones(len(op), bool), np.zeros(len(op), np.int64)
    for axis, dim in enumerate(dims):
        is_kept = (axis < op.input.rank) & (dropped >> axis & 1 == 0)
        agrees &= (op.output.dim(position) == dim) | ~is_kept
        position += is_kept
    return agrees & (position == op.output.rank)


@_check(*REDUCTIONS, "ARG_MAX", "ARG_MIN")
def _reduction(op: Operator) -> Bools:
    source, axes = op.input, op.input_at(1)
    agrees, reduced = axes.present & (axes.size <= source.rank), np.zeros(len(op), np.int64)
    for position in range(int(np.minimum(axes.size, source.rank).max())):
        axis, is_listed = axes.element(position, _MISSING), position < axes.size
        agrees &= ((axis >= -source.rank) & (axis < source.rank)) | ~is_listed
        reduced |= is_listed << axis % np.maximum(source.rank, 1)
    dims = [np.where(reduced >> axis & 1, 1, source.dims[:, axis]) for axis in _axes(source)]
    return agrees & _keeps(op, dims, reduced * (op.options.keep_dims == 0))


@_check("STRIDED_SLICE")
def _strided_slice(op: Operator) -> Bools:
    source, options, dims = op.input, op.options, []
    agrees = (options.ellipsis_mask == 0) & (options.new_axis_mask == 0) & (options.offset == 0)
    for axis in _axes(source):
        dim, stride = source.dims[:, axis], op.input_at(3).element(axis, 0)
        start, stop = op.input_at(1).element(axis, 0), op.input_at(2).element(axis, 0)
        start = np.where(options.begin_mask >> axis & 1, 0, np.clip(start + dim * (start < 0), 0, dim))
        stop = np.where(options.end_mask >> axis & 1, dim, np.clip(stop + dim * (stop < 0), 0, dim))
        dims.append(-(np.minimum(start - stop, 0) // np.maximum(stride, 1)))
        agrees &= (stride > 0) | (axis >= source.rank)
    return np.where(agrees, _keeps(op, dims, options.shrink_axis_mask), _is_fixed(op))


def _is_fixed(op: Operator) -> Bools:
    """Whether the output's stored shape is given and has no free dimension."""
    signature = op.graph.tensors.shape_signature
    return (op.output.rank > 0) & (signature.counts[op.output.rows] == 0)


@_check("SQUEEZE", "EXPAND_DIMS")
def _unit_axes(op: Operator) -> Bools:
    """These only add or drop ones, so the output's other dimensions are the input's, in order."""

    def ones_last(tensor: Tensor) -> Ints:
        return np.take_along_axis(tensor.dims, np.argsort(tensor.dims == 1, axis=1, kind="stable"), axis=1)

    added = op.output.rank - op.input.rank
    agrees = (added == 1) if op.name == "EXPAND_DIMS" else (added <= 0) & (op.output.rank > 0)
    return agrees & (ones_last(op.input) == ones_last(op.output)).all(axis=1)


@_check("STABLEHLO_COMPOSITE")
def _composite(op: Operator) -> Bools:
    """Whether the decomposition's own inputs and outputs have the shapes of the call's."""
    graph, index = op.graph, op.options.decomposition_subgraph_index
    offsets, model = graph.models.subgraph_offsets, graph.operators.model[op.rows]
    agrees = (index >= 0) & (index < offsets[model + 1] - offsets[model])
    callee = offsets[model] + index * agrees
    for outer, inner in (
        (graph.operators.inputs, graph.subgraphs.inputs),
        (graph.operators.outputs, graph.subgraphs.outputs),
    ):
        agrees &= outer.counts[op.rows] == inner.counts[callee]
        owner, position = expand(outer.counts[op.rows] * agrees)
        passed = Tensor(graph, outer.values[outer.offsets[op.rows][owner] + position])
        taken = Tensor(graph, inner.values[inner.offsets[callee][owner] + position])
        agrees &= _all_of(op, owner, _same_shape(passed, taken))
    return agrees
