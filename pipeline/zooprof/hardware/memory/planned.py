"""The planned region: tensors and scratch buffers, laid out so that they reuse each other's space."""

from dataclasses import dataclass

import numpy as np

from zooprof.columns import Bools, Ints
from zooprof.counting.result import Counted, once_per_batch
from zooprof.dtypes import DType
from zooprof.hardware.memory.greedy import ONLINE, Buffers, region_bytes
from zooprof.hardware.memory.lifetimes import NEVER, lifetimes
from zooprof.hardware.memory.requests import MAX_BYTES, requests
from zooprof.hardware.memory.structs import aligned
from zooprof.hardware.tflm.offline import offline_plan


@dataclass
class TensorBuffers:
    rows: Ints
    buffers: Buffers
    known: Bools
    """Per model: all have a size and a lifetime."""


@dataclass
class _Variant:
    """A plan that was made, kept so that a model with the same buffers is not planned again."""

    tensors: TensorBuffers
    scratch: Buffers
    region: Ints


@once_per_batch
def tensor_bytes(counted: Counted) -> Ints:
    """Per tensor: what it takes in RAM, or -1. TFLM does not pack int4 there."""
    tensors = counted.graph.tensors
    size = np.where((tensors.dtype == DType.INT4) & tensors.shape_known, tensors.size, tensors.bytes)
    return np.where(size > MAX_BYTES, -1, size)


@once_per_batch
def tensor_buffers(counted: Counted, for_tflm: bool) -> TensorBuffers:
    """TFLM plans every stored tensor but the variables. Otherwise: those in use, and the variables."""
    tensors, times = counted.graph.tensors, lifetimes(counted)
    fixed, size = offline_plan(counted).offset, tensor_bytes(counted)[:-1]
    is_state, is_used = tensors.is_variable[:-1] & (fixed == ONLINE), times.tensor_last != NEVER
    is_stored = ~tensors.is_constant[:-1] & (size != 0)
    if not for_tflm and not (is_stored & (is_state | ~is_used)).any() and "VAR_HANDLE" not in counted.groups:
        return tensor_buffers(counted, True)
    is_planned = is_stored & (~is_state if for_tflm else is_used)
    if for_tflm and (handles := counted.groups.get("VAR_HANDLE")):
        # Such an output points into its kernel's state.
        is_planned[handles.output.rows[handles.output.present]] = False

    rows = np.flatnonzero(is_planned)
    model, first, last, size = (
        tensors.model[rows],
        times.tensor_first[rows],
        times.tensor_last[rows],
        size[rows],
    )
    first[is_state[rows]], last[is_state[rows]] = NEVER, times.end[model[is_state[rows]]]
    known = times.known.copy()
    known[model[size < 0]] = known[offline_plan(counted).broken] = False
    return TensorBuffers(rows, Buffers(model, first, last, aligned(size), fixed[rows]), known)


def scratch_buffers(counted: Counted, kernel_set: str | None) -> Buffers:
    operator = size = np.zeros(0, np.int64)
    if kernel_set is not None:
        asked = requests(counted, kernel_set)
        operator, size = asked.scratch_operator, asked.scratch_bytes
    times, model = lifetimes(counted), counted.graph.operators.model[operator]
    first, last = times.operator_first[operator], times.operator_last[operator]
    return Buffers(model, first, last, aligned(size), np.full(len(size), ONLINE))


@once_per_batch
def planned_bytes(counted: Counted, kernel_set: str | None) -> Ints:
    """Per model, or -1. With no kernel set it is the tensors alone."""
    n_models = len(counted.graph.models)
    tensors, scratch = tensor_buffers(counted, kernel_set is not None), scratch_buffers(counted, kernel_set)
    region, pending = np.full(n_models, -1), tensors.known.copy()
    for earlier in _variants(counted):
        same = pending & _same_buffers(scratch, earlier.scratch, n_models)
        if same.any() and earlier.tensors is not tensors:
            same &= earlier.tensors.known & _same_buffers(tensors.buffers, earlier.tensors.buffers, n_models)
        region[same], pending[same] = earlier.region[same], False
    if pending.any():
        region[pending] = region_bytes(_merged(tensors.buffers, scratch, pending), n_models)[pending]
    _variants(counted).append(_Variant(tensors, scratch, region))
    return region if kernel_set is None else np.where(requests(counted, kernel_set).sized, region, -1)


@once_per_batch
def _variants(counted: Counted) -> list[_Variant]:
    return []


def _same_buffers(one: Buffers, other: Buffers, n_models: int) -> Bools:
    same = np.bincount(one.model, minlength=n_models) == np.bincount(other.model, minlength=n_models)
    one, other = one.take(np.flatnonzero(same[one.model])), other.take(np.flatnonzero(same[other.model]))
    differs = (one.size != other.size) | (one.first != other.first) | (one.last != other.last)
    same[one.model[differs | (one.fixed_offset != other.fixed_offset)]] = False
    return same


def _merged(tensors: Buffers, scratch: Buffers, wanted: Bools) -> Buffers:
    """The wanted models' buffers, each model's scratch after its tensors."""
    both = Buffers(*map(np.concatenate, zip(vars(tensors).values(), vars(scratch).values(), strict=True)))
    rows = np.flatnonzero(wanted[both.model])
    return both.take(rows[np.argsort(both.model[rows], kind="stable")])
