"""Operators that only move data."""

from collections.abc import Iterator

import numpy as np

from zooprof.columns import Floats, Ints, expand
from zooprof.hardware.kernels.libc import aligned_share, cmsis_copy, cmsis_fill, memcpy
from zooprof.hardware.kernels.paths import (
    CMSIS,
    KERNEL_SETS,
    MVE,
    REF,
    Path,
    Terms,
    Type,
    dim,
    kernel,
    leading,
    loop,
    per,
    size,
    take,
    vector_loop,
)
from zooprof.views import Operator, Tensor


def _nest(tensor: Tensor) -> Terms:
    """Nested loops over a tensor's axes."""
    return {
        "blocks": leading(tensor, -3),
        "planes": leading(tensor, -2),
        "rows": leading(tensor, -1),
        "elements": size(tensor),
    }


def _copies(name: str, op: Operator, terms: Terms, runs: Floats, length: Floats) -> Iterator[Path]:
    """Runs of this many bytes, each a `memcpy`."""
    aligned = np.where(runs > 1, aligned_share(length) ** 2, 1)
    for kernel_set in KERNEL_SETS:
        yield Path(
            name, op.rows, terms | {"memcpy": runs * memcpy(kernel_set, length, aligned)}, (kernel_set,)
        )


@kernel("RESHAPE", "SQUEEZE", "READ_VARIABLE", "ASSIGN_VARIABLE")
def whole_copy(op: Operator, data: Type) -> Iterator[Path]:
    copied = op.input_at(1) if op.name == "ASSIGN_VARIABLE" else op.output
    terms = {"rank": op.input.rank.astype(np.float64)}
    yield from _copies(f"copy/{op.name}", op, terms, np.ones(len(op)), np.maximum(copied.bytes, 0.0))


@kernel("CALL_ONCE", "VAR_HANDLE", "SHAPE", "BROADCAST_ARGS")
def bookkeeping(op: Operator, data: Type) -> Iterator[Path]:
    yield Path(f"bookkeeping/{op.name}", op.rows, {"rank": op.input.rank.astype(np.float64)})


@kernel("GATHER", "GATHER_ND")
def gather(op: Operator, data: Type) -> Iterator[Path]:
    source, indices = op.input, op.input_at(1)
    picked_axes = op.options.axis + source.rank * (op.options.axis < 0) + 1
    run = per(size(source), leading(source, picked_axes if op.name == "GATHER" else indices.dim(-1)))
    runs = per(size(op.output), run)
    yield from _copies(f"gather/{op.name}", op, {"runs": runs}, runs, run * data.width)


@kernel("EMBEDDING_LOOKUP", data_input=1)
def embedding_lookup(op: Operator, data: Type) -> Iterator[Path]:
    runs, dequantizes = size(op.input), op.output.dtype != op.input_at(1).dtype
    run = per(size(op.output), runs)
    for path in _copies("gather/EMBEDDING_LOOKUP", op, {"runs": runs}, runs, run * data.width):
        yield take(path, ~dequantizes)
    yield take(
        Path("dequantize integer to float/lookup", op.rows, {"elements": size(op.output)}), dequantizes
    )


@kernel("CONCATENATION")
def concatenation(op: Operator, data: Type) -> Iterator[Path]:
    outer, inputs = leading(op.output, op.options.axis), op.graph.operators.inputs
    owner, position = expand(op.n_inputs)
    parts = Tensor(op.graph, inputs.values[inputs.offsets[op.rows][owner] + position])
    lengths = per(size(parts), outer[owner]) * data.width
    # A part starts on a word boundary of the output if the parts before it fill whole words.
    odd_bytes = np.fmod(lengths, 4).astype(np.int64)
    before = np.cumsum(odd_bytes) - odd_bytes
    offset = (before - before[np.arange(len(owner)) - position]) % 4
    line = per(size(op.output), outer)[owner] * data.width
    aligned = sum((k * odd_bytes % 4 == 0) & (np.fmod(k * line + offset, 4) == 0) for k in range(4)) / 4
    aligned = np.where(outer[owner] > 1, aligned, offset == 0)
    terms = {"inputs": 1.0 * op.n_inputs, "input axes": 1.0 * op.n_inputs * op.output.rank}
    terms |= {"lines": outer, "runs": outer * op.n_inputs}
    for kernel_set in KERNEL_SETS:
        copies = outer * np.bincount(owner, memcpy(kernel_set, lengths, aligned), len(op))
        yield Path(f"concatenation/{data.name}", op.rows, terms | {"memcpy": copies}, (kernel_set,))


def _interleave(op: Operator, data: Type, whole: Tensor, axis: Ints, parts: Ints) -> Path:
    terms = {"parts": 1.0 * parts, "runs": leading(whole, axis) * parts, "elements": size(whole)}
    return Path(f"interleave/{op.name}/{data.name}", op.rows, terms | {"rank": 1.0 * whole.rank})


@kernel("PACK", "EXPAND_DIMS")
def pack(op: Operator, data: Type) -> Iterator[Path]:
    parts = op.n_inputs if op.name == "PACK" else op.n_outputs
    yield _interleave(op, data, op.output, op.options.axis, parts)


@kernel("UNPACK", "SPLIT_V")
def unpack(op: Operator, data: Type) -> Iterator[Path]:
    axis = op.options.axis if op.name == "UNPACK" else op.input_at(2).element(0, missing=0)
    yield _interleave(op, data, op.input, axis, op.n_outputs)


@kernel("SPLIT", data_input=1)
def split_evenly(op: Operator, data: Type) -> Iterator[Path]:
    yield _interleave(op, data, op.input_at(1), op.input.element(0, missing=0), op.n_outputs)


@kernel("STRIDED_SLICE")
def strided_slice(op: Operator, data: Type) -> Iterator[Path]:
    """Its loops follow the input's axes, so an axis that the output drops is still a loop of one trip."""
    source, result = op.input, op.output
    lengths, result_axis = [], np.full(len(op), -1)
    for back in (1, 2, 3):
        is_dropped = (op.options.shrink_axis_mask >> np.clip(source.rank - back, 0, 30)) & 1
        lengths.append(np.where(is_dropped, 1, dim(result, result_axis)))
        result_axis -= 1 - is_dropped
    elements, rows = size(result), per(size(result), lengths[0])
    planes = per(rows, lengths[1])
    terms = {"rank": 1.0 * source.rank, "blocks": per(planes, lengths[2]), "planes": planes, "rows": rows}
    is_contiguous = op.input_at(3).element(source.rank - 1, missing=1) == 1
    for path in _copies("strided slice", op, terms, rows, lengths[0] * data.width):
        yield take(path, is_contiguous)
    path = Path(f"strided slice by element/{data.name}", op.rows, terms | {"elements": elements})
    yield take(path, ~is_contiguous)


@kernel("SLICE", "SPACE_TO_DEPTH", "DEPTH_TO_SPACE")
def element_walk(op: Operator, data: Type) -> Iterator[Path]:
    walked = op.input if op.name == "SPACE_TO_DEPTH" else op.output
    yield Path(f"walk/{op.name}", op.rows, _nest(walked))


@kernel("MIRROR_PAD")
def mirror_pad(op: Operator, data: Type) -> Iterator[Path]:
    yield Path("mirror pad", op.rows, loop("elements", size(op.output), 1.0 * op.output.rank))


@kernel("PAD", "PADV2")
def pad(op: Operator, data: Type) -> Iterator[Path]:
    source, result = op.input, op.output
    terms = _nest(result) | {"rank": 1.0 * result.rank}
    # An element passes the tests of each axis in turn, until one finds it in the padding.
    terms |= {
        "elements in input planes": leading(source, -2) * dim(result, -2) * dim(result, -1),
        "elements in input rows": leading(source, -1) * dim(result, -1),
        "copied": size(source),
    }
    yield Path(f"pad reference/{data.name}", op.rows, terms, REF if data.name == "int8" else KERNEL_SETS)
    for kernel_set in CMSIS if data.name == "int8" else ():
        yield Path("pad int8", op.rows, _cmsis_pad(kernel_set, op), (kernel_set,))


def _cmsis_pad(kernel_set: str, op: Operator) -> Terms:
    """`arm_pad_s8` copies whole lines, or single pixels if the channels are padded."""
    source, result = op.input, op.output
    channels, width = dim(result, -1), dim(result, -2)
    lines, pads_channels = leading(source, -2), result.dim(-1) != source.dim(-1)
    pixels, run = (
        leading(source, -1) * pads_channels,
        dim(source, -1) * np.where(pads_channels, 1, dim(source, -2)),
    )
    aligned = aligned_share(channels)
    fills = np.zeros(len(op))
    for back, calls, step in (
        (1, pixels, 1),
        (2, lines, channels),
        (3, leading(source, -3), width * channels),
    ):
        added = np.maximum(dim(result, -back) - dim(source, -back), 0)
        before = np.clip(op.input_at(1).element(2 * (source.rank - back), missing=0), 0, added)
        fills += calls * sum(
            cmsis_fill(kernel_set, part * step, aligned) for part in (before, added - before)
        )
    copies = np.where(pads_channels, pixels, lines) * cmsis_copy(
        kernel_set, run, aligned * aligned_share(run)
    )
    return {"lines": lines, "pixels": pixels, "memset": fills, "memcpy": copies}


@kernel("TRANSPOSE")
def transpose(op: Operator, data: Type) -> Iterator[Path]:
    """The reference kernel walks the output, and CMSIS-NN the input."""
    source, order = op.input, op.input_at(1)
    terms = _nest(op.output) | {"rank": 1.0 * source.rank}
    yield Path(
        f"transpose reference/{data.name}", op.rows, terms, REF if data.name == "int8" else KERNEL_SETS
    )
    if data.name != "int8":
        return
    is_matrix = source.rank == 2
    swaps_last = is_matrix | ((source.rank == 4) & (order.element(0) == 0) & (order.element(1) == 1))
    walk = _nest(source)
    yield take(Path("transpose int8", op.rows, walk, ("dsp", "v6m")), ~is_matrix)
    yield take(Path("transpose int8/matrix", op.rows, walk, ("dsp", "v6m")), is_matrix)
    yield take(Path("transpose int8", op.rows, walk, MVE), ~swaps_last)
    columns = vector_loop("columns", walk["planes"] * dim(source, -1), dim(source, -2), 8)
    yield take(Path("transpose by gathering", op.rows, columns | {"planes": walk["planes"]}, MVE), swaps_last)
