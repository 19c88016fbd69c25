"""Convolutions, pools and other operators on the spatial axes."""

from collections.abc import Sequence
from math import prod
from typing import Any

from zooprof.counting.shapes.node import ContradictionError, Node, Shape, require, show
from zooprof.counting.shapes.registry import shape_of
from zooprof.graph import PADDING_VALID

POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")


def window_positions(size: Any, window: Any, stride: Any, dilation: Any, is_valid: Any) -> Any:
    """How many outputs a sliding window gives along one axis. Takes numbers or columns."""
    return (size - is_valid * (window - 1) * dilation + stride - 1) // stride


def _slide(node: Node, sizes: Sequence[int], window: Sequence[int]) -> list[int]:
    is_valid, positions = node.option("padding") == PADDING_VALID, []
    for axis, size, extent in zip("dhw"[-len(sizes) :], sizes, window, strict=True):
        stride, dilation = node.option(f"stride_{axis}"), node.option(f"dilation_{axis}_factor", 1)
        require(stride > 0, f"stride is {stride}")
        require(dilation > 0, f"dilation is {dilation}")
        require(extent > 0, f"window is {extent} wide")
        positions.append(window_positions(size, extent, stride, dilation, is_valid))
    if min(positions) < 0:
        raise ContradictionError(f"window {show(window)} is larger than input {show(sizes)}")
    return positions


def require_bias(node: Node, position: int, channels: int) -> None:
    if node.has(position):
        size = prod(node.shape(position))
        require(size == channels, f"bias has {size} elements, filter has {channels} output channels")


def _require_channels(fits: object, filter_channels: int, input_channels: int) -> None:
    require(fits, f"filter has {filter_channels} input channels, input has {input_channels}")


@shape_of("CONV_2D")
def convolution(node: Node) -> Shape:
    batch, *sizes, channels = node.shape(0, 4)
    filters, *window, depth = node.shape(1, 4, "filter")
    _require_channels(depth and channels and channels % depth == 0, depth, channels)
    groups = channels // depth
    require(filters % groups == 0, f"{filters} output channels do not divide into {groups} groups")
    require_bias(node, 2, filters)
    return (batch, *_slide(node, sizes, window), filters)


@shape_of("DEPTHWISE_CONV_2D")
def depthwise(node: Node) -> Shape:
    batch, *sizes, channels = node.shape(0, 4)
    leading, *window, filters = node.shape(1, 4, "filter")
    require(leading == 1, f"filter's first dimension is {leading}, not 1")
    require(channels and filters % channels == 0, f"filter has {filters} channels, input has {channels}")
    require_bias(node, 2, filters)
    return (batch, *_slide(node, sizes, window), filters)


@shape_of("CONV_3D")
def convolution_3d(node: Node) -> Shape:
    batch, *sizes, channels = node.shape(0, 5)
    *window, depth, filters = node.shape(1, 5, "filter")
    _require_channels(depth == channels, depth, channels)
    require_bias(node, 2, filters)
    return (batch, *_slide(node, sizes, window), filters)


@shape_of("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", sized_by=(0,))
def transposed_convolution(node: Node) -> Shape:
    rank = 4 if node.name == "TRANSPOSE_CONV" else 5
    wanted, weights, shape = node.ints(0, rank), node.shape(1, rank, "filter"), node.shape(2, rank)
    filters = weights[0 if rank == 4 else 3]
    _require_channels(weights[-1] == shape[-1], weights[-1], shape[-1])
    require(wanted[-1] == filters, f"filter has {filters} output channels, output has {wanted[-1]}")
    require(wanted[0] == shape[0], f"input has batch {shape[0]}, output has {wanted[0]}")
    require_bias(node, 3, filters)
    return tuple(wanted)


@shape_of(*POOLS)
def pool(node: Node) -> Shape:
    batch, *sizes, channels = node.shape(0, 4)
    window = node.option("filter_height"), node.option("filter_width")
    return (batch, *_slide(node, sizes, window), channels)


@shape_of("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", sized_by=(1,))
def resize(node: Node) -> Shape:
    batch, _, _, channels = node.shape(0, 4)
    if not node.has(1):
        return batch, node.option("new_height"), node.option("new_width"), channels
    return (batch, *node.ints(1, 2), channels)


def _divide(size: int, block: int, what: str) -> int:
    require(block > 0 and size % block == 0, f"{what} {size} is not a multiple of {block}")
    return size // block


@shape_of("SPACE_TO_DEPTH")
def space_to_depth(node: Node) -> Shape:
    (batch, height, width, channels), block = node.shape(0, 4), node.option("block_size")
    return batch, _divide(height, block, "height"), _divide(width, block, "width"), channels * block**2


@shape_of("DEPTH_TO_SPACE")
def depth_to_space(node: Node) -> Shape:
    (batch, height, width, channels), block = node.shape(0, 4), node.option("block_size")
    return batch, height * block, width * block, _divide(channels, block**2, "depth")


def _blocked_axes(node: Node) -> list[tuple[int, int, int]]:
    """The size, block and total margin of each spatial axis."""
    shape, blocks = node.shape(), node.ints(1)
    require(len(blocks) < len(shape), f"input has rank {len(shape)}, with {len(blocks)} block sizes")
    margins = node.ints(2, 2 * len(blocks))
    return [(shape[i + 1], block, margins[2 * i] + margins[2 * i + 1]) for i, block in enumerate(blocks)]


@shape_of("SPACE_TO_BATCH_ND", sized_by=(1, 2))
def space_to_batch(node: Node) -> Shape:
    shape, axes = node.shape(), _blocked_axes(node)
    sizes = [_divide(size + padding, block, "padded size") for size, block, padding in axes]
    return (shape[0] * prod(node.ints(1)), *sizes, *shape[len(axes) + 1 :])


@shape_of("BATCH_TO_SPACE_ND", sized_by=(1, 2))
def batch_to_space(node: Node) -> Shape:
    shape, axes = node.shape(), _blocked_axes(node)
    sizes = [size * block - crop for size, block, crop in axes]
    return (_divide(shape[0], prod(node.ints(1)), "batch"), *sizes, *shape[len(axes) + 1 :])


@shape_of("DILATE", sized_by=(1,))
def dilate(node: Node) -> Shape:
    shape = node.shape()
    return tuple((dim - 1) * step + 1 for dim, step in zip(shape, node.ints(1, len(shape)), strict=True))


@shape_of("REDUCE_WINDOW", sized_by=(2, 3, 4))
def reduce_window(node: Node) -> Shape:
    shape = node.shape()
    windows, strides, dilations = (node.ints(position, len(shape)) for position in (2, 3, 4))
    require(min(strides, default=1) > 0, f"strides are {show(strides)}")
    axes = zip(shape, windows, strides, dilations, strict=True)
    return tuple(max(window_positions(*axis, is_valid=True), 0) for axis in axes)
