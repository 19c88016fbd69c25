"""Figures with their units. An unknown one stays None."""

from zooprof.reports.text import Figure


def duration(milliseconds: float | None) -> Figure | None:
    if milliseconds is None:
        return None
    scale, unit = _time_unit(milliseconds)
    return Figure(f"{_three_digits(milliseconds / scale)} {unit}")


def duration_range(milliseconds: float | None, low: float, high: float) -> Figure | None:
    """In the unit of the estimate."""
    if milliseconds is None:
        return None
    scale, unit = _time_unit(milliseconds)
    return Figure(f"{_three_digits(low / scale)}-{_three_digits(high / scale)} {unit}")


def size(count: int | None) -> Figure | None:
    if count is None:
        return None
    for power, unit in ((3, "GiB"), (2, "MiB"), (1, "KiB")):
        if count >= 1024**power:
            return Figure(f"{_three_digits(count / 1024**power)} {unit}")
    return Figure(f"{count} B")


def _time_unit(milliseconds: float) -> tuple[float, str]:
    return (1000, "s") if milliseconds >= 1000 else (1, "ms") if milliseconds >= 1 else (0.001, "us")


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
