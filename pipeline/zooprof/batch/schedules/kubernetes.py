"""A Kubernetes CronJob that carries its configuration with it."""

import os
from typing import Any

import msgspec
import tomli_w
import yaml

from zooprof.batch.config import RunConfig, is_profile_path
from zooprof.batch.schedules.expression import When
from zooprof.errors import UsageError
from zooprof.store.secrets import holds_credentials
from zooprof.tomlfile import read_text
from zooprof.version import __version__

_MOUNT = "/etc/zooprof"
_DEFAULT_WORKERS = 2


def cron_job(config_path: str, config: RunConfig, when: When, name: str, image: str | None) -> str:
    """The config and its profiles travel as annotations of the pod, and are mounted as files."""
    files = _portable_files(config_path, config)
    items = [
        {"path": path, "fieldRef": {"fieldPath": f"metadata.annotations['zooprof/{path}']"}} for path in files
    ]
    volumes: list[dict[str, Any]] = [{"name": "config", "downwardAPI": {"items": items}}]
    mounts: list[dict[str, Any]] = [{"name": "config", "mountPath": _MOUNT, "readOnly": True}]
    for role, location in (("source", config.source), ("out", config.out)):
        if location and "://" not in location:
            volumes.append({"name": role, "persistentVolumeClaim": {"claimName": f"{name}-{role}"}})
            mounts.append(
                {"name": role, "mountPath": os.path.normpath(location), "readOnly": role == "source"}
            )
    container = {
        "name": "zooprof",
        "image": image or f"zooprof:{__version__}",
        "command": ["zooprof", "run", "--config", f"{_MOUNT}/run.toml", "--json"],
        "envFrom": [{"secretRef": {"name": name, "optional": True}}],
        "volumeMounts": mounts,
    }
    pod = {
        "metadata": {"annotations": {f"zooprof/{path}": text for path, text in files.items()}},
        "spec": {
            "restartPolicy": "Never",
            "securityContext": {"fsGroup": 1000, "fsGroupChangePolicy": "OnRootMismatch"},
            "containers": [container],
            "volumes": volumes,
        },
    }
    job = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name},
        "spec": {
            "schedule": when.expression,
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": {"backoffLimit": 2, "template": pod}},
        },
    }
    return yaml.dump(job, Dumper=_Dumper, sort_keys=False)


def _portable_files(config_path: str, config: RunConfig) -> dict[str, str]:
    settings = _without_nulls(msgspec.to_builtins(config))
    if holds_credentials(settings):
        raise UsageError(
            f"{config_path}: holds credentials, which a CronJob would expose; put them in a Secret"
        )
    if not config.scheduler and config.cluster.kind == "local":
        # A pod sees all the cores of its node, whatever its share of them.
        settings.setdefault("workers", _DEFAULT_WORKERS)
    profiles = {}
    for position, entry in enumerate(config.hardware or []):
        if is_profile_path(entry):
            settings["hardware"][position] = f"profile-{position}.toml"
            profiles[f"profile-{position}.toml"] = read_text(entry)
    return {"run.toml": tomli_w.dumps(settings), **profiles}


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    kept = {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in table.items()}
    return {key: value for key, value in kept.items() if value not in (None, {}, [])}


class _Dumper(yaml.SafeDumper):
    """Writes the embedded files as readable blocks."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)
