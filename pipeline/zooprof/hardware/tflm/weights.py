"""Constants that TFLM cannot see."""

import numpy as np

from zooprof.columns import Bools, unaligned
from zooprof.counting.result import Counted, once_per_batch


@once_per_batch
def outside_flatbuffer(counted: Counted) -> Bools:
    """Per tensor: its data lies after the flatbuffer or in another file. TFLM takes it for an activation."""
    graph = counted.graph
    tensors, rows = graph.tensors, np.flatnonzero(graph.tensors.is_constant)
    start, count = tensors.data.start[rows], tensors.data.count[rows]
    # Only a flatbuffer's own vector has its length in front of it.
    is_vector = (count > 0) & (unaligned(graph.blob, "<u4")[np.maximum(start - 4, 0)] == count)
    outside = np.zeros(len(tensors) + 1, bool)
    outside[rows] = ~is_vector & ~graph.models.is_circle[tensors.model[rows]]
    return outside
