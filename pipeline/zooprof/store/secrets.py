"""Keep credentials out of results, messages and logs."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_USER_INFO = re.compile(r"(?<=://)([^/\s]*)@")
_QUERY = re.compile(r"(://[^\s?]*)\?\S*")
_SECRET_NAME = re.compile(r"key|secret|token|passw|credential|connection_string", re.IGNORECASE)
_SHORTEST_SECRET = 4


def without_credentials(text: str) -> str:
    """With the user, password and query of every URL in it left out."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def secrets_in(url: str, options: Mapping[str, Any]) -> tuple[str, ...]:
    """The values that a store's error messages might repeat."""
    passwords = [info.partition(":")[2] for info in _USER_INFO.findall(url)]
    environment = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "FSSPEC_"))}
    found = {*passwords, *map(unquote, passwords), *_secret_values(options), *_secret_values(environment)}
    return tuple(
        sorted((secret for secret in found if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)
    )


def holds_credentials(config: Mapping[str, Any]) -> bool:
    urls = [str(config.get(key, "")) for key in ("source", "out", "scheduler")]
    options = {"storage": config.get("storage", {}), "cluster": config.get("cluster", {}).get("options", {})}
    return any(_secret_values(options)) or any(without_credentials(url) != url for url in urls)


def scrub(text: str, secrets: tuple[str, ...]) -> str:
    text = without_credentials(text)
    for secret in secrets:
        text = text.replace(secret, "***")
    return text


def _secret_values(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secret_values(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value
