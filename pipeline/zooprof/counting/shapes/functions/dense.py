"""Matrix products and recurrent layers."""

from math import prod

from zooprof.counting.shapes.functions.elementwise import broadcast
from zooprof.counting.shapes.functions.windows import require_bias
from zooprof.counting.shapes.node import Node, Shape, normal_axis, require
from zooprof.counting.shapes.registry import shape_of

LSTM_INPUT_TO_OUTPUT, LSTM_RECURRENT_TO_OUTPUT, _LSTM_BACKWARD_OFFSET = 4, 8, 17
_BASIC_LSTM_INPUTS = 5


@shape_of("FULLY_CONNECTED")
def fully_connected(node: Node) -> Shape:
    shape, (units, depth) = node.shape(), node.shape(1, 2, "filter")
    size, keeps_rank = prod(shape), node.option("keep_num_dims")
    fits = shape[-1:] == (depth,) if keeps_rank else depth and size % depth == 0
    require(fits, f"filter has {depth} input channels, input has {shape[-1] if shape else 1}")
    require_bias(node, 2, units)
    return (*shape[:-1], units) if keeps_rank else (size // depth, units)


@shape_of("BATCH_MATMUL")
def batch_matmul(node: Node) -> Shape:
    left, right = node.shape(0), node.shape(1)
    require(min(len(left), len(right)) >= 2, f"operands have ranks {len(left)} and {len(right)}")
    rows, depth = left[:-3:-1] if node.option("adj_x") else left[-2:]
    right_depth, columns = right[:-3:-1] if node.option("adj_y") else right[-2:]
    require(depth == right_depth, f"left operand has {depth} columns, right has {right_depth} rows")
    return (*broadcast(left[:-2], right[:-2]), rows, columns)


def _steps(node: Node, weights: int) -> Shape:
    """The input's batch and time dimensions, once its features are seen to fit these weights."""
    shape, (_, depth) = node.shape(), node.shape(weights, 2, "filter")
    require(len(shape) >= 2, f"input has rank {len(shape)}, not 2 or more")
    require(shape[-1] == depth, f"filter has {depth} input channels, input has {shape[-1]}")
    return shape[:-1]


def _lstm_width(node: Node, offset: int = 0) -> int:
    """Recurrent weights are a matrix, or a vector where they are diagonal."""
    weights = node.shape(LSTM_RECURRENT_TO_OUTPUT + offset)
    require(weights, "recurrent weights are a scalar")
    return weights[-1]


def _both_directions(node: Node, steps: Shape, forward: int, backward: int) -> list[Shape]:
    widths = [forward + backward] if node.option("merge_outputs") else [forward, backward]
    return [(*steps, width) for width in widths]


@shape_of("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(node: Node) -> Shape | list[Shape]:
    if len(node.inputs) == _BASIC_LSTM_INPUTS:
        (batch, _), (gates, depth) = node.shape(0, 2), node.shape(2, 2, "filter")
        return [(batch, gates // 4), (batch, gates // 4), (batch, depth), (batch, gates)]
    return (*_steps(node, LSTM_INPUT_TO_OUTPUT), _lstm_width(node))


@shape_of("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(node: Node) -> list[Shape]:
    steps = _steps(node, LSTM_INPUT_TO_OUTPUT)
    return _both_directions(node, steps, _lstm_width(node), _lstm_width(node, _LSTM_BACKWARD_OFFSET))


@shape_of("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(node: Node) -> Shape:
    return (*_steps(node, 1), node.shape(1)[0])


@shape_of("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(node: Node) -> list[Shape]:
    return _both_directions(node, _steps(node, 1), node.shape(1)[0], node.shape(5, 2, "filter")[0])


@shape_of("SVDF")
def svdf(node: Node) -> Shape:
    steps, filters, rank = _steps(node, 1), node.shape(1)[0], node.option("rank")
    require(rank > 0 and filters % rank == 0, f"{filters} filters do not divide by rank {rank}")
    return steps[0], filters // rank


def _clustered_rows(node: Node, position: int) -> int:
    """Binary-coded weights list (bits, rows) for each cluster."""
    return sum(node.ints(position)[1::2])


@shape_of("BCQ_FULLY_CONNECTED", sized_by=(4,))
def bcq_fully_connected(node: Node) -> Shape:
    return _clustered_rows(node, 4), node.shape(0, 2)[1]


@shape_of("BCQ_GATHER", sized_by=(3,))
def bcq_gather(node: Node) -> Shape:
    table = _clustered_rows(node, 3), node.option("input_hidden_size")
    axis = normal_axis(node.option("axis"), 2)
    return (*table[:axis], *node.shape(2), *table[axis + 1 :])
