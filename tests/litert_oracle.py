"""Ask LiteRT whether it runs a model, and which shapes it gives the tensors.

Some models crash or hang it, so each runs in a forked child of one server process.
"""

import json
import os
import resource
import signal
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from support import require_module

SECONDS_PER_MODEL = 10
BYTES_PER_MODEL = 4 * 2**30


class Job(NamedTuple):
    path: os.PathLike | str
    input_shapes: dict[int, tuple[int, ...]] | None = None
    """New shapes for inputs of subgraph 0, by tensor index."""
    fill: int = 0
    """The value of every element of every input."""


def observe(jobs):
    """For each job, the shapes after one inference by (subgraph, tensor index), or None if LiteRT fails."""
    require_module("ai_edge_litert")
    lines = [json.dumps([str(job.path), list((job.input_shapes or {}).items()), job.fill]) for job in jobs]
    served = subprocess.run(
        [sys.executable, __file__],
        input="\n".join(lines),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    answers = [json.loads(line) for line in served.stdout.splitlines()]
    assert len(answers) == len(lines)
    return [
        None if answer is None else {(subgraph, index): tuple(shape) for subgraph, index, shape in answer}
        for answer in answers
    ]


@cache
def observe_zoo(zoo):
    """The shapes of every model under this folder that LiteRT runs, by path."""
    paths = sorted(zoo.rglob("*.tflite"))
    observed = observe([Job(path) for path in paths])
    return {path: shapes for path, shapes in zip(paths, observed, strict=True) if shapes is not None}


def runnable_models(zoo):
    """The paths of the models under this folder that LiteRT runs."""
    return list(observe_zoo(zoo))


def _infer(litert, path, input_shapes, fill):
    interpreter = litert.Interpreter(
        path,
        num_threads=1,
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    for index, shape in input_shapes:
        interpreter.resize_tensor_input(index, shape)
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        if details["dtype"]().dtype.kind in "biufc" and details["shape"].all():
            interpreter.tensor(details["index"])()[...] = fill
    interpreter.invoke()
    native = interpreter._interpreter  # The public list skips unnamed tensors and copies their scales.
    return [
        (subgraph, index, native.TensorSize(index, subgraph).tolist())
        for subgraph in range(interpreter.num_subgraphs())
        for index in range(native.NumTensors(subgraph))
        if _has_shape(native, index, subgraph)
    ]


def _has_shape(native, index, subgraph):
    try:
        native.TensorSize(index, subgraph)
    except ValueError:
        return False
    return True


def _answer_in_child(litert, job):
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(SECONDS_PER_MODEL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if sys.platform == "linux":
                resource.setrlimit(resource.RLIMIT_AS, (BYTES_PER_MODEL, BYTES_PER_MODEL))
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with open(writer, "w") as pipe:
                json.dump(_infer(litert, *job), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    return answer if os.waitpid(child, 0)[1] == 0 else "null"


if __name__ == "__main__":
    from ai_edge_litert import interpreter as litert

    for line in sys.stdin.read().splitlines():
        print(_answer_in_child(litert, json.loads(line)), flush=True)
