"""The accuracy tables of docs/hardware.md, and its plot."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from devkit.fitting.boards_checks import Check
from zooprof.hardware import Profile

DOCS = Path(__file__).resolve().parents[3] / "docs"
_GENERATED = re.compile(
    r"(<!-- scripts/fit-profiles: begin -->\n).*(<!-- scripts/fit-profiles: end -->)", re.DOTALL
)


def write_report(profiles: Mapping[str, Profile], checks: Sequence[Check]) -> str:
    text, page = report(profiles, checks), DOCS / "hardware.md"
    updated = _GENERATED.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text(encoding="utf-8"))
    page.write_text(updated, encoding="utf-8")
    _plot(checks, DOCS / "images" / "boards.png")
    return text


def report(profiles: Mapping[str, Profile], checks: Sequence[Check]) -> str:
    header = [
        "profile",
        "board",
        "kernels",
        "weights in",
        "source",
        "models",
        "left out",
        "MACs only",
        "range",
    ]
    rows = [[*header, "other boards within 2×"], ["---"] * (len(header) + 1)]
    rows += [_row(profile, [c for c in checks if c.profile == name]) for name, profile in profiles.items()]
    cmsis = [check for check in checks if check.row.kernels == "cmsis-nn" and not np.isnan(check.left_out)]
    n_boards = len({(check.row.board, check.row.runtime) for check in cmsis})
    worst = max(cmsis, key=lambda check: abs(check.left_out - 1))
    others = [check for check in checks if not check.is_home]
    misses = [check for check in others if not check.is_within_twice]
    return "\n".join(
        [
            *(f"| {' | '.join(row)} |" for row in rows),
            "",
            f"Over all {n_boards} CMSIS-NN boards and runtimes with three"
            f" models or more ({len(cmsis)} timings), the left-out error is"
            f" **{_errors(c.left_out for c in cmsis)}** (median / worst). MACs alone give"
            f" {_errors(c.macs_only for c in cmsis)}. The worst is {_named(worst)}.",
            "",
            f"Uncalibrated, {len(others) - len(misses)} of the {len(others)} timings of other boards"
            " and runtimes are within a factor of two. These are not:",
            "",
            *(f"- `{c.profile}` predicts {c.uncalibrated:.2f} of the cycles of {_named(c)}." for c in misses),
        ]
    )


def _row(profile: Profile, checks: Sequence[Check]) -> list[str]:
    home, others = (
        [check for check in checks if check.is_home],
        [check for check in checks if not check.is_home],
    )
    evidence = profile.evidence
    validated = evidence.median_error_percent is not None
    return [
        f"`{profile.name}`",
        f"{profile.board}, {profile.clock_mhz:g} MHz",
        profile.kernels,
        profile.weights_in,
        evidence.source,
        str(evidence.n_models),
        _errors(check.left_out for check in home) if validated else "not validated",
        _errors(check.macs_only for check in home) if validated else "",
        f"{evidence.low_factor:g}–{evidence.high_factor:g}×",
        f"{sum(check.is_within_twice for check in others)} of {len(others)}" if others else "no timings",
    ]


def _errors(ratios: Iterable[float]) -> str:
    errors = abs(np.array(list(ratios)) - 1)
    return f"{np.median(errors):.1%} / {errors.max():.0%}"


def _named(check: Check) -> str:
    return f"{Path(check.row.model).stem} on the {check.row.board}, with {check.row.runtime}"


def _plot(checks: Sequence[Check], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.4), layout="constrained")
    panels = {
        "Left out of its own board's fit": [(c, c.left_out) for c in checks if not np.isnan(c.left_out)],
        "Other boards, uncalibrated": [(c, c.uncalibrated) for c in checks if not c.is_home],
    }
    names = sorted({check.profile for check in checks})
    ends = np.array([2e3, 3e9])
    for axes, (title, points) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        axes.fill_between(ends, ends / 2, ends * 2, color="0.92", label="half to twice")
        axes.plot(ends, ends, color="0.5", linewidth=0.8)
        by_profile = defaultdict(list)
        for check, ratio in points:
            by_profile[check.profile].append((check.row.cycles, check.row.cycles * ratio))
        for at, name in enumerate(names):
            measured, predicted = np.reshape(by_profile[name], (-1, 2)).T
            axes.scatter(
                measured, predicted, s=22, color=f"C{at}", marker="os^D"[at % 4], label=name, alpha=0.8
            )
        axes.set(title=title, xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="measured cycles")
    figure.axes[0].set_ylabel("predicted cycles")
    figure.axes[0].legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=90, metadata={"Software": None})
