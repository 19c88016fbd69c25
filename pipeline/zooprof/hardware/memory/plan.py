"""A batch's RAM in numbers, and one model's in parts."""

from typing import NamedTuple

import numpy as np

from zooprof.columns import Ints, offsets_of
from zooprof.counting.result import Counted, once_per_batch
from zooprof.hardware.memory.arena import arena
from zooprof.hardware.memory.greedy import Buffers
from zooprof.hardware.memory.lifetimes import NEVER, lifetimes
from zooprof.hardware.memory.planned import planned_bytes, scratch_buffers, tensor_buffers


class MemoryPlan(NamedTuple):
    """Per model; -1 is unknown."""

    planned_bytes: Ints
    arena_bytes: Ints


class MemoryParts(NamedTuple):
    """The first three add up to `arena_bytes`. None is unknown."""

    planned_bytes: int
    persistent_bytes: int | None
    temporary_bytes: int | None
    """What setting the model up takes beyond the other two, and the rounding to 16 bytes."""
    peak_subgraph: int | None
    peak_op_index: int | None
    """The first operator at which the most planned bytes are alive. Both are the file's own indices."""
    peak_tensors: list[int]
    """The tensor rows alive there, largest first."""
    peak_scratch_bytes: int


@once_per_batch
def plan_memory(counted: Counted, model: str, kernel_set: str | None) -> MemoryPlan:
    """`model` is "tflm", or "tensors" for the planned tensors alone, which needs no kernel set."""
    if model == "tensors":
        return MemoryPlan(planned_bytes(counted, None), planned_bytes(counted, None))
    if kernel_set is None:
        raise ValueError("TFLM's memory depends on the kernel set")
    return MemoryPlan(planned_bytes(counted, kernel_set), arena(counted, kernel_set).total)


def explain_memory(counted: Counted, kernel_set: str | None, model_row: int) -> MemoryParts | None:
    """With no kernel set it explains the tensors alone. None if the planned region is unknown."""
    planned = int(planned_bytes(counted, kernel_set)[model_row])
    if planned < 0:
        return None
    persistent: int | None = 0
    temporary: int | None = 0
    if kernel_set is not None:
        whole = arena(counted, kernel_set)
        total, kept = int(whole.total[model_row]), int(whole.persistent[model_row])
        persistent, temporary = (kept, total - planned - kept) if total >= 0 else (None, None)
    return MemoryParts(planned, persistent, temporary, *_peak(counted, kernel_set, model_row))


def _peak(
    counted: Counted, kernel_set: str | None, model: int
) -> tuple[int | None, int | None, list[int], int]:
    graph, planned = counted.graph, tensor_buffers(counted, kernel_set is not None)
    rows = np.arange(*graph.models.operator_offsets[model : model + 2])
    times = lifetimes(counted).operator_first[rows]
    rows, times = rows[times != NEVER], times[times != NEVER]
    if not len(rows):
        return None, None, [], 0

    own, scratch = planned.buffers.model == model, scratch_buffers(counted, kernel_set)
    tensors, scratch = planned.buffers.take(own), scratch.take(scratch.model == model)
    in_scratch = _bytes_alive(scratch, times)
    peak = np.lexsort((times, -in_scratch - _bytes_alive(tensors, times)))[0]
    alive = np.flatnonzero((tensors.first <= times[peak]) & (times[peak] <= tensors.last))
    return (
        int(graph.subgraphs.index[graph.operators.subgraph[rows[peak]]]),
        int(graph.operators.index[rows[peak]]),
        planned.rows[own][alive[np.argsort(-tensors.size[alive], kind="stable")]].tolist(),
        int(in_scratch[peak]),
    )


def _bytes_alive(buffers: Buffers, times: Ints) -> Ints:
    def sum_until(edges: Ints) -> Ints:
        order = np.argsort(edges)
        return offsets_of(buffers.size[order])[np.searchsorted(edges[order], times, side="right")]

    return sum_until(buffers.first) - sum_until(buffers.last + 1)
