"""Rules against plain loops that tally their arithmetic, and whose output is LiteRT's."""

import itertools
from collections import Counter

import numpy as np
import pytest

from devkit.builder import ModelBuilder
from support import require_module
from zooprof.counting import count
from zooprof.formats.model import graph_of


class Tally(Counter):
    def add(self, *terms):
        self["adds"] += len(terms) - 1
        return sum(terms)

    def mul(self, a, b):
        self["muls"] += 1
        return a * b

    def dot(self, a, b, *others):
        products = [self.mul(x, y) for x, y in zip(np.ravel(a), np.ravel(b), strict=True)]
        self["macs"] += len(products)
        return self.add(*products, *others)

    def tanh(self, x):
        self["nonlinear"] += 1
        return np.tanh(x)

    def sigmoid(self, x):
        return (self.tanh(x / 2) + 1) / 2

    def largest(self, *terms):
        self["adds"] += len(terms) - 1
        return max(terms)


class Case:
    def __init__(self, seed):
        self.rng, self.model, self.tally = np.random.default_rng(seed), ModelBuilder(), Tally()

    def sizes(self, n):
        return self.rng.integers(1, 5, n).tolist()

    def noise(self, *shape):
        return self.rng.normal(size=shape).astype("float32")

    def check(self, name, x, others, expected, **options):
        """Others are constants, None for an absent input, or the shape of a state."""
        main = self.model.main
        inputs = [main.input(x.shape)]
        for other in others:
            if isinstance(other, tuple):
                inputs.append(main.tensor(other, variable=True))
            else:
                inputs.append(-1 if other is None else main.constant(other))
        operands = inputs[::-1] if name == "TRANSPOSE_CONV" else inputs
        output = main.op(name, operands, main.tensor(expected.shape), **options)
        content = self.model.build()
        require_module("ai_edge_litert")
        module = require_module("ai_edge_litert.interpreter")
        runner = module.Interpreter(
            model_content=content, experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF
        )
        runner.allocate_tensors()
        runner.set_tensor(inputs[0], x)
        runner.invoke()
        np.testing.assert_allclose(runner.get_tensor(output), expected, atol=1e-3)
        totals, kinds = count(graph_of([content])).models, ("adds", "muls", "nonlinear", "macs")
        assert [getattr(totals, kind)[0] for kind in kinds] == [self.tally[kind] for kind in kinds]


@pytest.fixture(params=range(8))
def case(request):
    return Case(request.param)


def each(shape, function):
    return np.reshape([function(*at) for at in np.ndindex(*shape)], shape)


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


def test_rnn(case):
    batch, steps, depth, units = case.sizes(4)
    x, weights, bias = case.noise(batch, steps, depth), case.noise(units, depth + units), case.noise(units)
    states, t = np.zeros((batch, steps + 1, units)), case.tally
    for b, s, u in np.ndindex(batch, steps, units):
        states[b, s + 1, u] = t.tanh(t.dot([*x[b, s], *states[b, s]], weights[u], bias[u]))
    others = [weights[:, :depth], weights[:, depth:], bias, (batch, units)]
    case.check("UNIDIRECTIONAL_SEQUENCE_RNN", x, others, states[:, 1:], fused_activation_function="TANH")


@pytest.mark.parametrize(("cifg", "peephole", "projected"), list(itertools.product([False, True], repeat=3)))
def test_lstm(case, cifg, peephole, projected):
    batch, steps, depth, cells, width = case.sizes(5)
    width, t = width if projected else cells, case.tally
    x, weights = case.noise(batch, steps, depth), case.noise(4, cells, depth + width)
    bias, peep, projection = case.noise(4, cells), case.noise(4, cells), case.noise(width, cells)
    states, memory = np.zeros((batch, steps + 1, width)), np.zeros((batch, cells))

    def gate(g, b, s, c):
        peeped = [t.mul(peep[g, c], memory[b, c])] if peephole and g != 2 else []
        total = t.dot([*x[b, s], *states[b, s]], weights[g, c], bias[g, c], *peeped)
        return t.tanh(total) if g == 2 else t.sigmoid(total)

    for b, s in np.ndindex(batch, steps):
        hidden = []
        for c in range(cells):
            forget = gate(1, b, s, c)
            admit = t.add(1, -forget) if cifg else gate(0, b, s, c)
            memory[b, c] = t.add(t.mul(forget, memory[b, c]), t.mul(admit, gate(2, b, s, c)))
            hidden.append(t.mul(gate(3, b, s, c), t.tanh(memory[b, c])))
        states[b, s + 1] = [t.dot(hidden, row) for row in projection] if projected else hidden

    def gates(values):
        return [None if cifg else values[0], *values[1:]]

    others = gates(weights[..., :depth]) + gates(weights[..., depth:])
    others += gates(peep[[0, 1, 3]]) if peephole else [None] * 3
    others += [*gates(bias), projection if projected else None, None, (batch, width), (batch, cells)]
    case.check("UNIDIRECTIONAL_SEQUENCE_LSTM", x, others, states[:, 1:], fused_activation_function="TANH")


def test_svdf(case):
    batch, depth, units, rank, memory = case.sizes(5)
    x, features, t = case.noise(batch, depth), case.noise(units * rank, depth), case.tally
    time, bias = case.noise(units * rank, memory), case.noise(units)
    state = np.zeros((batch, units * rank, memory))
    state[..., -1] = each((batch, units * rank), lambda b, f: t.dot(x[b], features[f]))
    expected = each(
        (batch, units), lambda b, u: t.dot(state[b, u * rank :][:rank], time[u * rank :][:rank], bias[u])
    )
    case.check("SVDF", x, [features, time, bias, (batch, units * rank * memory)], expected, rank=rank)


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
