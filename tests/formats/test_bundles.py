import io
import re
import zipfile

import numpy as np
import pytest

import zooprof
from devkit.networks import small_network
from zooprof import limits
from zooprof.formats.bundles import members

MODEL = small_network(0)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


def opened(content):
    return {m.name: m.failure or m.content.tobytes() for m in members("b", np.frombuffer(content, np.uint8))}


def test_every_container_holds_what_its_listing_says(shared, tmp_path):
    found = {}
    for folder in ("containers", "oddities"):
        zooprof.run(shared / folder, tmp_path / folder, workers=0, hardware="generic")
        for row in zooprof.load(tmp_path / folder).itertuples():
            found.setdefault(f"{folder}/{row.model.partition('!')[0]}", []).append(row)
    for line in (shared / "containers.tsv").read_text().splitlines()[1:]:
        path, *_, expectation = line.split("\t")
        rows = found.pop(path, [])
        if "/metadata/" in path.removeprefix("containers/") or "/._" in path:
            assert rows == [], path
        elif re.match("Not (itself )?a model|.*holding no model", expectation):
            assert [row.status for row in rows] == ["error"], path
        else:
            expected = sorted(map(int, re.findall(r"(\d+) operator", expectation)))
            assert sorted(row.n_operators for row in rows) == expected, path
    assert not found


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ad_medium_int8.tflite", "Git LFS pointer: run git lfs pull"),
        ("bad_model.tflite", "text file"),
        ("decode.q4.circle", "tar.gz"),
        ("testest.circle", "empty file"),
    ],
)
def test_lookalikes_are_named(shared, name, cause):
    assert cause in opened((shared / "oddities" / name).read_bytes())["b"].message


def test_padded_nested_and_unsuffixed_members():
    inner = zipped([("TF_LITE_DECODE", MODEL), ("labels.txt", b"cat")])
    outer = bytes(2) + zipped([("in.task", inner), ("a/m.TFLITE", MODEL), ("__MACOSX/a/._m.tflite", b"side")])
    assert opened(outer) == {"b!in.task!TF_LITE_DECODE": MODEL, "b!a/m.TFLITE": MODEL}


def test_a_model_with_appended_metadata_is_one_model():
    content = MODEL + zipped([("labels.txt", b"cat")])
    assert opened(content) == {"b": content}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_with_one_name_stay_apart():
    assert list(opened(zipped([("m.tflite", MODEL)] * 2))) == ["b!m.tflite", "b!m.tflite#2"]


def test_a_damaged_member_costs_only_itself():
    content = bytearray(zipped([("bad.tflite", MODEL), ("good.tflite", MODEL)], zipfile.ZIP_STORED))
    content[200] ^= 0xFF
    found = opened(bytes(content))
    assert found["b!good.tflite"] == MODEL and "CRC" in found["b!bad.tflite"].message
    assert "cut short" in opened(bytes(content[:300]))["b"].message


def test_limits_on_depth_and_unpacked_size(monkeypatch):
    content = MODEL
    for _ in range(limits.MAX_BUNDLE_DEPTH + 1):
        content = zipped([("x.task", content)])
    [failure] = opened(content).values()
    assert failure.kind == "limit" and "nested" in failure.message
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 10**6)
    assert "unpacks to 9,000,000 bytes" in opened(zipped([("bomb.tflite", bytes(9 * 10**6))]))["b"].message


def test_a_member_with_an_empty_name_is_still_found():
    assert opened(zipped([("x", MODEL)]).replace(b"xPK\x05\x06", b"\0PK\x05\x06")).keys() == {"b!"}
