"""Try storage again before giving up on it."""

import errno
import time
from collections.abc import Callable
from typing import TypeVar

from zooprof.errors import RunError, ZooprofError
from zooprof.store.folders import Folder

PAUSES_SECONDS = (0.2, 1.0, 3.0, 6.0)
_LASTING = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.ENOTDIR, errno.EEXIST}

Result = TypeVar("Result")


def with_retries(
    folder: Folder, doing: str, action: Callable[[], Result], expected: tuple[type[Exception], ...] = ()
) -> Result:
    """The action's result. `expected` errors pass through; any other that lasts ends the run."""
    pauses = list(PAUSES_SECONDS)
    while True:
        try:
            return action()
        except (ZooprofError, MemoryError):
            raise
        except expected:
            raise
        except Exception as error:  # Each store has its own exceptions, and not all are OSErrors.
            is_lasting = isinstance(error, PermissionError | FileNotFoundError)
            if not pauses or is_lasting or getattr(error, "errno", None) in _LASTING:
                raise RunError(f"{folder.label}: cannot {doing}: {folder.explain(error)}") from None
        time.sleep(pauses.pop(0))
