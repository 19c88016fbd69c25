"""Reductions, softmax and normalisation"""

import numpy as np
from numpy.typing import NDArray

from zooprof.counting.registry import Counts, rule
from zooprof.counting.rules.terms import fold, rows_of, softmaxes
from zooprof.views import Operator


def _folds(op: Operator) -> NDArray:
    return np.maximum(op.input.size - op.output.size, 0)


@rule("SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL", "ARG_MAX", "ARG_MIN")
def reduce(op: Operator) -> Counts:
    """I − N adds."""
    return Counts(adds=_folds(op))


@rule("REDUCE_PROD")
def product(op: Operator) -> Counts:
    """I − N muls."""
    return Counts(muls=_folds(op))


@rule("MEAN")
def mean(op: Operator) -> Counts:
    """I − N adds, N muls."""
    return Counts(adds=_folds(op), muls=op.output.size)


@rule("SOFTMAX")
def softmax(op: Operator) -> Counts:
    """R rows of n: R(n − 1) adds, Rn muls, Rn nonlinear."""
    return softmaxes(rows_of(op.input), op.input.dim(-1))


@rule("LOG_SOFTMAX")
def log_softmax(op: Operator) -> Counts:
    """x − log Σ exp x over R rows of n: R(2n − 1) adds, R(n + 1) nonlinear."""
    length = op.input.dim(-1)
    return Counts(adds=fold(length) + length, nonlinear=length + 1) * rows_of(op.input)
