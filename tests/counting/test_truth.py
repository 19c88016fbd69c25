import csv
import gzip

import numpy as np
import pytest

from litert_oracle import observe_zoo
from zooprof.counting import count
from zooprof.formats.model import graph_of

TOTALS = {"add_instrs": "adds", "mul_instrs": "muls", "nonlinear_instrs": "nonlinear"}


def test_every_expected_case(shared):
    for case in csv.DictReader((shared / "cases/expected.tsv").read_text().splitlines(), delimiter="\t"):
        flag, _, value = case["flags"].partition(" ")
        name, _, dims = value.partition("=")
        shapes = [{name: tuple(map(int, dims.split(",")))}] if dims else None
        graph = graph_of([(shared / "cases" / case["model"]).read_bytes()])
        totals = count(graph, value if flag == "--rules" else "exact", shapes).models
        found = {
            "op": graph.operator_name(0),
            "format": "circle" if graph.models.is_circle[0] else "tflite",
            "status": "partial" if totals.n_unknown[0] else "ok",
            "weight_bytes": graph.models.weight_bytes[0],
        }.get(case["column"]) or getattr(totals, TOTALS.get(case["column"], case["column"]))[0]
        assert str(found) == case["value"].replace("null", "-1"), case


@pytest.mark.parametrize(
    ("name", "macs"),
    [
        ("model_ToyCar_quant", 264_192),
        ("pretrainedResnet_quant", 12_501_632),
        ("kws_ref_model", 2_656_768),
        ("vww_96_int8", 7_489_664),
    ],
)
def test_mlperf_tiny(shared, name, macs):
    path = shared / f"zoo/mlperf-tiny/{name}.tflite"
    assert count(graph_of([path.read_bytes()])).models.macs[0] == macs


def test_macs_of_the_shapes_that_litert_ran(shared):
    rows = list(
        csv.DictReader(gzip.decompress((shared / "truth/macs.csv.gz").read_bytes()).decode().splitlines())
    )
    names = sorted({row["model"] for row in rows})
    graph = graph_of([(shared / name).read_bytes() for name in names])
    macs, first = count(graph).operators.macs, dict(zip(names, graph.models.operator_offsets, strict=False))
    assert len(rows) > 4000
    assert [row for row in rows if macs[first[row["model"]] + int(row["op_index"])] != int(row["macs"])] == []


def test_nearly_every_builtin_is_counted_in_the_models_that_litert_runs(shared):
    graph = graph_of([path.read_bytes() for path in observe_zoo(shared / "zoo")])
    counted = count(graph)
    rows, totals = counted.operators, counted.models
    builtin = np.array([not name.startswith("CUSTOM(") for name in graph.operator_names])[
        graph.operators.kind
    ]
    print(f"{rows.known[builtin].sum()} of {builtin.sum()} in {len(graph.models)} models")
    assert rows.known[builtin].mean() >= 0.995
    products = np.maximum(rows.total, 0) * np.maximum(rows.executions, 0)
    assert (
        np.bincount(graph.operators.model, products, len(graph.models)).tolist()
        == totals.known_instrs.tolist()
    )
