"""What an operator's neighbours change: many cost nothing when the NPU runs the one before or after."""

from functools import cached_property

import numpy as np

from zooprof.columns import Bools, Ints
from zooprof.graph import Graph
from zooprof.hardware.ethos.placement import main_input
from zooprof.views import Operator, Tensor

VIEWS = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
SLICES = ("SLICE", "STRIDED_SLICE", "SPLIT", "SPLIT_V", "UNPACK")
CLAMPS = ("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1")
TABLES = ("ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC", "RSQRT", "TANH")
_PAD_THEMSELVES = ("CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D")
_TAKE_NO_ACTIVATION = (*SLICES, *CLAMPS, *TABLES, "CONCATENATION", "PACK")


class Neighbours:
    def __init__(self, graph: Graph, on_npu: Bools) -> None:
        self._graph = graph
        # Row -1 is the producer of an input, or the reader of an output.
        self._on_npu = np.append(on_npu, False)

    def written_on_npu(self, tensor: Tensor) -> Bools:
        return self._on_npu[self._graph.tensors.producer[tensor.rows]]

    def read_on_npu(self, tensor: Tensor) -> Bools:
        return self._on_npu[self._last_reader[tensor.rows]]

    def absorb(self, op: Operator) -> Bools | None:
        """Which of these operators become part of a neighbour. None if this kind never does."""
        source = main_input(op)
        if op.name in VIEWS:
            return self.written_on_npu(source) | self.read_on_npu(op.output)
        if op.name in SLICES:
            return self.read_on_npu(op.output)
        if op.name in CLAMPS or op.name in TABLES:
            writer = self._graph.tensors.producer[source.rows]
            alone = self._readers[source.rows] == 1
            return self._on_npu[writer] & alone & ~self._named(writer, _TAKE_NO_ACTIVATION)
        if op.name == "PAD":
            reader = self._last_reader[op.output.rows]
            spatial = (source.dim(0) == op.output.dim(0)) & (source.dim(3) == op.output.dim(3))
            return self._on_npu[reader] & spatial & self._named(reader, _PAD_THEMSELVES)
        return None

    def _named(self, operators: Ints, names: tuple[str, ...]) -> Bools:
        matches = np.array([name in names for name in self._graph.operator_names])
        return matches[self._graph.operators.kind[operators]]

    @cached_property
    def _readers(self) -> Ints:
        rows = len(self._graph.tensors) + 1
        return np.bincount(self._graph.operators.inputs.values % rows, minlength=rows)

    @cached_property
    def _last_reader(self) -> Ints:
        inputs = self._graph.operators.inputs
        reader = np.full(len(self._graph.tensors) + 1, -1)
        reader[inputs.values] = inputs.owner
        reader[-1] = -1
        return reader
