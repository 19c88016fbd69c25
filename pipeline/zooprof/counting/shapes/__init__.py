"""Final shapes for a batch."""

from collections.abc import Sequence

import numpy as np

from zooprof.columns import Labels
from zooprof.counting.result import InputShapes
from zooprof.counting.shapes.resolution import Resolution
from zooprof.graph import Graph

__all__ = ["Resolution", "resolve_shapes"]


def resolve_shapes(graph: Graph, input_shapes: Sequence[InputShapes] | None = None) -> Resolution:
    models = len(graph.models)
    resolution = Resolution(Labels(len(graph.operators)), Labels(models), np.zeros(models, bool))
    for operands in (graph.operators.inputs, graph.operators.outputs):
        unknown = ~graph.tensors.shape_known[operands.values]
        resolution.shape_reason.set_if_null(operands.owner[unknown], "a shape is not stored")
    return resolution
