"""What a run did, in a few lines."""

from dataclasses import dataclass

from zooprof.reports.text import plain, plural

_CAUSES_SHOWN = 5


@dataclass
class RunSummary:
    run_id: str
    source: str
    out: str
    n_models: int
    n_ok: int
    n_partial: int
    n_errors: int
    n_reused: int
    n_operators: int
    n_batches: int
    seconds: float
    stage_seconds: dict[str, float]
    """Summed over the workers."""
    error_causes: dict[str, int]
    """The commonest causes, with numbers in them replaced by N, and how many models have each."""
    partial_causes: dict[str, int]
    warnings: list[str]

    def __str__(self) -> str:
        carried = f" ({self.n_reused:,} carried over)" if self.n_reused else ""
        lines = [
            f"{plural(self.n_models, 'model')} in {self.seconds:.1f} s{carried}: "
            f"{self.n_ok:,} ok, {self.n_partial:,} partial, {self.n_errors:,} failed"
        ]
        for title, causes in (("Partial", self.partial_causes), ("Failed", self.error_causes)):
            if causes:
                commonest = sorted(causes.items(), key=lambda item: (-item[1], item[0]))[:_CAUSES_SHOWN]
                lines += [
                    f"{title}, by commonest cause:",
                    *(f"{n:>9,}  {plain(why)}" for why, n in commonest),
                ]
        return "\n".join([*lines, f"Results: {plain(self.out)}/run={self.run_id}"])
