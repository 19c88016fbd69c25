"""One execution of one operator, as a shape function sees it."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import NDArray

from zooprof.graph import Graph
from zooprof.limits import MAX_RANK

Shape = tuple[int, ...]

DEPENDS_ON_VALUES = "a shape depends on the values of an input"
MAX_VALUE_ELEMENTS = 1024
"""Larger tensors are data, not part of a shape computation."""


class Fact(NamedTuple):
    """What is known of a tensor."""

    shape: Shape | None
    value: NDArray | None = None
    why: str = DEPENDS_ON_VALUES
    """The cause of the first of those two that is missing."""
    stale: bool = False
    """The file is wrong about this tensor, so the shapes that it stores downstream prove nothing."""

    def key(self) -> tuple:
        return self.shape, None if self.value is None else self.value.tobytes(), self.why, self.stale


ABSENT = Fact(None, None, "absent")


class UnknownError(Exception):
    """A shape function needs a shape or value that is not known. The message is the cause."""


class RuntimeValueError(UnknownError):
    """The shape follows values that exist only at run time, so a stored one is a placeholder."""


class ContradictionError(Exception):
    """The operands or options do not fit the operator."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ContradictionError(message)


def show(shape: Sequence[int]) -> str:
    return f"[{', '.join(map(str, shape[:MAX_RANK]))}{', ...' * (len(shape) > MAX_RANK)}]"


def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ContradictionError(f"axis {axis} is outside rank {rank}")
    return axis % rank


def with_dim(shape: Shape, axis: int, dim: int) -> Shape:
    return (*shape[:axis], dim, *shape[axis + 1 :])


def location(graph: Graph, row: int) -> str:
    subgraph = graph.subgraphs.index[graph.operators.subgraph[row]]
    place = f"{graph.operator_name(row)} #{graph.operators.index[row]}"
    return f"{place} of subgraph {subgraph}" if subgraph else place


class Node:
    """Asking for something unknown raises `UnknownError`, so a function asks only for what it needs."""

    __slots__ = ("graph", "inputs", "n_outputs", "name", "row")

    def __init__(self, graph: Graph, row: int, name: str, inputs: list[Fact], n_outputs: int) -> None:
        self.graph, self.row, self.name, self.inputs, self.n_outputs = graph, row, name, inputs, n_outputs

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not ABSENT

    def shape(self, position: int = 0, rank: int | None = None, role: str = "input") -> Shape:
        if not self.has(position):
            raise ContradictionError(f"operand {position} is missing")
        fact = self.inputs[position]
        if fact.shape is None:
            raise UnknownError(fact.why)
        if rank is not None and len(fact.shape) != rank:
            raise ContradictionError(f"{role} has rank {len(fact.shape)}, not {rank}")
        return fact.shape

    def shapes(self) -> list[Shape]:
        return [self.shape(position) for position in range(max(len(self.inputs), 1))]

    def value(self, position: int) -> NDArray:
        require(self.has(position), f"operand {position} is missing")
        fact = self.inputs[position]
        if fact.value is None:
            raise (RuntimeValueError if fact.why == DEPENDS_ON_VALUES else UnknownError)(fact.why)
        return fact.value

    def ints(self, position: int, count: int | None = None) -> list[int]:
        value = self.value(position)
        if value.dtype.kind not in "iu":
            raise ContradictionError(f"operand {position} is {value.dtype}, not an integer")
        if count is not None and value.size != count:
            raise ContradictionError(f"operand {position} has {value.size} elements, not {count}")
        return value.ravel().tolist()

    def integer(self, position: int) -> int:
        return self.ints(position, 1)[0]

    def option(self, name: str, default: int = 0) -> int:
        column = self.graph.operators.options.get(name)
        return default if column is None else column.item(self.row)

    def vector(self, name: str) -> list[int]:
        column = self.graph.operators.option_vectors.get(name)
        if column is None:
            return []
        require(column.count[self.row] <= MAX_VALUE_ELEMENTS, f"option {name} is too long")
        return column[self.row].tolist()
