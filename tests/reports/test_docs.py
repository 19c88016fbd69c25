"""The examples in the manual run, and its reference of columns is current."""

import ast
import re
import shlex

import pytest

import zooprof
from devkit import column_docs
from support import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def sample_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for _ in range(2):
        zooprof.run(ROOT / "data" / "zoo", folder / "out", workers=0)
    return folder


@pytest.mark.parametrize("example", blocks("cookbook.md", "python"), ids=lambda _: "example")
def test_each_example_of_the_cookbook_gives_rows(example, sample_results, monkeypatch):
    monkeypatch.chdir(sample_results)
    *statements, answer = map(ast.unparse, ast.parse(example).body)
    names = {}
    exec("\n".join(statements), names)
    rows = eval(answer, names)
    frame = rows.df() if hasattr(rows, "df") else rows
    assert len(frame.dropna(axis="columns", how="all").dropna()) > 0


def test_each_command_of_the_questions_page_works(cli, sample_results, monkeypatch):
    monkeypatch.chdir(sample_results)
    commands = [
        line for line in "".join(blocks("questions.md", "sh")).splitlines() if not line.startswith("#")
    ]
    assert commands
    for command in commands:
        result = cli(*shlex.split(command)[1:])
        assert (result.status, bool(result.out or result.err)) == (0, True), command


def test_the_reference_of_columns_is_current():
    advice = "run: PYTHONPATH=scripts python -m devkit.column_docs"
    assert column_docs.PAGE.read_text("utf-8") == column_docs.render(), advice
