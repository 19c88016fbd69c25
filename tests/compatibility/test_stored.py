"""What earlier releases stored still opens. The samples beside this file are never rewritten."""

import shutil
from pathlib import Path

import pytest

import zooprof
from small_zoo import dense, run_command
from zooprof.store.schemas import FORMAT_VERSION

HERE = Path(__file__).parent
SAMPLES = [HERE / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]
each_format = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


@pytest.fixture
def model(tmp_path):
    """The one sound model of the samples: 20 outputs of 100 terms and a bias."""
    path = tmp_path / "dense.tflite"
    path.write_bytes(dense(100, 20))
    return path


@each_format
def test_stored_results_open_whole(sample):
    rows = {"runs": 1, "models": 3, "signatures": 0, "operators": 3, "tensors": 9}
    rows |= {"predictions": 2, "operator_cycles": 3}
    connection = zooprof.connect(sample / "results")
    for table, count in rows.items():
        assert (
            len(zooprof.load(sample / "results", table)) == len(connection.table(table).fetchall()) == count
        )
    figures = "SELECT macs, cycles, latency_ms FROM models JOIN predictions USING (model) WHERE status = 'ok'"
    assert connection.sql(figures).fetchall() == [(2000, 2000 + 2 * 2000, 3.0)]


@each_format
def test_a_new_run_joins_a_stored_one_and_keeps_its_columns(sample, model, tmp_path, capsys, monkeypatch):
    out = shutil.copytree(sample / "results", tmp_path / "out")
    old = zooprof.load(out, "runs").run_id[0]
    zooprof.run(model, out, workers=0, hardware=[sample / "profiles/linear.toml"])
    before, after = zooprof.connect(out, old), zooprof.connect(out)
    for (table,) in before.sql("SHOW TABLES").fetchall():
        columns = (
            database.sql(f"DESCRIBE {table}").select("#1, #2").fetchall() for database in (before, after)
        )
        assert set(next(columns)) <= set(next(columns))
    changes = run_command(capsys, monkeypatch, "diff", out, "--format", "json").records()
    assert {row["model"] for row in changes if row["change"] == "removed"} == {
        "broken.tflite",
        "custom.tflite",
    }
    for command in (["fit", out], ["report", out, "-o", tmp_path / "report.html"]):
        assert run_command(capsys, monkeypatch, *command, "--run", old).status == 0


@each_format
def test_stored_profiles_still_predict(sample, model):
    profiles = sorted((sample / "profiles").glob("*.toml"))
    cycles = {row["hardware"]: row["cycles"] for row in zooprof.inspect(model, hardware=profiles).predictions}
    assert len(cycles) == len(profiles) > 1 and min(cycles.values()) > 0
    assert cycles["linear"] == 2000 + 2 * 2000
