"""Compile a model with Arm's Vela, and read back where each operator went and what Vela says it costs."""

import contextlib
import csv
import hashlib
import multiprocessing
import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import numpy as np

from zooprof.formats.model import graph_of
from zooprof.graph import Graph

OPTIONS = (
    *("--accelerator-config", "ethos-u55-256"),
    *("--config", "Arm/vela.ini"),
    *("--system-config", "Ethos_U55_High_End_Embedded"),
    *("--memory-mode", "Shared_Sram"),
    *("--enable-debug-db", "--verbose-performance"),
)
TIMEOUT_SECONDS = 60


# The columns of Vela's table of passes that `Verdict.cycles` holds, in order.
_FIGURES = {"total": "op_cycles", "compute": "npu_cycles", "sram": "Sram_ac", "flash": "OffChipFlash_ac"}


class Verdict(msgspec.Struct):
    """A value per operator of the model."""

    on_npu: list[bool]
    """Not left in the compiled model. An operator that Vela removed, such as a reshape, counts."""
    cycles: dict[str, list[int]] | None
    """The total, and each resource's own time. None with several subgraphs, which Vela's table confuses."""


def compile_model(model: bytes, cache: Path) -> Path | None:
    """The folder with Vela's output, or None if Vela fails on this model. Both are remembered."""
    # Imported before the fork, so that thousands of small models pay for it once.
    from ethosu.vela import vela

    folder = cache / hashlib.sha256(model).hexdigest()[:20]
    source, log = folder / "model.tflite", folder / "log"

    def run() -> None:
        os.nice(10)
        with log.open("w") as stream:
            for descriptor in (1, 2):
                os.dup2(stream.fileno(), descriptor)
            with contextlib.redirect_stdout(stream):
                vela.main([str(source), *OPTIONS, "--output-dir", str(folder)])

    if source.exists() or not log.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source.write_bytes(model)
        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        process.join(TIMEOUT_SECONDS)
        process.kill()
        process.join()
        source.unlink()
    return folder if (folder / "model_vela.tflite").exists() else None


def verdict(model: bytes, cache: Path) -> Verdict | None:
    folder = compile_model(model, cache)
    if folder is None:
        return None
    graph = graph_of([model])
    cycles = _cycles(graph, _debug_tables(folder)) if len(graph.subgraphs) == 1 else None
    left = Counter(_identities(graph_of([(folder / "model_vela.tflite").read_bytes()])))
    on_npu = []
    for operator, identity in enumerate(_identities(graph)):
        on_npu.append(not left[identity] or bool(cycles and cycles["total"][operator]))
        left[identity] -= not on_npu[-1]
    return Verdict(on_npu, cycles)


def _debug_tables(folder: Path) -> dict[str, list[dict[str, str]]]:
    tables = ElementTree.parse(folder / "model_debug.xml").getroot()
    return {
        table.attrib["name"]: list(csv.DictReader((table.text or "").strip().splitlines()))
        for table in tables
    }


def _cycles(graph: Graph, tables: dict[str, list[dict[str, str]]]) -> dict[str, list[int]]:
    cycles = {name: [0] * len(graph.operators) for name in _FIGURES}
    by_source = {
        row["id"]: int(row["ext_key"]) for row in tables.get("source", []) if int(row["ext_key"]) >= 0
    }
    by_output = {output: operator for operator, (_, output) in enumerate(_identities(graph))}
    operator = len(graph.operators) - 1
    # Some passes name no source. The last of such a run writes the operator's output, so go backwards.
    for row in reversed(tables.get("perf", [])):
        operator = by_source.get(row["source_id"], by_output.get(row["name"], operator))
        for name, column in _FIGURES.items():
            cycles[name][operator] += int(row[column])
    return cycles


def _identities(graph: Graph) -> list[tuple[str, str]]:
    """What tells an operator apart, before and after compiling: its name and that of its first output."""
    outputs = graph.operators.outputs.item(np.arange(len(graph.operators)), 0)
    names = [graph.tensors.name.text(output) or "<unnamed>" for output in outputs]
    return [(graph.operator_name(row), name) for row, name in enumerate(names)]
