"""The exception tree. Every message is one line that names the file and the cause."""

from typing import NamedTuple


class ZooprofError(Exception):
    """An expected failure: the command line prints it without a traceback."""

    exit_status = 1


class UsageError(ZooprofError):
    """A wrong argument, configuration or hardware profile."""

    exit_status = 2


class RunError(ZooprofError):
    """The run could not finish. Earlier runs are intact."""


class ModelError(ZooprofError):
    """One model cannot be profiled. In a run this is a row, and the run goes on."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return self.message


class Failure(NamedTuple):
    """The `error_kind` and `error` of a model's row."""

    kind: str
    message: str
