"""A crontab line, or a systemd service and timer, for this machine's zooprof."""

import os
import shlex
import shutil
import sys

from zooprof.batch.schedules.expression import When
from zooprof.errors import UsageError

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def _command(config_path: str) -> list[str]:
    """By absolute paths, as these jobs start with almost no environment."""
    command = [os.path.abspath(sys.executable), "-P", "-m", "zooprof", "run", "--config", config_path]
    for word in command:
        if not word.isprintable():
            raise UsageError(f"{word}: a scheduled command cannot hold control characters; rename it")
    return command


def crontab_line(config_path: str, when: When) -> str:
    flock = shutil.which("flock", path=f"{_SYSTEM_PATH}:/opt/homebrew/bin")
    if flock is None:
        raise UsageError("flock is needed to keep runs from overlapping: install util-linux")
    # The config file doubles as the lock, so there is no lock file to place or to clear.
    words = [flock, "-n", config_path, *_command(config_path)]
    return f"{when.expression} {' '.join(map(_cron_word, words))}\n"


def _cron_word(word: str) -> str:
    """Cron ends the command at a bare %. Its escape stands outside the quotes, apart from any backslash."""
    return "\\%".join(shlex.quote(piece) if piece else "" for piece in word.split("%"))


def systemd_units(config_path: str, when: When, name: str) -> dict[str, str]:
    """A timer never starts a oneshot service that is still running."""
    program, *arguments = _command(config_path)
    words = [_systemd_word(program), *(_systemd_word(word).replace("$", "$$") for word in arguments)]
    service = [
        "[Unit]",
        "Description=Profile the model zoo with zooprof",
        "Wants=network-online.target",
        "After=network-online.target",
        "",
        "[Service]",
        "Type=oneshot",
        f"ExecStart={' '.join(words)}",
        "# Only the client gets SIGTERM. It stops its own workers.",
        "KillMode=mixed",
    ]
    timer = [
        "[Unit]",
        f"Description=Start {name}.service on schedule",
        "",
        "[Timer]",
        *(f"OnCalendar={calendar}" for calendar in when.calendars()),
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    return {f"{name}.service": "\n".join(service) + "\n", f"{name}.timer": "\n".join(timer) + "\n"}


def _systemd_word(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
