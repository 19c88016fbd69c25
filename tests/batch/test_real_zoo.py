"""The main job on the real zoo, read back without zooprof."""

import csv

import duckdb
import pandas as pd
import pytest

import zooprof
from devkit.processes import succeeded
from devkit.snapshots import fingerprint


def test_the_real_zoo_gives_the_same_rows_however_it_is_run(shared, processes, tmp_path):
    zoo = shared / "zoo"
    zooprof.run(zoo, tmp_path / "0", workers=0)
    _, address = processes.scheduler()
    processes.worker(address)
    for name, flags in {
        "1": ["--workers", 1],
        "2": ["--workers", 2],
        "by-hand": ["--scheduler", address],
    }.items():
        assert "836 models" in succeeded(processes.zooprof("run", zoo, "-o", name, *flags))
        assert fingerprint(tmp_path / name / "latest") == fingerprint(tmp_path / "0" / "latest"), name
    # Other batch mates, which must not matter.
    (tmp_path / "one.toml").write_text("batches = 1")
    zooprof.run(zoo, tmp_path / "one", config=tmp_path / "one.toml", workers=0)
    assert fingerprint(tmp_path / "one" / "latest") == fingerprint(tmp_path / "0" / "latest")

    models = pd.read_parquet(tmp_path / "2/latest/models").set_index("model")
    listed = pd.read_csv(shared / "zoo.tsv", sep="\t").set_index("path")
    assert sorted(models.index) == sorted(listed.index)
    assert models.index[models.status == "error"].tolist() == ["litert/0_subgraphs.tflite"]
    sound = models[models.status != "error"]
    assert sound.n_operators.to_dict() == listed.n_ops[sound.index].to_dict()
    assert models.sha256.to_dict() == listed.sha256.to_dict()
    assert models.macs["mlperf-tiny/vww_96_int8.tflite"] == 7_489_664
    partial = models[models.status == "partial"]
    assert partial.total_instrs.isna().all() and partial.unknown_reason.notna().all()

    def table(name):
        return f"read_parquet('{tmp_path}/2/latest/{name}/**/*.parquet')"

    def count(sql):
        return duckdb.sql(f"SELECT count(*) FROM {sql}").fetchall()[0][0]

    assert count(table("predictions")) == 835 * 12
    costs = table("operator_cycles")
    sums = f"(SELECT model, hardware, sum(cycles * executions) AS total FROM {costs} GROUP BY ALL)"
    assert count(f"{table('predictions')} JOIN {sums} USING (model, hardware) WHERE cycles != total") == 0
    joined = f"{table('predictions')} JOIN {table('models')} USING (model)"
    assert count(f"{joined} WHERE status != 'ok' AND cycles >= 0") == 0


@pytest.mark.parametrize("flags", ["", "--rules nnfw", "--input-shape input=1,32,32,3"])
def test_every_expected_value_of_the_cases(shared, processes, tmp_path, flags):
    succeeded(processes.zooprof("run", shared / "cases", "-o", "out", "--workers", 0, *flags.split()))
    with open(shared / "cases/expected.tsv") as listing:
        lines = [line for line in csv.DictReader(listing, delimiter="\t") if line["flags"] == flags]
    connection = zooprof.connect(tmp_path / "out")
    assert lines
    for line in lines:
        table = "operators" if line["column"] == "op" else "models"
        [(value,)] = connection.execute(
            f"SELECT {line['column']} FROM {table} WHERE model = ?", [line["model"]]
        ).fetchall()
        assert str(value).replace("None", "null") == line["value"], line
