import pytest

from devkit.networks import small_network
from devkit.processes import Processes


@pytest.fixture
def zoo(tmp_path):
    """200 small models, which make three batches."""
    folder = tmp_path / "zoo"
    folder.mkdir()
    for index in range(200):
        (folder / f"m{index:03}.tflite").write_bytes(small_network(index))
    return folder


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started
