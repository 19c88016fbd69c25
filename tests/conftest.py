import pytest

from support import require_shared


@pytest.fixture(scope="session")
def shared():
    """The folder of real models and ground truth beside the checkout."""
    return require_shared()
