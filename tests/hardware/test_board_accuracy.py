"""The built-in profiles against the published timings in data/measurements."""

import numpy as np
import pytest

from devkit.fitting import boards
from devkit.fitting.boards_fit import JointFit, cycles_on
from devkit.fitting.boards_priors import CORTEX_M, HOME_BOARDS, network_of, profile_for, uses_external_memory
from devkit.fitting.boards_table import load_rows
from profile_support import predicted
from zooprof.hardware import load_profiles


@pytest.fixture(scope="module")
def fitted():
    return boards.fit()


def test_left_out_models_are_within_a_median_of_ten_percent_on_cmsis_boards(fitted):
    checks = [
        check for check in fitted[1] if check.row.kernels == "cmsis-nn" and not np.isnan(check.left_out)
    ]
    assert len(checks) == 55
    error, macs_only = np.median([[abs(c.left_out - 1), abs(c.macs_only - 1)] for c in checks], axis=0)
    assert error <= 0.10 < macs_only


def test_a_left_out_network_reaches_no_board_and_no_prior():
    profiles = {profile.name: profile for profile in load_profiles(None)}
    rows = [row for row in load_rows() if profile_for(row) in ("cortex-m33", "cortex-m85")]
    is_twin = np.array([network_of(row) == "vww_96_int8" for row in rows])
    before = np.array(JointFit(CORTEX_M, rows, profiles).left_out())
    for row in np.array(rows, object)[is_twin]:
        row.cycles *= 1.3
    after = np.array(JointFit(CORTEX_M, rows, profiles).left_out())
    assert after[is_twin] == pytest.approx(before[is_twin])
    assert after[~is_twin] != pytest.approx(before[~is_twin])


def test_other_boards_are_within_a_factor_of_two_but_for_the_documented_misses(fitted):
    others = [check for check in fitted[1] if not check.is_home]
    misses = [check.row for check in others if not check.is_within_twice]
    assert len(others) > 60
    assert len(misses) <= 4
    assert all(uses_external_memory(row) or row.kernels == "reference" for row in misses)


def test_the_shipped_profiles_are_what_the_fit_gives(fitted):
    """If not, run scripts/fit-profiles."""
    for check in fitted[1]:
        [shipped] = load_profiles([check.profile])
        assert cycles_on(shipped, check.row.model) / check.row.cycles == pytest.approx(
            check.uncalibrated, rel=0.02
        )


def test_the_real_files_cost_what_their_stand_ins_do(shared):
    for row in load_rows():
        name = profile_for(row)
        if name and HOME_BOARDS[name] == (row.board, row.runtime):
            real = predicted(name, (shared / row.model).read_bytes()).models.cycles[0]
            assert real == pytest.approx(cycles_on(load_profiles([name])[0], row.model), rel=0.03), row


def test_thin_evidence_is_owned_up_to():
    summaries = {profile.name: profile.evidence.summary() for profile in load_profiles(None)}
    assert summaries["cortex-m0plus"] == "not validated: too little evidence (1 model)"
    assert summaries["cortex-m4-reference"] == "not validated: too little evidence (2 models)"
    assert summaries["cortex-m4"].startswith("median ")
