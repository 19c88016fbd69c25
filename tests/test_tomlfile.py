from typing import Literal

import msgspec
import pytest

from zooprof.errors import UsageError
from zooprof.tomlfile import read_toml


class Cluster(msgspec.Struct, forbid_unknown_fields=True):
    workers: int = 1
    kind: Literal["local", "slurm"] = "local"


class Config(msgspec.Struct, forbid_unknown_fields=True):
    source: str
    cluster: list[Cluster] = msgspec.field(default_factory=list)


def test_reads_a_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes('\ufeffsource = "zoé"\r\n[[cluster]]\r\nworkers = 3\r\n'.encode())
    assert read_toml(path, Config) == Config("zoé", [Cluster(3)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'sorce = "a"', "unknown key 'sorce'; did you mean 'source'?"),
        (
            b'source = "a"\n[[cluster]]\nworker = 2',
            "cluster[0]: unknown key 'worker'; did you mean 'workers'?",
        ),
        (b'source = "a"\nzzz = 1', "unknown key 'zzz'; use source, cluster"),
        (b"", "the key 'source' is missing"),
        (b"source = 3", "source: expected text in quotes, got a whole number"),
        (b'source = "a"\n[[cluster]]\nkind = "pbs"', "cluster[0].kind: 'pbs' is not one of local, slurm"),
        (b"\nsource = a", "not valid TOML: Invalid value (at line 2, column 10)"),
        ('source = "a"'.encode("utf-16"), "not UTF-8 text; save it as UTF-8"),
        (None, "No such file or directory"),
    ],
)
def test_a_mistake_is_one_line_with_the_file_and_the_key(tmp_path, content, message):
    path = tmp_path / "run.toml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UsageError) as error:
        read_toml(path, Config)
    assert str(error.value) == f"{path}: {message}"
