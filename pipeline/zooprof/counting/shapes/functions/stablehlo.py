"""StableHLO operators. Those whose result type is their only statement of size keep the stored shape."""

from zooprof.counting.shapes.functions.layout import join_along, permute
from zooprof.counting.shapes.functions.windows import window_positions
from zooprof.counting.shapes.node import Node, Shape, normal_axis, require, show
from zooprof.counting.shapes.registry import shape_of


def _per_axis(node: Node, name: str, count: int, default: int) -> list[int]:
    values = node.vector(name) or [default] * count
    require(len(values) == count, f"{name} has {len(values)} elements, not {count}")
    return values


def _pick(shape: Shape, axes: list[int]) -> Shape:
    return tuple(shape[normal_axis(axis, len(shape))] for axis in axes)


def _without(shape: Shape, axes: list[int]) -> Shape:
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


def _slide(node: Node, sizes: Shape, window: Shape, input_dilation: str, window_dilation: str) -> Shape:
    count = len(sizes)
    require(len(window) == count, f"window {show(window)} does not fit input {show(sizes)}")
    padding, strides = _per_axis(node, "padding", 2 * count, 0), _per_axis(node, "window_strides", count, 1)
    require(min(strides, default=1) > 0, f"strides are {show(strides)}")
    spread, dilations = _per_axis(node, input_dilation, count, 1), _per_axis(node, window_dilation, count, 1)
    padded = [(sizes[i] - 1) * spread[i] + 1 + padding[2 * i] + padding[2 * i + 1] for i in range(count)]
    axes = zip(padded, window, strides, dilations, strict=True)
    return tuple(max(window_positions(*axis, is_valid=True), 0) for axis in axes)


@shape_of("STABLEHLO_CONVOLUTION")
def convolution(node: Node) -> Shape:
    shape, kernel = node.shape(0), node.shape(1)
    sizes = _pick(shape, node.vector("input_spatial_dimensions"))
    window = _pick(kernel, node.vector("kernel_spatial_dimensions"))
    (batch,) = _pick(shape, [node.option("input_batch_dimension")])
    (features,) = _pick(kernel, [node.option("kernel_output_feature_dimension")])
    dims = (
        batch // max(node.option("batch_group_count"), 1),
        features,
        *_slide(node, sizes, window, "lhs_dilation", "rhs_dilation"),
    )
    axes = [node.option("output_batch_dimension"), node.option("output_feature_dimension")]
    axes += node.vector("output_spatial_dimensions")
    require(sorted(axes) == list(range(len(dims))), f"output axes are {show(axes)}")
    return tuple(dim for _, dim in sorted(zip(axes, dims, strict=True)))


@shape_of("STABLEHLO_REDUCE_WINDOW")
def reduce_window(node: Node) -> list[Shape]:
    window = tuple(node.vector("window_dimensions"))
    return [_slide(node, node.shape(), window, "base_dilations", "window_dilations")] * node.n_outputs


@shape_of("STABLEHLO_DOT_GENERAL")
def dot_general(node: Node) -> Shape:
    left, right = node.shape(0), node.shape(1)
    batch = node.vector("lhs_batching_dimensions")
    left_axes = batch + node.vector("lhs_contracting_dimensions")
    right_axes = node.vector("rhs_batching_dimensions") + node.vector("rhs_contracting_dimensions")
    paired = _pick(left, left_axes) == _pick(right, right_axes)
    require(paired, f"operands {show(left)} and {show(right)} differ on a shared axis")
    return _pick(left, batch) + _without(left, left_axes) + _without(right, right_axes)


@shape_of("STABLEHLO_REDUCE")
def reduce(node: Node) -> list[Shape]:
    return [_without(node.shape(), node.vector("dimensions"))] * node.n_outputs


@shape_of("STABLEHLO_SORT")
def sort(node: Node) -> list[Shape]:
    return node.shapes()


@shape_of("STABLEHLO_CONCATENATE")
def concatenate(node: Node) -> Shape:
    return join_along(node.shapes(), node.option("dimension"))


@shape_of("STABLEHLO_TRANSPOSE")
def transpose(node: Node) -> Shape:
    return permute(node.shape(), node.vector("permutation"))


@shape_of("STABLEHLO_SLICE")
def static_slice(node: Node) -> Shape:
    rank = len(node.shape())
    starts, limits = _per_axis(node, "start_indices", rank, 0), _per_axis(node, "limit_indices", rank, 0)
    strides = _per_axis(node, "strides", rank, 1)
    require(min(strides, default=1) > 0, f"strides are {show(strides)}")
    return tuple(-((starts[axis] - limits[axis]) // strides[axis]) for axis in range(rank))


@shape_of("STABLEHLO_DYNAMIC_SLICE")
def dynamic_slice(node: Node) -> Shape:
    return tuple(node.vector("slice_sizes"))


@shape_of("STABLEHLO_PAD")
def pad(node: Node) -> Shape:
    shape = node.shape()
    low, high, between = (
        _per_axis(node, name, len(shape), 0)
        for name in ("edge_padding_low", "edge_padding_high", "interior_padding")
    )
    return tuple(dim + low[i] + high[i] + max(dim - 1, 0) * between[i] for i, dim in enumerate(shape))


@shape_of("STABLEHLO_GATHER")
def gather(node: Node) -> Shape:
    dims = list(_without(node.shape(1), [node.option("index_vector_dim")]))
    offsets = _without(tuple(node.vector("slice_sizes")), node.vector("collapsed_slice_dims"))
    axes = node.vector("offset_dims")
    require(len(axes) == len(offsets), f"{len(axes)} offset axes hold slices of rank {len(offsets)}")
    for axis, dim in zip(axes, offsets, strict=True):
        dims.insert(normal_axis(axis, len(dims) + 1), dim)
    return tuple(dims)
