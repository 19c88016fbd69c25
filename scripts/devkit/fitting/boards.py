"""Fit the built-in profiles to published timings, and check them on what they did not see."""

from collections import defaultdict

from msgspec.structs import replace

from devkit.fitting.boards_checks import Check, check_board
from devkit.fitting.boards_fit import JointFit
from devkit.fitting.boards_priors import (
    CORTEX_A,
    CORTEX_M,
    ESP32,
    ETHOS,
    ETHOS_HOST,
    HOME_BOARDS,
    kind_of,
    nearest_profile,
)
from devkit.fitting.boards_report import write_report
from devkit.fitting.boards_table import load_rows
from zooprof.hardware import Profile, load_profiles, profile_text
from zooprof.hardware.loading import BUILTIN_FOLDER

_HEADER = "# scripts/fit-profiles rewrites the rates, the factors and the evidence. See docs/hardware.md.\n"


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
                profiles[name] = joint.profile(*zip(*by_board[home], strict=True))
        checks += [check for results in by_board.values() for check in check_board(results, profiles)]
    return profiles, checks


def refit() -> None:
    profiles, checks = fit()
    for name, profile in profiles.items():
        (BUILTIN_FOLDER / f"{name}.toml").write_text(_HEADER + profile_text(profile), encoding="utf-8")
    print(write_report(profiles, checks))


def _with_host(profile: Profile, host: Profile) -> Profile:
    return replace(
        profile, backends=(profile.backends[0], replace(host.host, clock_mhz=profile.host.clock_mhz))
    )
