"""Operators that pick or place elements."""

from types import EllipsisType

import numpy as np

from zooprof.counting.shapes.node import Node, Shape, normal_axis, require, show
from zooprof.counting.shapes.registry import shape_of
from zooprof.limits import MAX_RANK

_SPARSE_PROJECTION = 1


@shape_of("SLICE", sized_by=(1, 2))
def slice_by_size(node: Node) -> Shape:
    shape = node.shape()
    sizes = node.ints(2, len(shape))
    starts = node.ints(1, len(shape)) if -1 in sizes or node.inputs[1].value is not None else [0] * len(shape)
    axes = list(zip(shape, starts, sizes, strict=True))
    inside = all(start + max(size, 0) <= dim for dim, start, size in axes)
    require(inside, f"slice of {show(sizes)} at {show(starts)} leaves input {show(shape)}")
    return tuple(dim - start if size == -1 else size for dim, start, size in axes)


def strided_index(node: Node, with_positions: bool) -> list[slice | int | None]:
    """A STRIDED_SLICE as a NumPy index with an entry for every input axis, and None for each new one.

    The position on an axis that is dropped does not affect the shape, and is 0 unless asked for.
    """
    rank, (count,) = len(node.shape()), node.shape(1, 1, "begin")
    require(count <= 2 * MAX_RANK, f"begin has {count} elements")
    begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask = (
        node.option(f"{name}_mask") for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    index: list[slice | int | EllipsisType | None] = []
    for axis, stride in enumerate(node.ints(3, count)):
        bit = 1 << axis
        if ellipsis_mask & bit:
            index.append(...)
        elif new_axis_mask & bit:
            index.append(None)
        elif shrink_mask & bit:
            index.append(node.ints(1, count)[axis] if with_positions and not begin_mask & bit else 0)
        else:
            require(stride, "stride is 0")
            start = None if begin_mask & bit else node.ints(1, count)[axis]
            stop = None if end_mask & bit else node.ints(2, count)[axis]
            if node.option("offset") and stop is not None:
                stop += start or 0
            index.append(slice(start, stop, stride))
    if ... not in index:
        index.append(...)
    at, explicit = index.index(...), [entry for entry in index if entry is not ...]
    skipped = rank - sum(entry is not None for entry in explicit)
    # Kernels ignore entries past the input's rank.
    explicit = explicit[: len(explicit) + min(skipped, 0)]
    return [*explicit[:at], *[slice(None)] * skipped, *explicit[at:]]


@shape_of("STRIDED_SLICE", sized_by=(1, 2, 3))
def strided_slice(node: Node) -> Shape:
    dims, shape = iter(node.shape()), []
    for entry in strided_index(node, with_positions=False):
        dim = 1 if entry is None else next(dims, 1)
        if not isinstance(entry, int):
            shape.append(len(range(dim)[entry or slice(None)]))
    return tuple(shape)


@shape_of("GATHER")
def gather(node: Node) -> Shape:
    shape, indices, batch_dims = node.shape(0), node.shape(1), node.option("batch_dims")
    axis = normal_axis(node.option("axis"), len(shape))
    return (*shape[:axis], *indices[batch_dims:], *shape[axis + 1 :])


@shape_of("GATHER_ND")
def gather_nd(node: Node) -> Shape:
    shape, indices = node.shape(0), node.shape(1)
    require(indices and indices[-1] <= len(shape), f"indices {show(indices)} do not fit input {show(shape)}")
    return indices[:-1] + shape[indices[-1] :]


@shape_of("EMBEDDING_LOOKUP")
def embedding_lookup(node: Node) -> Shape:
    return node.shape(0) + node.shape(1)[1:]


@shape_of("EMBEDDING_LOOKUP_SPARSE", sized_by=(2,))
def sparse_embedding_lookup(node: Node) -> Shape:
    return (*node.ints(2)[:-1], *node.shape(4)[1:])


@shape_of("HASHTABLE_LOOKUP")
def hashtable_lookup(node: Node) -> list[Shape]:
    keys = node.shape(0, 1)
    return [keys + node.shape(2)[1:], keys]


@shape_of("HASHTABLE_FIND")
def hashtable_find(node: Node) -> Shape:
    return node.shape(1)


@shape_of("LSH_PROJECTION")
def lsh_projection(node: Node) -> Shape:
    hashes, bits = node.shape(0, 2, "hash")
    return (hashes if node.option("type") == _SPARSE_PROJECTION else hashes * bits,)


@shape_of("SCATTER_ND", sized_by=(2,))
def scatter_nd(node: Node) -> Shape:
    return tuple(node.ints(2))


@shape_of("SPARSE_TO_DENSE", sized_by=(1,))
def sparse_to_dense(node: Node) -> Shape:
    return tuple(node.ints(1))


@shape_of("SEGMENT_SUM", sized_by=(1,))
def segment_sum(node: Node) -> Shape:
    return (max(node.ints(1), default=-1) + 1, *node.shape()[1:])


@shape_of(*(f"UNSORTED_SEGMENT_{kind}" for kind in ("SUM", "PROD", "MAX", "MIN")), sized_by=(2,))
def unsorted_segments(node: Node) -> Shape:
    return (node.integer(2), *node.shape(0)[len(node.shape(1)) :])


@shape_of("TOPK_V2", sized_by=(1,))
def top_k(node: Node) -> list[Shape]:
    shape, k = node.shape(), node.integer(1)
    require(shape and k <= shape[-1], f"k is {k}, input is {show(shape)}")
    return [(*shape[:-1], k)] * 2


@shape_of("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", sized_by=(2,))
def non_max_suppression(node: Node) -> list[Shape]:
    """The selection is padded to its maximum, and its true length is the last output."""
    selected = (node.integer(2),)
    return [selected, ()] if node.name.endswith("V4") else [selected, selected, ()]


@shape_of("WHERE", sized_by=(0,))
def where(node: Node) -> Shape:
    return int(np.count_nonzero(node.value(0))), len(node.shape())


@shape_of("UNIQUE", sized_by=(0,))
def unique(node: Node) -> list[Shape]:
    return [(len(np.unique(node.value(0))),), node.shape()]


@shape_of("SKIP_GRAM", sized_by=(0,))
def skip_gram(node: Node) -> Shape:
    """Its output has an element per n-gram of the text, and no string's value is ever known."""
    return node.value(0).shape
