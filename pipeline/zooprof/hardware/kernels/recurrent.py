"""UNIDIRECTIONAL_SEQUENCE_LSTM and SVDF."""

from collections.abc import Iterator

import numpy as np

from zooprof.hardware.kernels.paths import KERNEL_SETS, Path, Type, dim, kernel, leading, size
from zooprof.views import Operator


@kernel("UNIDIRECTIONAL_SEQUENCE_LSTM", weights_input=2)
def lstm(op: Operator, data: Type) -> Iterator[Path]:
    """Each of four gates multiplies the input and the state; the rest of a step is element-wise."""
    cells, depths = size(op.output), (dim(op.input, -1), dim(op.output, -1))
    for kernel_set in KERNEL_SETS:
        lanes = 16 // data.width if kernel_set == "mve" and data.is_quantized else 1
        products = 4 * cells * sum(np.ceil(depth / lanes) for depth in depths)
        terms = {"steps": leading(op.output, -1), "cells": cells, "products": products}
        yield Path(f"lstm {data.family}/{data.name}", op.rows, terms, (kernel_set,))


@kernel("SVDF", weights_input=2)
def svdf(op: Operator, data: Type) -> Iterator[Path]:
    filters = dim(op.input, 0) * dim(op.input_at(1), 0)
    terms = {
        "filters": filters,
        "feature products": filters * dim(op.input, 1),
        "time products": filters * dim(op.input_at(2), 1),
    }
    yield Path(f"svdf {data.family}", op.rows, terms)
