"""Fit the built-in profiles to published timings, and check them on what they did not see."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from devkit.fitting.boards_fit import JointFit, cycles_on, timed_networks
from devkit.fitting.boards_priors import (
    CORTEX_A,
    CORTEX_M,
    ESP32,
    ETHOS,
    ETHOS_HOST,
    HOME_BOARDS,
    kind_of,
    nearest_profile,
    profile_for,
)
from devkit.fitting.boards_table import Row, load_rows
from zooprof.hardware import Profile, load_profiles, profile_text
from zooprof.hardware.calibration.evidence import FEWEST_TO_VALIDATE, evidence_from
from zooprof.hardware.loading import BUILTIN_FOLDER

_HEADER = "# scripts/fit-profiles rewrites the rates, the factors and the evidence. See docs/hardware.md.\n"


class Check(NamedTuple):
    """Predictions of one published timing, as ratios to it."""

    row: Row
    profile: str
    left_out: float
    """By its own board's fit; NaN if that board has too few timings. Likewise the next."""
    macs_only: float
    uncalibrated: float
    """By the built-in profile."""

    @property
    def is_home(self) -> bool:
        return HOME_BOARDS[self.profile] == (self.row.board, self.row.runtime)


def fit() -> tuple[dict[str, Profile], list[Check]]:
    profiles = {profile.name: profile for profile in load_profiles(list(HOME_BOARDS))}
    checks: list[Check] = []
    for kind in (CORTEX_M, ESP32, CORTEX_A, ETHOS):
        if kind is ETHOS:
            profiles["ethos-u55"] = _with_host(profiles["ethos-u55"], profiles[ETHOS_HOST])
        rows = [row for row in load_rows() if (name := nearest_profile(row)) and kind_of(name) is kind]
        joint = JointFit(kind, rows, dict(profiles))
        by_board = defaultdict(list)
        for row, cycles in zip(joint.rows, joint.left_out(), strict=True):
            by_board[row.board, row.runtime].append((row, cycles / row.cycles))
        for name, home in HOME_BOARDS.items():
            if home in by_board:
                profiles[name] = _with_evidence(joint, by_board[home])
        checks += [check for results in by_board.values() for check in _checks(results, profiles)]
    return profiles, checks


def refit() -> None:
    from devkit.fitting.boards_report import write_report

    profiles, checks = fit()
    for name, profile in profiles.items():
        (BUILTIN_FOLDER / f"{name}.toml").write_text(_HEADER + profile_text(profile), encoding="utf-8")
    print(write_report(profiles, checks))


def _with_host(profile: Profile, host: Profile) -> Profile:
    return replace(
        profile, backends=(profile.backends[0], replace(host.host, clock_mhz=profile.host.clock_mhz))
    )


def _with_evidence(joint: JointFit, results: list[tuple[Row, float]]) -> Profile:
    rows = [row for row, _ in results]
    ratios = {Path(row.model).name: ratio for row, ratio in results}
    source = rows[0].source.split()[0].partition("@")[0]
    return replace(joint.profile(rows), evidence=evidence_from(source, len(rows), ratios))


def _checks(results: list[tuple[Row, float]], profiles: dict[str, Profile]) -> list[Check]:
    per_mac = np.log([row.cycles / timed_networks()[row.model].models.macs[0] for row, _ in results])
    checks = []
    for at, (row, left_out) in enumerate(results):
        if name := profile_for(row):
            uncalibrated = cycles_on(profiles[name], row.model) / row.cycles
            if len(results) < FEWEST_TO_VALIDATE:
                checks.append(Check(row, name, np.nan, np.nan, uncalibrated))
            else:
                macs_only = np.exp(np.delete(per_mac, at).mean() - per_mac[at])
                checks.append(Check(row, name, left_out, macs_only, uncalibrated))
    return checks
