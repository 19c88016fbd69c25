"""What zooprof is compared with. Run with a function's name and a folder, this prints its time as JSON."""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path


def walk(folder: Path) -> int:
    """Read each operator's code and options, and its tensors' names, types, shapes and buffer lengths."""
    import tflite

    operators = 0
    for path in folder.rglob("*.tflite"):
        model = tflite.Model.GetRootAs(path.read_bytes())
        for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
            for operator in map(graph.Operators, range(graph.OperatorsLength())):
                operators += 1
                model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
                if table := operator.BuiltinOptions():
                    options_class, getters = _options_reader(operator.BuiltinOptionsType())
                    options = options_class()
                    options.Init(table.Bytes, table.Pos)
                    for getter in getters:
                        getter(options)
                for index in (*operator.InputsAsNumpy().tolist(), *operator.OutputsAsNumpy().tolist()):
                    if index >= 0:
                        tensor = graph.Tensors(index)
                        tensor.Name(), tensor.Type(), tensor.ShapeAsNumpy()
                        model.Buffers(tensor.Buffer()).DataLength()
    return operators


@cache
def _options_reader(code: int) -> tuple[type, list[Callable[[object], object]]]:
    import tflite

    name = next(name for name, value in vars(tflite.BuiltinOptions).items() if value == code)
    options_class = getattr(tflite, name)
    methods = (value for value in vars(options_class).values() if hasattr(value, "__code__"))
    return options_class, [method for method in methods if method.__code__.co_argcount == 1]


def read_and_hash(folder: Path) -> int:
    return len({hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*.tflite")})


def bare_cluster(_: Path) -> int:
    from distributed import Client, LocalCluster

    on_loopback = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **on_loopback) as cluster,
        Client(cluster) as client,
    ):
        return len(client.nthreads())


if __name__ == "__main__":
    baseline = {function.__name__: function for function in (walk, read_and_hash, bare_cluster)}[sys.argv[1]]
    if baseline is walk:
        import tflite  # noqa: F401  Its start-up is set aside, as zooprof's is.
    started = time.perf_counter()
    print(json.dumps({"count": baseline(Path(sys.argv[2])), "seconds": time.perf_counter() - started}))
