from functools import partial

import pytest

from small_zoo import ESCAPES, FORMULA, MARKUP, board, dense, profile, run_command


@pytest.fixture
def cli(capsys, monkeypatch):
    return partial(run_command, capsys, monkeypatch)


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """Two runs. In the second, each model is named for its verdict on `slow` in 10 ms and 4 KiB of RAM."""
    folder = tmp_path_factory.mktemp("verdicts")
    hardware = [
        board(folder, "slow"),
        board(folder, "fast", clock_mhz=10),
        board(folder, "npu", npu=True),
        "generic",
    ]
    profile(folder, {"fits": dense(100, 10)}, hardware)
    models = {
        "fits": dense(100, 20, then="RELU"),  # 2 ms
        "borderline": dense(100, 80),  # 8 ms
        "too_slow": dense(100, 100, 200),  # 10 + 20 ms
        "too_big": dense(8000, 50),  # 400 ms, and 8,000 bytes of input
        "unsupported": dense(100, 10, then="TANH"),
        "unknown": dense(100, 10, then="CUSTOM(Mystery)"),
        "error": b"not a model",
    }
    return profile(folder, models, hardware)


@pytest.fixture(scope="session")
def hostile_out(tmp_path_factory):
    """Two runs. The second adds models, and changes operators, whose names would act if they could."""
    folder = tmp_path_factory.mktemp("it's = [odd]")
    hardware, names = [board(folder, "slow")], (MARKUP, FORMULA, ESCAPES)
    profile(folder, {f"custom{i}": dense(100, 10) for i in range(3)}, hardware)
    operators = (f"CUSTOM(</script><!--{name})" for name in names)
    models = {f"custom{i}": dense(100, 10, then=operator) for i, operator in enumerate(operators)}
    return profile(folder, models | {name: dense(100, 10) for name in names}, hardware)
