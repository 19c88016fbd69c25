"""Files that make cron, systemd or Kubernetes start a run again and again."""

import os
import re

from zooprof.batch.config import load_config
from zooprof.batch.schedules.expression import parse_cron
from zooprof.batch.schedules.host import crontab_line, systemd_units
from zooprof.batch.schedules.kubernetes import cron_job
from zooprof.errors import UsageError
from zooprof.hardware import load_profiles

# Kubernetes is the strictest: a DNS label of at most 52 characters.
_NAME = re.compile(r"[a-z]([a-z0-9-]{0,42}[a-z0-9])?")


def schedule_files(config_path: str, cron: str, target: str, name: str, image: str | None) -> dict[str, str]:
    """Each file's name and text. The configuration is checked now, rather than at 2 a.m."""
    config, when, path = load_config(config_path), parse_cron(cron), os.path.abspath(config_path)
    if not config.source or not config.out:
        raise UsageError(f"{config_path}: a scheduled run needs both source and out in its config")
    if not _NAME.fullmatch(name):
        raise UsageError(f"--name {name}: use up to 44 lower-case letters, digits and hyphens")
    load_profiles(config.hardware)
    if target == "cron":
        return {f"{name}.crontab": crontab_line(path, when)}
    if target == "systemd":
        return systemd_units(path, when, name)
    return {f"{name}.yaml": cron_job(path, config, when, name, image)}
