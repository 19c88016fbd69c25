import csv
import html
import io
import re

import pytest

from small_zoo import ESCAPES, FORMULA, MARKUP
from support import require_module

COMMANDS = [["fit"], ["diff"], ["query", "SELECT model, op, [op] AS ops FROM operators"]]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_integers_stay_exact_and_unknowns_look_unknown(cli, out):
    sql = "SELECT 9007199254740993 AS a, 2::HUGEINT << 100 AS b, NULL::BIGINT AS c, -5 AS d, '' AS e"
    assert cli("query", out, sql, "--format=json").records() == [
        {"a": 2**53 + 1, "b": 2**101, "c": None, "d": -5, "e": ""}
    ]
    assert rows_of(cli("query", out, sql, "--format=csv").out)[1] == [
        str(2**53 + 1),
        str(2**101),
        "",
        "-5",
        "",
    ]
    assert cli("query", out, sql).out.splitlines()[2].split() == [
        f"{2**53 + 1:,}",
        f"{2**101:,}",
        "???",
        "-5",
    ]


def test_json_has_no_nan_and_an_empty_result_is_a_list(cli, out):
    assert cli("query", out, "SELECT 'nan'::DOUBLE AS a", "--format=json").records() == [{"a": None}]
    assert cli("query", out, "FROM models WHERE false", "--format=json").records() == []


@pytest.mark.parametrize("style", ["table", "csv", "json", "markdown"])
def test_times_and_lists_print(cli, out, style):
    printed = cli("query", out, "SELECT started_at, [[1, 2]] AS shapes FROM runs", "--format", style)
    assert re.search(r"\d\d:\d\d:\d\d.*1.*2", printed.out)


def test_csv_cannot_hold_a_formula_but_numbers_stay_numbers(cli, out):
    sql = (
        """SELECT '=a' AS "=h", '+b' AS b, '-1' AS c, '@d' AS d, chr(9) || '=e' AS e, -1.5 AS f, 'g=' AS g"""
    )
    header, row = rows_of(cli("query", out, sql, "--format=csv").out)
    assert header[0] == "'=h"
    assert row == ["'=a", "'+b", "'-1", "'@d", "'\t=e", "-1.5", "g="]


def test_a_table_says_when_it_stops_and_csv_does_not_stop(cli, out):
    sql = "FROM range(1001)"
    cut, whole = cli("query", out, sql), cli("query", out, sql, "--limit", "0")
    assert (len(cut.out.splitlines()), "first 1,000 rows" in cut.err) == (1002, True)
    assert (len(whole.out.splitlines()), whole.err) == (1003, "")
    assert len(rows_of(cli("query", out, sql, "--format=csv").out)) == 1002


@pytest.mark.parametrize("style", ["table", "csv", "json", "markdown"])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_no_format_lets_a_name_act_on_the_terminal(cli, hostile_out, command, style):
    result = cli(command[0], hostile_out, *command[1:], "--format", style)
    assert "31mred" in result.out
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", result.out + result.err)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_names_stay_text(cli, hostile_out, command):
    def printed(style):
        return cli(command[0], hostile_out, *command[1:], "--format", style)

    assert {f"{name}.tflite" for name in (MARKUP, FORMULA, ESCAPES)} <= {
        row["model"] for row in printed("json").records()
    }

    rows = rows_of(printed("csv").out)
    assert f"'{FORMULA}.tflite" in [row[0] for row in rows]
    assert len({len(row) for row in rows}) == 1

    page = require_module("markdown_it").MarkdownIt().enable("table").render(printed("markdown").out)
    assert set(re.findall(r"<(\w+|!)", page)) <= {
        "h3",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
    }
    cells = [html.unescape(text) for text in re.findall(r"<code>(.*?)</code>", page)]
    assert f"{MARKUP}.tflite" in cells
    assert any(f"CUSTOM(</script><!--{MARKUP})" in text for text in cells)
