"""Recurrent rules against counting loops."""

import numpy as np
import pytest

from counting_loops import SEEDS, Loops, each


@pytest.fixture(params=SEEDS)
def case(request):
    return Loops(request.param)


TANH = {"fused_activation_function": "TANH"}


def rnn_pass(case, x, units):
    """The outputs, and the weights over the input, the weights over the state, the bias and the state."""
    (batch, steps, depth), t = x.shape, case.tally
    weights, bias = case.noise(units, depth + units), case.noise(units)
    states = np.zeros((batch, steps + 1, units))
    for b, s, u in np.ndindex(batch, steps, units):
        states[b, s + 1, u] = t.tanh(t.dot([*x[b, s], *states[b, s]], weights[u], bias[u]))
    return states[:, 1:], [weights[:, :depth], weights[:, depth:], bias, (batch, units)]


def test_rnn(case):
    x = case.noise(*case.sizes(3))
    expected, others = rnn_pass(case, x, *case.sizes(1))
    case.check("UNIDIRECTIONAL_SEQUENCE_RNN", x, others, expected, **TANH)


def test_bidirectional_rnn(case):
    x = case.noise(*case.sizes(3))
    forward, forward_operands = rnn_pass(case, x, *case.sizes(1))
    backward, backward_operands = rnn_pass(case, x[:, ::-1], *case.sizes(1))
    expected = np.concatenate([forward, backward[:, ::-1]], axis=-1)
    others = [*forward_operands, *backward_operands, None, None, None]
    case.check("BIDIRECTIONAL_SEQUENCE_RNN", x, others, expected, merge_outputs=True, **TANH)


def lstm_pass(case, x, cells, cifg=False, peephole=False, projected=False, layer_norm=False, clip=0):
    """The outputs, and three groups of operands: weights, states and norm coefficients."""
    (batch, steps, depth), t = x.shape, case.tally
    width = case.sizes(1)[0] if projected else cells
    weights, projection = case.noise(4, cells, depth + width), case.noise(width, cells)
    bias, peep, gain = case.noise(3, 4, cells)
    states, memory = np.zeros((batch, steps + 1, width)), np.zeros((batch, cells))

    def gate(g, b, s):
        sums = [t.dot([*x[b, s], *states[b, s]], row) for row in weights[g]]
        if peephole and g != 2:
            sums = map(t.add, sums, map(t.mul, peep[g], memory[b]))
        if layer_norm:
            sums = map(t.mul, t.normalised(list(sums)), gain[g])
        return list(map(t.tanh if g == 2 else t.sigmoid, map(t.add, sums, bias[g])))

    for b, s in np.ndindex(batch, steps):
        forget = gate(1, b, s)
        admit = [t.add(1, -value) for value in forget] if cifg else gate(0, b, s)
        updated = map(t.add, map(t.mul, forget, memory[b]), map(t.mul, admit, gate(2, b, s)))
        memory[b] = [t.clipped(value, clip) for value in updated]
        hidden = list(map(t.mul, gate(3, b, s), map(t.tanh, memory[b])))
        states[b, s + 1] = (
            [t.clipped(t.dot(hidden, row), clip) for row in projection] if projected else hidden
        )

    def gates(values):
        return [None if cifg else values[0], *values[1:]]

    constants = gates(weights[..., :depth]) + gates(weights[..., depth:])
    constants += gates(peep[[0, 1, 3]]) if peephole else [None] * 3
    constants += [*gates(bias), projection if projected else None, None]
    return states[:, 1:], constants, [(batch, width), (batch, cells)], gates(gain) if layer_norm else []


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("projected", [False, True])
@pytest.mark.parametrize("peephole", [False, True])
@pytest.mark.parametrize("cifg", [False, True])
def test_lstm(case, cifg, peephole, projected, layer_norm):
    x = case.noise(*case.sizes(3))
    expected, constants, states, gains = lstm_pass(
        case, x, *case.sizes(1), cifg, peephole, projected, layer_norm
    )
    case.check("UNIDIRECTIONAL_SEQUENCE_LSTM", x, constants + states + gains, expected, **TANH)


def test_one_clipped_lstm_step(case):
    x = case.noise(*case.sizes(2))
    expected, constants, states, _ = lstm_pass(case, x[:, None], *case.sizes(1), projected=True, clip=0.25)
    case.check("LSTM", x, constants + states, expected[:, 0], cell_clip=0.25, proj_clip=0.25, **TANH)


def test_bidirectional_lstm(case):
    x, [cells] = case.noise(*case.sizes(3)), case.sizes(1)
    forward, forward_constants, forward_states, _ = lstm_pass(case, x, cells, peephole=True)
    backward, backward_constants, backward_states, _ = lstm_pass(case, x[:, ::-1], cells, cifg=True)
    expected = np.concatenate([forward, backward[:, ::-1]], axis=-1)
    others = forward_constants + backward_constants + forward_states + backward_states + [None] * 9
    x, expected = x.swapaxes(0, 1), expected.swapaxes(0, 1)
    case.check(
        "BIDIRECTIONAL_SEQUENCE_LSTM", x, others, expected, merge_outputs=True, time_major=True, **TANH
    )


def test_basic_lstm(case):
    (batch, depth, cells), t = case.sizes(3), case.tally
    x, previous, memory = case.noise(batch, depth), np.zeros((batch, cells)), np.zeros((batch, cells))
    weights, bias = case.noise(4 * cells, depth + cells), case.noise(4 * cells)

    def output(b, c):
        rows = range(c, 4 * cells, cells)
        admit, new, forget, show = (t.dot([*x[b], *previous[b]], weights[row], bias[row]) for row in rows)
        state = t.add(t.mul(t.sigmoid(admit), t.tanh(new)), t.mul(t.sigmoid(forget), memory[b, c]))
        return t.mul(t.sigmoid(show), t.tanh(state))

    others = [(batch, cells), weights, bias, (batch, cells)]
    scratch = [(batch, cells), (batch, depth + cells), (batch, 4 * cells)]
    case.check("LSTM", x, others, each((batch, cells), output), scratch, kernel_type=1, **TANH)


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
