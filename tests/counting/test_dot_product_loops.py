"""Dot-product and pooling rules against counting loops."""

import numpy as np
import pytest

from counting_loops import SEEDS, Loops, each


@pytest.fixture(params=SEEDS)
def case(request):
    return Loops(request.param)


@pytest.mark.parametrize(
    "name", ["CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]
)
def test_windows(case, name):
    batch, rows, columns, kh, kw, stride, depth, filters = case.sizes(8)
    x, t = case.noise(batch, (rows - 1) * stride + kh, (columns - 1) * stride + kw, depth), case.tally
    channels, is_pool = filters if name == "CONV_2D" else depth, "POOL" in name
    kernel, bias = case.noise(filters if name == "CONV_2D" else 1, kh, kw, depth), case.noise(channels)

    def output(b, i, j, c):
        window = x[b, i * stride :, j * stride :][:kh, :kw]
        if name == "CONV_2D":
            return t.dot(window, kernel[c], bias[c])
        taps = window[..., c].ravel()
        if name == "DEPTHWISE_CONV_2D":
            return t.dot(taps, kernel[..., c], bias[c])
        if name == "L2_POOL_2D":
            t["nonlinear"] += 1
            return np.sqrt(t.mul(t.add(*[t.mul(v, v) for v in taps]), 1 / len(taps)))
        return t.largest(*taps) if name == "MAX_POOL_2D" else t.mul(t.add(*taps), 1 / len(taps))

    options = {"padding": "VALID", "stride_h": stride, "stride_w": stride}
    options |= {"filter_height": kh, "filter_width": kw} if is_pool else {}
    case.check(
        name, x, [] if is_pool else [kernel, bias], each((batch, rows, columns, channels), output), **options
    )


def test_grouped_dilated_and_padded_convolution(case):
    rows, columns, groups, depth, filters, dilation = case.sizes(6)
    x, kernel = case.noise(1, rows, columns, groups * depth), case.noise(groups * filters, 3, 3, depth)
    padded, bias = np.pad(x[0], [(dilation, dilation)] * 2 + [(0, 0)]), case.noise(groups * filters)

    def output(_, i, j, c):
        window = padded[i::dilation, j::dilation, c // filters * depth :][:3, :3, :depth]
        return case.tally.dot(window, kernel[c], bias[c])

    options = {"stride_h": 1, "stride_w": 1, "dilation_h_factor": dilation, "dilation_w_factor": dilation}
    expected = each((1, rows, columns, groups * filters), output)
    case.check("CONV_2D", x, [kernel, bias], expected, padding="SAME", **options)


def test_fully_connected(case):
    batch, steps, depth, units = case.sizes(4)
    x, weights = case.noise(batch, steps, depth), case.noise(units, depth)
    expected = each((batch, steps, units), lambda b, s, u: case.tally.dot(x[b, s], weights[u]))
    case.check("FULLY_CONNECTED", x, [weights, None], expected, keep_num_dims=True)


def test_batch_matmul(case):
    batch, rows, depth, columns = case.sizes(4)
    x, y = case.noise(1, depth, rows), case.noise(batch, depth, columns)
    expected = each((batch, rows, columns), lambda b, i, j: case.tally.dot(x[0, :, i], y[b, :, j]))
    case.check("BATCH_MATMUL", x, [y], expected, adj_x=True)


def test_convolution_3d(case):
    planes, rows, columns, kd, kh, kw, depth, filters = (min(size, 3) for size in case.sizes(8))
    x = case.noise(1, planes + kd - 1, rows + kh - 1, columns + kw - 1, depth)
    kernel = case.noise(kd, kh, kw, depth, filters)
    expected = each(
        (1, planes, rows, columns, filters),
        lambda b, p, i, j, c: case.tally.dot(x[b, p:, i:, j:][:kd, :kh, :kw], kernel[..., c]),
    )
    case.check("CONV_3D", x, [kernel], expected, padding="VALID", stride_d=1, stride_h=1, stride_w=1)


def test_transposed_convolution(case):
    rows, columns, side, depth, filters = case.sizes(5)
    stride, t = min(side, 2), case.tally
    x, kernel = case.noise(1, rows, columns, depth), case.noise(filters, side, side, depth)
    shape, sums = (1, (rows - 1) * stride + side, (columns - 1) * stride + side, filters), {}
    for i, j, u, v, c in np.ndindex(rows, columns, side, side, filters):
        sums.setdefault((0, i * stride + u, j * stride + v, c), []).append(t.dot(x[0, i, j], kernel[c, u, v]))
    expected, others = each(shape, lambda *at: t.add(*sums[at])), [kernel, np.array(shape, "int32")]
    case.check("TRANSPOSE_CONV", x, others, expected, padding="VALID", stride_h=stride, stride_w=stride)


def test_transposed_convolution_3d(case):
    *sides, depth, filters = case.sizes(5)
    x, kernel, t = case.noise(1, *sides, depth), case.noise(2, 2, 2, filters, depth), case.tally
    shape, sums = (1, *(side + 1 for side in sides), filters), {}
    for at in np.ndindex(*sides):
        for *tap, c in np.ndindex(2, 2, 2, filters):
            sums.setdefault((0, *np.add(at, tap), c), []).append(t.dot(x[0, *at], kernel[*tap, c]))
    expected, others = each(shape, lambda *at: t.add(*sums[at])), [kernel, np.array(shape, "int32")]
    case.check("CONV_3D_TRANSPOSE", x, others, expected, padding="VALID", stride_d=1, stride_h=1, stride_w=1)
