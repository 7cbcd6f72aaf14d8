"""Compares each communication module with its paper's equations, computed for one receiver."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from codream.common.registry import list_names

METHODS = list_names("communication")
ALL_AGENTS = (0, 1, 2, 3)
AGENT_SUBSETS = st.sets(st.sampled_from(ALL_AGENTS), min_size=2).map(sorted).map(tuple)


def get_agent_row(parameter, agent):
    return parameter[agent if len(parameter) > 1 else 0]


def apply_linear(layer, agent, inputs):
    return inputs @ get_agent_row(layer.weight, agent) + get_agent_row(layer.bias, agent)


def sum_with_softmax(energies, messages):
    weights = torch.stack(energies).softmax(0)
    return sum(weight * message for weight, message in zip(weights, messages, strict=True))


def integrate_commnet(module, receiver, hidden, messages):
    return torch.stack(list(messages.values())).mean(0)


def integrate_vain(module, receiver, hidden, messages):
    key = apply_linear(module.key_layer, receiver, hidden)
    energies = [
        -((key - message[:, 5:]) ** 2).sum(1, keepdim=True) for message in messages.values()
    ]
    return sum_with_softmax(energies, [message[:, :5] for message in messages.values()])


def integrate_attention(module, receiver, hidden, messages):
    query = apply_linear(module.w, receiver, hidden)
    energies = [
        torch.tanh(query + apply_linear(module.u, receiver, message))
        @ get_agent_row(module.v.weight, receiver)
        for message in messages.values()
    ]
    return sum_with_softmax(energies, messages.values())


def integrate_recurrent(module, receiver, hidden, messages):
    lstm = torch.nn.LSTM(8, 4, bias=False, bidirectional=True)
    weights = get_agent_row(module.lstm_weight, receiver)
    for suffix, weight in zip(("", "_reverse"), weights, strict=True):
        getattr(lstm, f"weight_ih_l0{suffix}").data = weight[:8].T.contiguous()
        getattr(lstm, f"weight_hh_l0{suffix}").data = weight[8:].T.contiguous()
    inputs = []
    for sender, message in messages.items():
        angle = math.radians(137.507764) * sender
        encoding = torch.tensor([math.cos(angle), math.sin(angle), 1]).expand(len(message), 3)
        inputs.append(torch.cat([message, encoding], 1))
    _, (final_hidden, _) = lstm(torch.stack(inputs))
    return torch.cat(list(final_hidden), 1)


def integrate_armi(*arguments):
    return torch.cat([integrate_recurrent(*arguments), integrate_attention(*arguments)], 1)


def integrate_max_pooling(module, receiver, hidden, messages):
    return torch.stack(list(messages.values())).amax(0).relu()


REFERENCE_FUNCTIONS = {
    "commnet": integrate_commnet,
    "vain": integrate_vain,
    "attention": integrate_attention,
    "recurrent": integrate_recurrent,
    "armi": integrate_armi,
    "Loudest": integrate_max_pooling,
}


@pytest.mark.parametrize("method", REFERENCE_FUNCTIONS)
@given(agents=AGENT_SUBSETS, shared=st.booleans(), dropped_index=st.sampled_from([None, 0, -1]))
def test_integrate_matches_reference(
    make_network, observations, method, agents, shared, dropped_index
):
    network = make_network(method, shared)
    module, output = network.communication, network(observations[list(agents)], agents, {})
    batch = output.messages
    if dropped_index is not None:
        batch = replace(batch, mask=torch.ones(len(agents), len(agents) - 1, 3, dtype=torch.bool))
        batch.mask[:, dropped_index] = False
    actual = torch.cat(module.integrate(output.hidden, batch), -1)
    for row, receiver in enumerate(agents):
        hidden = output.hidden[row]
        assert_close(batch.sent[row, :, :5], apply_linear(module.message_layer, receiver, hidden))
        messages = dict(zip(agents, batch.sent, strict=True))
        del messages[receiver]
        if dropped_index is not None:
            del messages[list(messages)[dropped_index]]
        if messages:
            expected = REFERENCE_FUNCTIONS[method](module, receiver, hidden, messages)
            assert_close(actual[row], expected, atol=1e-4, rtol=1e-4)
        else:
            assert not actual[row].any()


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_single_agent_forward_and_backward(make_network, observations, method, shared):
    network = make_network(method, shared)
    output = network(observations[2:3], (2,), {})
    output.logits.sum().backward()
    assert output.logits.shape == (1, 3, 4)
    gradients = [parameter.grad for parameter in network.parameters()]
    assert all(gradient is None or gradient.isfinite().all() for gradient in gradients)
    assert get_agent_row(network.encoder.weight.grad, 2).any()
    assert not network.compute_attention(output).any()


@pytest.mark.parametrize("method", METHODS)
def test_gradient_reaches_senders_only_through_messages(make_network, observations, method):
    network = make_network(method, shared=False)
    output = network(observations, ALL_AGENTS, {})
    if method == "dial":
        output = network(observations, ALL_AGENTS, output.pending_messages)
    output.logits[0].sum().backward()
    has_gradient = network.encoder.weight.grad.flatten(1).any(1).tolist()
    assert has_gradient == [True, *[method != "il"] * 3]


def test_dial_messages_are_delayed_noisy_in_training_and_binary_in_eval(make_network, observations):
    network = make_network("dial").requires_grad_(False)
    repeated = np.repeat(observations[:, :1], 4000, axis=1)
    first_output = network(repeated, ALL_AGENTS, {})
    logits = network.communication.message_layer(first_output.hidden, ALL_AGENTS)
    assert not first_output.messages.received.any()
    pending_message = first_output.pending_messages[0]
    noise = pending_message.double().logit() - logits[0]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.05)

    second_output = network(repeated[:2], (0, 3), {0: pending_message})
    assert torch.equal(second_output.messages.received[1, 0], pending_message)
    assert not second_output.messages.received[0, 0].any()

    eval_output = network.eval()(repeated, ALL_AGENTS, {})
    assert torch.equal(eval_output.pending_messages[1], (logits[1] > 0).float())


def test_attention_matrix_is_indexed_by_receiver_and_sender(make_network, observations):
    network = make_network()
    output = network(observations, ALL_AGENTS, {})
    matrix = network.compute_attention(output)
    assert not matrix.diagonal(dim1=1, dim2=2).any()
    weighted_sum = network.communication.integrate(output.hidden, output.messages)[-1]
    assert_close(matrix @ output.messages.sent.transpose(0, 1), weighted_sum.transpose(0, 1))


def test_sampled_actions_follow_policy_probabilities(make_network, observations):
    output = make_network()(observations, ALL_AGENTS, {})
    probabilities = torch.tensor([0.1, 0.0, 0.6, 0.3])
    output = replace(output, logits=(probabilities.log() + 7).expand(4, 10_000, 4))
    frequencies = np.bincount(output.sample_actions(np.random.default_rng(0)).ravel()) / 40_000
    assert frequencies == pytest.approx(probabilities.numpy(), abs=0.01)
