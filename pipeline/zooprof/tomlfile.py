"""A user's TOML file to a validated struct, with one-line errors that name the file and the key."""

import re
import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zooprof.errors import UsageError

Struct = TypeVar("Struct", bound=msgspec.Struct)

_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_toml(path: str | PathLike[str], struct_type: type[Struct]) -> Struct:
    """Give the struct `forbid_unknown_fields=True`. A `ValueError` in its `__post_init__` is reported too."""
    return validate(parse_toml(read_text(path), str(path)), struct_type, str(path))


def read_text(path: str | PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{origin}: not valid TOML: {error}") from None


def validate(content: dict[str, Any], struct_type: type[Struct], origin: str) -> Struct:
    try:
        return msgspec.convert(content, struct_type)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        key = location.strip(".`")
        where = f"{origin}: {key}" if key else origin
        raise UsageError(f"{where}: {_reword(problem, struct_type, key)}") from None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]!r}?" if close else ""


def _reword(problem: str, struct_type: type, key: str) -> str:
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = _choices_at(struct_type, key)
        return f"unknown key {found[1]!r}" + (did_you_mean(found[1], keys) or f"; use {', '.join(keys)}")
    if found := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"the key {found[1]!r} is missing"
    if found := re.fullmatch(r"Invalid enum value (.*)", problem, re.DOTALL):
        return f"{found[1]} is not one of {', '.join(_choices_at(struct_type, key))}"
    if problem.startswith("Expected"):
        return "e" + re.sub(r"`([\w |]+)`", _type_in_words, problem)[1:]
    return problem


def _type_in_words(found: re.Match[str]) -> str:
    return " or ".join(_TYPE_WORDS.get(name, name) for name in found[1].split(" | ") if name != "null")


def _choices_at(struct_type: type, key: str) -> list[str]:
    """The keys of the table, or the values of the choice, that a path such as `backend[0].limit` leads to."""
    from msgspec import inspect

    def members(info: Any) -> list[Any]:
        if isinstance(info, inspect.UnionType):
            return [member for option in info.types for member in members(option)]
        if isinstance(info, inspect.CollectionType):
            return members(info.item_type)
        if isinstance(info, inspect.DictType):
            return members(info.value_type)
        return [info]

    found = members(inspect.type_info(struct_type))
    for name in re.findall(r"[^.]+", re.sub(r"\[[^]]*]", "", key)):
        fields = [field for info in found for field in getattr(info, "fields", ())]
        found = [member for field in fields if field.encode_name == name for member in members(field.type)]
    keys = [field.encode_name for info in found for field in getattr(info, "fields", ())]
    return keys + [str(value) for info in found for value in getattr(info, "values", ())]
