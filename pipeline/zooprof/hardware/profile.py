"""The hardware profile format. docs/hardware.md describes every key."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from zooprof.dtypes import DTYPE_NAMES
from zooprof.formats.opcodes import BUILTIN_OPERATORS
from zooprof.graph import ACTIVATIONS
from zooprof.hardware.ethos import EthosConfig
from zooprof.hardware.families import FAMILIES
from zooprof.tomlfile import did_you_mean

FORMAT_VERSION = 1
COMPUTE_RATES = (
    "cycles_per_call",
    "cycles_per_instruction",
    "cycles_per_mac",
    "cycles_per_idle_mac",
    "cycles_per_add",
    "cycles_per_mul",
    "cycles_per_nonlinear",
    "cycles_per_output",
    "ethos_compute_scale",
)
MEMORY_RATES = ("cycles_per_weight_byte", "cycles_per_activation_byte", "ethos_memory_scale")
RATES = COMPUTE_RATES + MEMORY_RATES
ARITHMETIC_TYPES = (*DTYPE_NAMES, "hybrid")
"""`hybrid` is float activations with quantised weights."""
UNVALIDATED_RANGE = (0.5, 2.0)

Cycles = Annotated[float, Meta(ge=0, le=1e15)]
Megahertz = Annotated[float, Meta(ge=1e-6, le=1e6)]
Count = Annotated[int, Meta(ge=1, le=2**62)]
Lanes = Annotated[int, Meta(ge=1, le=2**16)]
Names = tuple[str, ...]

NAME_RULE = (
    "start with a letter, use up to 64 letters, digits, '-', '_' and '.', and avoid words such as null"
)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}(?<!\.)")
_READ_AS_A_VALUE = {"null", "none", "nan", "inf", "infinity", "true", "false", "epoch"}


def is_valid_name(name: str) -> bool:
    """A name becomes a folder, which Hive readers must not take for a number, a date or a null."""
    return bool(_NAME.fullmatch(name)) and name.lower() not in _READ_AS_A_VALUE


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Scope(Table, frozen=True):
    """Some operators, by name or family and by the type that they compute in. An absent list means all."""

    operators: Names | None = None
    dtypes: Names | None = None

    def __post_init__(self) -> None:
        _check_operators(self.operators)
        _check_names(self.dtypes, ARITHMETIC_TYPES, "type")


class Rate(Scope, frozen=True):
    """Cycles per unit of work. What a rate leaves out comes from its backend."""

    cycles_per_call: Cycles | None = None
    cycles_per_instruction: Cycles | None = None
    cycles_per_mac: Cycles | None = None
    cycles_per_idle_mac: Cycles | None = None
    cycles_per_add: Cycles | None = None
    cycles_per_mul: Cycles | None = None
    cycles_per_nonlinear: Cycles | None = None
    cycles_per_output: Cycles | None = None
    ethos_compute_scale: Cycles | None = None
    cycles_per_weight_byte: Cycles | None = None
    cycles_per_activation_byte: Cycles | None = None
    ethos_memory_scale: Cycles | None = None


class Factor(Scope, frozen=True, kw_only=True):
    """A multiplier on some rates, or on all, of the operators in scope. Calibration writes these."""

    rates: Names | None = None
    times: Annotated[float, Meta(ge=0, le=1e6)]

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_names(self.rates, RATES, "rate")


class Limit(Scope, frozen=True):
    """What the operators in scope must keep to, or the backend refuses them."""

    max_kernel: Count | None = None
    max_stride: Count | None = None
    max_dilation: Count | None = None
    max_rank: Count | None = None
    max_batch: Count | None = None
    max_channels: Count | None = None
    max_tensor_bytes: Count | None = None
    max_weight_bytes: Count | None = None
    weight_dtypes: Names | None = None
    weight_quantization: tuple[Literal["none", "per_tensor", "per_channel", "blockwise"], ...] | None = None
    constant_weights: bool = False
    fused_activations: Names | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_names(self.weight_dtypes, DTYPE_NAMES, "type")
        _check_names(self.fused_activations, ACTIVATIONS, "activation")


class Backend(Rate, frozen=True):
    """A processor with its kernels. Its scope says what it takes, and its rates what that costs."""

    name: Annotated[str, Meta(min_length=1)] = "cpu"
    runtime: Literal["tflm", "litert"] | None = None
    kernel_set: Literal["dsp", "mve", "v6m", "ref"] | None = None
    runs_arm_code: bool = True
    """False where the kernel set's instructions only stand in for another processor's."""
    threads: Count = 1
    clock_mhz: Megahertz | None = None
    input_lanes: Lanes = 1
    output_lanes: Lanes = 1
    """Channels that it works on at once. Those that a layer does not fill are idle MACs."""
    overlaps_memory: bool = False
    free_operators: Names = ()
    layout: Literal["NHWC", "NCHW", "blocked"] = "NHWC"
    cycles_per_partition: Cycles = 0.0
    cycles_per_transfer_byte: Cycles = 0.0
    cycles_per_layout_byte: Cycles = 0.0
    ethos: EthosConfig | None = None
    limits: tuple[Limit, ...] = field(default=(), name="limit")
    rates: tuple[Rate, ...] = field(default=(), name="rate")
    factors: Annotated[tuple[Factor, ...], Meta(max_length=10_000)] = field(default=(), name="factor")
    timed: tuple[Scope, ...] = ()
    """The operators that the rates were fitted to."""
    memory_timed: bool = False
    """Some timing had enough memory traffic to tell its cost."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_operators(self.free_operators)
        used = self.used_rates()
        if not used:
            raise ValueError("the backend has no cost: set a rate such as cycles_per_mac")
        if self.kernel_set is None and (self.runtime == "tflm" or "cycles_per_instruction" in used):
            raise ValueError('runtime = "tflm" and cycles_per_instruction need a kernel_set')
        if (self.ethos is not None) != bool(used & {"ethos_compute_scale", "ethos_memory_scale"}):
            raise ValueError("ethos_compute_scale and ethos_memory_scale go with a [backend.ethos] table")

    def used_rates(self) -> set[str]:
        return {key for rate in (self, *self.rates) for key in RATES if getattr(rate, key)}


class Evidence(Table, frozen=True):
    """What the profile was fitted to, and how it did on models that were left out of the fit."""

    source: str = ""
    n_models: Annotated[int, Meta(ge=0)] = 0
    median_error_percent: Cycles | None = None
    worst_error_percent: Cycles | None = None
    low_factor: Annotated[float, Meta(ge=0, le=1)] = UNVALIDATED_RANGE[0]
    high_factor: Annotated[float, Meta(ge=1, le=1e15)] = UNVALIDATED_RANGE[1]
    left_out_error_percent: dict[str, float] | None = None

    def summary(self) -> str:
        models = f"{self.n_models} model" + ("" if self.n_models == 1 else "s")
        if self.median_error_percent is None:
            return "not validated" + (f": too little evidence ({models})" if self.n_models else "")
        worst = "" if self.worst_error_percent is None else f", worst {self.worst_error_percent:.0f}%"
        return f"median {self.median_error_percent:.0f}%{worst} ({models})"


class Profile(Table, frozen=True, kw_only=True):
    format_version: Count = FORMAT_VERSION
    name: str
    description: str = ""
    board: str = ""
    kernels: str = ""
    weights_in: str = ""
    clock_mhz: Megahertz | None = None
    memory_model: Literal["tflm", "tensors"] | None = None
    backends: Annotated[tuple[Backend, ...], Meta(min_length=1, max_length=16)] = field(name="backend")
    """In order of preference. The last is the host, which holds the model's inputs and outputs."""
    evidence: Evidence = Evidence()

    def __post_init__(self) -> None:
        if not is_valid_name(self.name):
            raise ValueError(f"the name {self.name!r} cannot name a folder of results: {NAME_RULE}")
        if len({backend.name for backend in self.backends}) < len(self.backends):
            raise ValueError("each [[backend]] needs a name of its own")
        if self.clock_mhz is None and any(backend.clock_mhz for backend in self.backends):
            raise ValueError("a backend has a clock_mhz, so the profile needs one too")
        if self.memory_model == "tflm" and self.host.kernel_set is None:
            raise ValueError('memory_model = "tflm" needs a kernel_set in the last [[backend]]')

    @property
    def host(self) -> Backend:
        return self.backends[-1]

    def clock_ratio(self, backend: Backend) -> float:
        """Cycles of the profile's clock in one of this backend's."""
        return self.clock_mhz / backend.clock_mhz if self.clock_mhz and backend.clock_mhz else 1.0


_OPERATORS_AND_FAMILIES = frozenset([*BUILTIN_OPERATORS.values(), *FAMILIES])


def _check_operators(names: Names | None) -> None:
    builtin = [name for name in names or () if not re.fullmatch(r"CUSTOM\(.*\)", name, re.DOTALL)]
    _check_names(builtin, _OPERATORS_AND_FAMILIES, "operator or family")


def _check_names(names: Iterable[str] | None, known: Collection[str], what: str) -> None:
    for name in names or ():
        if name not in known:
            raise ValueError(f"unknown {what} {name!r}{did_you_mean(name, sorted(known))}")
