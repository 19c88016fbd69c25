"""Rules that no counting loop covers, against arithmetic done by hand."""

import struct

import pytest

from single_operators import Case, Const, weights
from zooprof.counting import count
from zooprof.formats.model import graph_of

BCQ_OPERANDS = [weights(8), weights(8, 1, dtype="int32")]


def known(name, operands, output, counts, **options):
    """`counts` are adds, muls, nonlinear and MACs."""
    outputs = output if isinstance(output, list) else [output]
    case = Case(name, operands, options, ("float32",) * len(outputs))
    return pytest.param(case, outputs, counts, id=name)


@pytest.mark.parametrize(
    ("case", "outputs", "expected"),
    [
        # Three steps of two units: 12 + 24 products with their biases, and 10 adds, 6 muls and 6 activations.
        known(
            "GRU",
            [(3, 1, 4), weights(6, 2), weights(6), weights(6, 4), weights(6), weights(1, 2)],
            (1, 1, 2),
            (3 * 46, 3 * 42, 3 * 6, 3 * 36),
        ),
        # 24 projected values of 8 terms, 12 of them rotated, and two heads of 4 over a cache of 6.
        known(
            "ATTENTION",
            [
                *((1, 1, 8), weights(8, 8), weights(4, 8), weights(4, 8), weights(8, 8)),
                *((1, 1, 4), (1, 1, 4), (1, 1, 1, 6), (1, 6, 1, 4), (1, 6, 1, 4), [0]),
            ],
            (1, 1, 8),
            (168 + 12 + 2 * (18 + 6 + 5 + 20), 192 + 24 + 2 * (24 + 6 + 6 + 24), 12, 192 + 2 * 48),
        ),
        known("ROPE", [(1, 2, 3, 4), (1, 1, 3, 4), (1, 1, 3, 4)], (1, 2, 3, 4), (24, 48, 0, 0)),
        # Four units on a batch of three, with 32 terms and a bias.
        known(
            "BCQ_FULLY_CONNECTED",
            [(32, 3), *BCQ_OPERANDS, weights(4), [2, 4]],
            (4, 3),
            (384, 384, 0, 384),
            weights_hidden_size=32,
        ),
        # Three rows of 32 values, of two bits each.
        known(
            "BCQ_GATHER", [*BCQ_OPERANDS, [0, 1, 3], [2, 4]], (3, 32), (96, 192, 0, 0), input_hidden_size=32
        ),
        # A row of 5: squares (5), their mean (4 adds, a mul), epsilon, a root, and two scalings (10).
        known("RMS_NORM", [(2, 5), weights(5)], (2, 5), (2 * 5, 2 * 16, 2, 0)),
        known("L2_NORMALIZATION", [(2, 5)], (2, 5), (2 * 4, 2 * 10, 2, 0)),
        # A channel of 6: two means, centring, squares, epsilon, a root, two scalings and a shift.
        known("INSTANCE_NORM", [(1, 2, 3, 4), weights(4), weights(4)], (1, 2, 3, 4), (4 * 23, 4 * 20, 4, 0)),
        known("LOCAL_RESPONSE_NORMALIZATION", [(1, 1, 2, 5)], (1, 1, 2, 5), (30, 50, 10, 0), radius=1),
        known("LOG_SOFTMAX", [(2, 5)], (2, 5), (2 * 9, 0, 2 * 6, 0)),
        known("CUMSUM", [(2, 5), Const(1)], (2, 5), (2 * 3, 0, 0, 0), exclusive=True),
        known("TOPK_V2", [(2, 10), Const(3)], [(2, 3), (2, 3)], (20 * 2, 0, 0, 0)),
        known("SCATTER_ND", [Const([[0], [2]]), (2, 3), [4, 3]], (4, 3), (6, 0, 0, 0)),
        known("EMBEDDING_LOOKUP", [[0, 2], weights(4, 3, dtype="int8")], (2, 3), (0, 6, 0, 0)),
        known(
            "REDUCE_WINDOW",
            [(4, 6), weights(), *[Const([2, 3], "int64")] * 2, Const([1, 1], "int64")],
            (2, 2),
            (24, 0, 0, 0),
            reduce_function=1,
        ),
        # Three transforms of 16 points, in four stages.
        known("RFFT2D", [(3, 2, 8), [2, 8]], (3, 2, 5), (3 * 96, 3 * 64, 0, 0)),
        known("CUSTOM(SignalRfft)", [(3, 16)], (3, 18), (3 * 96, 3 * 64, 0, 0)),
        # 30 outputs of four terms.
        known(
            "STABLEHLO_DOT_GENERAL",
            [(2, 3, 4), (2, 4, 5)],
            (2, 3, 5),
            (90, 120, 0, 120),
            lhs_batching_dimensions=[0],
            rhs_batching_dimensions=[0],
            lhs_contracting_dimensions=[2],
            rhs_contracting_dimensions=[1],
        ),
        # 20 outputs of 3 × 3 × 2 terms.
        known(
            "STABLEHLO_CONVOLUTION",
            [(1, 4, 4, 2), weights(3, 3, 2, 5)],
            (1, 2, 2, 5),
            (340, 360, 0, 360),
            **dict.fromkeys(["input_spatial_dimensions", "output_spatial_dimensions"], (1, 2)),
            **dict.fromkeys(["input_feature_dimension", "output_feature_dimension"], 3),
            kernel_spatial_dimensions=[0, 1],
            kernel_input_feature_dimension=2,
            kernel_output_feature_dimension=3,
        ),
        # 12 inputs each reach 2 × 2 × 5 of the 80 outputs, which start from their bias.
        known(
            "CUSTOM(Convolution2DTransposeBias)",
            [(1, 2, 2, 3), weights(5, 2, 2, 3), weights(5)],
            (1, 4, 4, 5),
            (240, 240, 0, 240),
            custom_options=struct.pack("<3i", 1, 2, 2),
        ),
        known(
            "CUSTOM(MaxPoolingWithArgmax2D)",
            [(1, 4, 6, 3)],
            [(1, 2, 2, 3)] * 2,
            (12 * 5, 0, 0, 0),
            custom_options=struct.pack("<5i", 1, 3, 2, 3, 2),
        ),
        # Each of 8 boxes: decoding, 5 scores, 3 steps of sorting, and 2 overlaps.
        known(
            "CUSTOM(TFLite_Detection_PostProcess)",
            [(1, 8, 4), (1, 8, 5), weights(8, 4)],
            [(1, 2, 4), (1, 2), (1, 2), (1,)],
            (8 * (6 + 5 + 3 + 26), 8 * (10 + 8), 8 * 2, 0),
        ),
    ],
)
def test_counts(case, outputs, expected):
    totals = count(graph_of([case.build(outputs)])).models
    assert (totals.adds[0], totals.muls[0], totals.nonlinear[0], totals.macs[0]) == expected
