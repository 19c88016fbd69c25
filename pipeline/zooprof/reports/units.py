"""Figures with their units. An unknown one stays None."""

from zooprof.reports.text import Figure


def duration(milliseconds: float | None) -> Figure | None:
    if milliseconds is None:
        return None
    number, unit = (milliseconds / 1000, "s") if milliseconds >= 1000 else (milliseconds, "ms")
    return Figure(f"{_three_digits(number)} {unit}")


def size(count: int | None) -> Figure | None:
    if count is None:
        return None
    for power, unit in ((3, "GiB"), (2, "MiB"), (1, "KiB")):
        if count >= 1024**power:
            return Figure(f"{_three_digits(count / 1024**power)} {unit}")
    return Figure(f"{count} B")


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
