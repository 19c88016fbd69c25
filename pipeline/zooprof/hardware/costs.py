"""Cycles on one backend: each quantity of work times its rate."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from zooprof.columns import Bools, Floats, Ints
from zooprof.counting.result import Counted, once_per_batch
from zooprof.hardware import ethos
from zooprof.hardware.families import is_among
from zooprof.hardware.kernels import machine_instructions
from zooprof.hardware.profile import MEMORY_RATES, RATES, Backend
from zooprof.hardware.workload import classes_of, idle_macs, is_within, quantity, unpacks_weights

TELLING_SHARE = 0.15
"""The part of a timing that memory traffic must take to show in it."""
_HIGHEST_RATE = 1e30


class BackendCosts(NamedTuple):
    """A row per operator of the batch, in the backend's own cycles. NaN is unknown."""

    cycles: Floats
    memory_bound: Bools
    fitted_path: Bools
    """The model of its kernel rests on measurements."""
    timed: Bools
    """And operators like it were timed on the board."""


@lru_cache(maxsize=256)
def _price_list(backend: Backend) -> Callable[[str, str], tuple[float, ...]]:
    """Gives an operator's rates, in the order of `RATES`. A worker meets the same few again and again."""

    @lru_cache(maxsize=4096)
    def rates_for(operator: str, dtype: str) -> tuple[float, ...]:
        if is_among(operator, backend.free_operators):
            return (0.0,) * len(RATES)
        first = next((rate for rate in backend.rates if is_within(operator, dtype, rate)), backend)
        factors = [factor for factor in backend.factors if is_within(operator, dtype, factor)]

        def rate(key: str) -> float:
            stated = getattr(backend if getattr(first, key) is None else first, key) or 0.0
            return min(stated * prod(f.times for f in factors if key in (f.rates or RATES)), _HIGHEST_RATE)

        return tuple(map(rate, RATES))

    return rates_for


def rate_table(counted: Counted, backend: Backend) -> Floats:
    """A row for each class of operator in the batch, and a column for each of `RATES`."""
    rates_for = _price_list(backend)
    return np.array([rates_for(*pair) for pair in classes_of(counted).pairs]).reshape(-1, len(RATES))


def work(counted: Counted, backend: Backend, placed: Bools, rate: str) -> Floats:
    """What the rate is multiplied by, for each operator."""
    if rate == "cycles_per_instruction" and backend.kernel_set is not None:
        return machine_instructions(counted, backend.kernel_set).count
    if rate.startswith("ethos_") and backend.ethos is not None:
        return _ethos_cycles(counted, backend.ethos, placed.tobytes())[rate in MEMORY_RATES]
    if rate == "cycles_per_idle_mac":
        return idle_macs(counted, backend.input_lanes, backend.output_lanes)
    if backend.runtime == "litert" and unpacks_weights(counted).any():
        return np.where(unpacks_weights(counted), 0, quantity(counted, rate))
    return quantity(counted, rate)


@once_per_batch
def _ethos_cycles(counted: Counted, config: ethos.EthosConfig, placed: bytes) -> tuple[Floats, Floats]:
    return ethos.cycles(counted, config, np.frombuffer(placed, bool))


def cost(counted: Counted, backend: Backend, placed: Bools) -> BackendCosts:
    classes = classes_of(counted)
    table = rate_table(counted, backend)
    compute, memory = np.zeros(len(placed)), np.zeros(len(placed))
    for key, rates in zip(RATES, table.T, strict=True):
        if rates.any():
            total = memory if key in MEMORY_RATES else compute
            total += _priced(work(counted, backend, placed, key), rates, classes.of_operator)
    cycles = np.maximum(compute, memory) if backend.overlaps_memory else compute + memory

    timed = fitted_path = classes.within_any(backend.timed)[classes.of_operator]
    by_instruction = table[:, RATES.index("cycles_per_instruction")] > 0
    if backend.kernel_set is not None and backend.runs_arm_code and by_instruction.any():
        measured = machine_instructions(counted, backend.kernel_set).measured
        fitted_path = np.where(by_instruction[classes.of_operator], measured, timed)
    if not backend.memory_timed:
        timed = timed & (memory <= cycles * TELLING_SHARE)
    return BackendCosts(cycles, memory > compute, fitted_path, timed & fitted_path)


def _priced(amount: Floats, rates: Floats, classes: Ints) -> Floats:
    if (rates == rates[0]).all():
        return amount * rates[0]
    rate = rates[classes]
    # Work that is free costs a known 0, however much of it there is.
    return amount * rate if rates.all() else np.where(rate > 0, amount * rate, 0)
