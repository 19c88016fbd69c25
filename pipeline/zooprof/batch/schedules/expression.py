"""Cron expressions, and the same times as systemd writes them."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from zooprof.errors import UsageError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]
# Without the L, W and # that cronsim knows, and cron and Kubernetes do not.
_FIELD = re.compile(r"([0-9*/,-]|[A-Za-z]{3})+")


class When(NamedTuple):
    expression: str
    fields: CronSim

    def calendars(self) -> list[str]:
        """Values for OnCalendar. Given a day and a weekday, cron runs on either, and systemd on both."""
        fields = self.fields
        weekdays = sorted({day % 7 for day in fields.weekdays if isinstance(day, int)})
        on_weekdays = ",".join(_WEEKDAYS[day] for day in weekdays) + " " if len(weekdays) < 7 else ""
        months, days = _listed(fields.months, 12), _listed(fields.days, 31)
        time = f"{_listed(fields.hours, 24)}:{_listed(fields.minutes, 60)}:00"
        if fields.day_and:
            return [f"{on_weekdays}*-{months}-{days} {time}"]
        return [f"*-{months}-{days} {time}", f"{on_weekdays}*-{months}-* {time}"]


def parse_cron(text: str) -> When:
    parts = _MACROS.get(text.strip().lower(), text).split()
    problem = "give five fields, minute hour day month weekday, such as '0 2 * * *'"
    if len(parts) == 5 and all(map(_FIELD.fullmatch, parts)):
        try:
            return When(" ".join(parts), CronSim(" ".join(parts), datetime.now()))
        except CronSimError as error:
            problem = str(error).lower()
    raise UsageError(f"--cron {text!r}: {problem}")


def _listed(values: Iterable[int], possible: int) -> str:
    chosen = sorted(values)
    return "*" if len(chosen) == possible else ",".join(f"{value:02}" for value in chosen)
