"""Element-wise operators of one input, conversions, and operators that normalise each row."""

from collections.abc import Iterator

import numpy as np

from zooprof.dtypes import DType
from zooprof.hardware.kernels.paths import Path, Type, dim, kernel, per, size, take
from zooprof.views import Operator

_KIN = {
    **dict.fromkeys(("ABS", "NEG", "LOGICAL_NOT", "SQUARE"), "plain"),
    **dict.fromkeys(("RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH"), "piecewise"),
    **dict.fromkeys(("CEIL", "FLOOR", "ROUND"), "rounding"),
    **dict.fromkeys(("SQRT", "RSQRT"), "root"),
    **dict.fromkeys(("EXP", "LOG", "SIN", "COS", "ELU", "LOGISTIC", "TANH"), "transcendental"),
}


@kernel(*_KIN)
def unary(op: Operator, data: Type) -> Iterator[Path]:
    name = f"unary {data.family}/{_KIN[op.name]}/{op.name}/{data.name}"
    yield Path(name, op.rows, {"rank": op.output.rank.astype(np.float64), "elements": size(op.output)})


@kernel("QUANTIZE", "DEQUANTIZE", "CAST")
def conversion(op: Operator, data: Type) -> Iterator[Path]:
    source, result = op.input, op.output
    terms = {"rank": result.rank.astype(np.float64), "elements": size(result)}
    shift = (result.zero_point - source.zero_point) * (1 if data.name == "int8" else -1)
    for dtype in np.unique(result.dtype).tolist():
        to = Type.of(dtype)
        name = f"{op.name.lower()} {data.family} to {to.family}/{data.name} to {to.name}"
        path, is_chosen = Path(name, op.rows, terms), result.dtype == dtype
        if op.name == "QUANTIZE" and {data.name, to.name} == {"int8", "uint8"}:
            only_flips = (source.scale == result.scale) & (shift == 128)
            yield take(path._replace(name="quantize by sign flip"), is_chosen & only_flips)
            is_chosen &= ~only_flips
        yield take(path, is_chosen)


@kernel("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION")
def normalisation(op: Operator, data: Type) -> Iterator[Path]:
    elements = size(op.output)
    terms = {"rows": per(elements, dim(op.output, -1)), "elements": elements}
    name = f"rows {data.family}/{op.name}/{data.name}"
    if op.name == "SOFTMAX" and data.name == "int8":
        path = Path(name, op.rows, terms)
        yield take(path, op.output.dtype != DType.INT16)
        yield take(path, op.output.dtype == DType.INT16, "/to int16")
    else:
        yield Path(name, op.rows, terms)
