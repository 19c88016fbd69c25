"""Shapes through branches, loops, calls and resource variables."""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from zooprof.counting.shapes.findings import VARIES, join, note_agreed
from zooprof.counting.shapes.node import Fact, Node, UnknownError, require
from zooprof.counting.shapes.trips import CountedLoop, count_trips

if TYPE_CHECKING:
    from zooprof.counting.shapes.propagation import Propagation

MAX_STEPPED_TRIPS = 1000
"""A loop with no closed form is followed trip by trip, this far."""
MOVERS = {
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS"),
    *("SLICE", "STRIDED_SLICE", "CONCATENATION", "GATHER", "PACK", "UNPACK", "SPLIT", "FILL", "SHAPE"),
}
"""Operators with no arithmetic, whose counts hold though their shapes change between executions."""
_LINEAR = MOVERS | {"ADD", "SUB", "CAST", "STABLEHLO_ADD", "STABLEHLO_SUBTRACT"}


def _callee(walk: "Propagation", index: int, inputs: int, outputs: int) -> int:
    require(0 <= index < len(walk.subgraphs), f"subgraph {index} does not exist")
    program = walk.programs[walk.subgraphs[index]]
    takes, gives = len(program.inputs), len(program.outputs)
    require(takes == inputs, f"subgraph {index} takes {takes} inputs, not {inputs}")
    require(gives == outputs, f"subgraph {index} gives {gives} outputs, not {outputs}")
    return walk.subgraphs[index]


def _scalar(fact: Fact) -> int | None:
    value = fact.value
    return value.item() if value is not None and value.size == 1 and value.dtype.kind != "f" else None


def call(walk: "Propagation", node: Node) -> list[Fact]:
    index = node.option("subgraph" if node.name == "CALL" else "decomposition_subgraph_index")
    return walk.run(_callee(walk, index, len(node.inputs), node.n_outputs), node.inputs)


def call_once(walk: "Propagation", node: Node) -> list[Fact]:
    return walk.run(_callee(walk, node.option("init_subgraph_index"), 0, 0), [])


def branch(walk: "Propagation", node: Node) -> list[Fact]:
    require(node.has(0), "it has no condition")
    selector, *arguments = node.inputs
    choice = _scalar(selector)
    if node.name == "IF":
        indices = [node.option("else_subgraph_index"), node.option("then_subgraph_index")]
        choice = None if choice is None else int(bool(choice))
    else:
        indices = node.vector("branch_subgraph_indices")
        require(indices, "it has no branch")
        choice = None if choice is None else int(choice) if 0 <= choice < len(indices) else -1
    branches = [_callee(walk, index, len(arguments), node.n_outputs) for index in indices]
    note_agreed(walk.findings.taken, node.row, None if choice is None else branches[choice])
    walk.idle.update(dict.fromkeys(branches, arguments))
    results = [walk.run(callee, arguments) for callee in (branches if choice is None else [branches[choice]])]
    return [reduce(lambda a, b: join(a, b, selector.why), facts) for facts in zip(*results, strict=True)]


def loop(walk: "Propagation", node: Node) -> list[Fact]:
    state = node.inputs
    require(node.n_outputs == len(state), f"it has {len(state)} inputs and {node.n_outputs} outputs")
    condition = _callee(walk, node.option("cond_subgraph_index"), len(state), 1)
    body = _callee(walk, node.option("body_subgraph_index"), len(state), len(state))
    walk.idle[body] = state
    counted = count_trips(walk.graph, walk.programs[condition], walk.programs[body], state, walk.spend)

    trip, proceed = 0, _scalar(walk.run(condition, state)[0])
    while proceed and trip < MAX_STEPPED_TRIPS and walk.has_work_to_spare:
        previous, state, trip = state, walk.run(body, state), trip + 1
        if counted and trip == 2 and counted.trips > 3:
            final = _skip_to_end(walk, body, counted, previous, state)
            if final is not None:
                state, trip = final, counted.trips
            elif counted.trips > MAX_STEPPED_TRIPS:
                break
        proceed = _scalar(walk.run(condition, state)[0])
    if proceed is not None and not proceed:
        note_agreed(walk.findings.trips, node.row, trip)
        return state

    note_agreed(walk.findings.trips, node.row, counted.trips if counted else None)
    state = _widen(walk, body, state)
    walk.run(condition, state)
    return _at_trip(state, counted, counted.trips) if counted else state


def _at_trip(state: list[Fact], counted: CountedLoop, trip: int) -> list[Fact]:
    moved = list(state)
    for position, (start, step) in counted.counters.items():
        fact = state[position]
        if fact.shape is not None and all(dim == 1 for dim in fact.shape):
            dtype = np.int64 if fact.value is None else fact.value.dtype
            moved[position] = fact._replace(value=np.full(fact.shape, start + trip * step).astype(dtype))
    return moved


def _skip_to_end(
    walk: "Propagation", body: int, counted: CountedLoop, previous: list[Fact], state: list[Fact]
) -> list[Fact] | None:
    """The state after the last trip, if the trips in between can show nothing new.

    So it is where only counters change and sizes follow them linearly, as in a Keras RNN: a size that is
    the same on the first trips and on the last is the same on all.
    """
    program = walk.programs[body]
    walk.spend(program.size)
    for position, (before, after) in enumerate(zip(previous, state, strict=True)):
        is_steady = after.value is None or program.inputs[position] == program.outputs[position]
        if position not in counted.counters and not (is_steady and before.key() == after.key()):
            return None
    if any(step.name not in _LINEAR and step.row in walk.computing for step in program.steps):
        return None
    final = walk.run(body, _at_trip(state, counted, counted.trips - 1))
    return final if [fact.shape for fact in final] == [fact.shape for fact in state] else None


def _widen(walk: "Propagation", body: int, state: list[Fact]) -> list[Fact]:
    """What holds of the loop's variables after any number of further trips."""
    while True:
        following = walk.run(body, state)
        joined = [join(before, after, VARIES) for before, after in zip(state, following, strict=True)]
        if [fact.key() for fact in joined] == [fact.key() for fact in state]:
            return state
        state = joined


def variable_handle(walk: "Propagation", node: Node) -> list[Fact]:
    """A handle's value is a number for its variable, so that it can pass through calls."""
    vectors = node.graph.operators.option_vectors
    names = [vectors[name][node.row].tobytes() for name in ("container", "shared_name") if name in vectors]
    walk.spend(sum(map(len, names)) // 256)
    return [Fact((), np.array(walk.handles.setdefault(tuple(filter(None, names)), len(walk.handles))))]


def assign_variable(walk: "Propagation", node: Node) -> list[Fact]:
    require(node.has(1), "operand 1 is missing")
    assigned = node.inputs[1]
    content = assigned if assigned.shape is None else Fact(assigned.shape, stale=assigned.stale)
    handle = _scalar(node.inputs[0])
    # An unknown handle may be that of any variable.
    for variable in list(walk.variables) if handle is None else [handle]:
        walk.spend(1)
        walk.variables[variable] = join(walk.variables.get(variable, content), content, VARIES)
    return []


def read_variable(walk: "Propagation", node: Node) -> list[Fact]:
    """A variable outlives an inference, so its value is never known."""
    require(node.has(0), "it names no variable")
    handle = _scalar(node.inputs[0])
    if handle is None:
        raise UnknownError("the graph does not fix which variable is read")
    walk.variables_read.setdefault(handle, walk.variables.get(handle))
    if handle not in walk.variables:
        raise UnknownError("a variable is read that nothing assigns")
    return [walk.variables[handle]]


Handler = Callable[["Propagation", Node], list[Fact]]
CALLS: dict[str, Handler] = {
    **dict.fromkeys(("CALL", "STABLEHLO_COMPOSITE"), call),
    **dict.fromkeys(("IF", "STABLEHLO_CASE"), branch),
    **dict.fromkeys(("WHILE", "STABLEHLO_WHILE"), loop),
    "CALL_ONCE": call_once,
}
CONTROL: dict[str, Handler] = {
    **CALLS,
    "VAR_HANDLE": variable_handle,
    "ASSIGN_VARIABLE": assign_variable,
    "READ_VARIABLE": read_variable,
}
