"""Find the files that crash or hang a worker, so that the rest of their batch can go on."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from zooprof.batch.planning import Batch
from zooprof.batch.task import Task
from zooprof.errors import Failure, RunError

_PIECES = 8
_CRASHES_TO_CONDEMN = 3
"""Alone, that is. A worker can also be lost through no fault of the model's."""
_FRUITLESS_ROUNDS = 8
_STALLS = 2


@dataclass
class _Inquiry:
    batch: Batch
    condemned: dict[bytes, Failure] = field(default_factory=dict)
    crashes: Counter[bytes] = field(default_factory=Counter)
    open_trials: int = 0
    fruitless_rounds: int = 0
    stalls: int = 0


class Isolator:
    """Tries ever smaller pieces of a failed batch, and then the batch again without its culprits."""

    def __init__(self) -> None:
        self._inquiries: dict[str, _Inquiry] = {}

    def after_failure(self, task: Task, kind: str, detail: str) -> list[Task]:
        """The tasks to run next."""
        inquiry = self._inquiries.setdefault(task.batch.id, _Inquiry(task.batch))
        first = task.batch.files[0].name
        if kind == "stalled":
            inquiry.stalls += 1
            if inquiry.stalls > _STALLS:
                raise RunError(f"storage does not answer for the batch that starts at {first}: {detail}")
            return [task]
        if not task.is_trial:
            inquiry.fruitless_rounds += 1
            if inquiry.fruitless_rounds > _FRUITLESS_ROUNDS:
                raise RunError(
                    f"the batch that starts at {first} keeps failing ({detail}), but no model does alone"
                )
        files = [file for file in task.batch.files if file.path not in inquiry.condemned]
        if task.is_trial and len(files) == 1:
            inquiry.crashes[files[0].path] += 1
            if kind == "crashed" and inquiry.crashes[files[0].path] < _CRASHES_TO_CONDEMN:
                return [task]
            inquiry.condemned[files[0].path], inquiry.fruitless_rounds = _failure(kind, detail), 0
            return self.after_success(task)
        step = -(-len(files) // _PIECES) or 1
        pieces = [files[start : start + step] for start in range(0, len(files), step)]
        inquiry.open_trials += len(pieces) - task.is_trial
        return [Task(replace(task.batch, files=piece), is_trial=True) for piece in pieces] or [task]

    def after_success(self, task: Task) -> list[Task]:
        if not task.is_trial:
            self._inquiries.pop(task.batch.id, None)
            return []
        inquiry = self._inquiries[task.batch.id]
        inquiry.open_trials -= 1
        return [] if inquiry.open_trials else [Task(inquiry.batch, dict(inquiry.condemned))]


def _failure(kind: str, detail: str) -> Failure:
    if kind == "hung":
        return Failure("timeout", f"it hangs its worker: {detail} (model_timeout_seconds)")
    return Failure("crash", f"it kills its worker: {detail}")
