"""STCGN, Eq. 2-14. The weights are the real model's, put back into the paper's own matrices."""

import torch
from torch.nn import functional

SELF, HEAD, CHILD = 0, 1, 2


def word_convolution(model, x, heads):
    """Eq. 3."""
    layer = model.question.convolution
    kernel = layer.taps.weight.chunk(3)
    rows = []
    for i in range(len(x)):
        children = [j for j, head in enumerate(heads) if head == i]
        subtree = [i, *sorted(sorted(children, key=lambda j: (abs(j - i), j))[:3])]
        padded = [torch.zeros_like(x[0]), *(x[j] for j in subtree), torch.zeros_like(x[0])]
        windows = [sum(kernel[t] @ padded[p + t] for t in range(3)) + layer.bias for p in range(len(subtree))]
        rows.append(torch.stack(windows).relu().max(0).values)
    return rows


def phrase_attention(model, g, heads, relations):
    """Eq. 4-5."""
    layer = model.question.attention
    u, *rest = (matrix.chunk(layer.heads) for matrix in layer.project.weight.chunk(7))
    v, w = rest[0::2], rest[1::2]
    rows = []
    for i in range(len(g)):
        edges = [(i, SELF, -1)] + [(j, CHILD, relations[j]) for j, head in enumerate(heads) if head == i]
        edges += [(heads[i], HEAD, relations[i])] if heads[i] >= 0 else []
        parts = []
        for m in range(layer.heads):
            scores = [(u[m] @ g[i]) @ (v[way][m] @ g[j]) + layer.score_bias.weight[dep, m] for j, way, dep in edges]
            values = [w[way][m] @ g[j] + layer.value_bias.weight[dep].chunk(layer.heads)[m] for j, way, dep in edges]
            parts.append((torch.stack(scores).softmax(0) @ torch.stack(values)).relu())
        rows.append(torch.cat(parts))
    return rows


def gru(network, inputs, suffix):
    """Eq. 6, one direction."""
    w_in, w_hidden, b_in, b_hidden = (
        getattr(network, f"{name}_l0{suffix}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    states = [inputs[0].new_zeros(network.hidden_size)]
    for x in inputs:
        (r_x, z_x, n_x), (r_h, z_h, n_h) = (w_in @ x + b_in).chunk(3), (w_hidden @ states[-1] + b_hidden).chunk(3)
        reset, update = (r_x + r_h).sigmoid(), (z_x + z_h).sigmoid()
        states.append((1 - update) * (n_x + reset * n_h).tanh() + update * states[-1])
    return states[1:]


def message_passing(model, v, h, q):
    """Eq. 7-11. Returns v_out, and each round's word and edge weights."""
    instruction, layer = model.instruction, model.messages
    own, bias = layer.from_region.weight.chunk(5), layer.from_region.bias.chunk(5)
    w6, w7, w9 = (torch.cat(pair, 1) for pair in zip(own, layer.from_context.weight.chunk(3), strict=False))
    w4, w12 = own[3], torch.cat([own[4], layer.w12.weight], 1)
    context, alphas, edges = [layer.start] * len(v), [], []
    for t in range(model.config.rounds):
        probe = instruction.w2(instruction.w3(q).relu()).chunk(model.config.rounds)[t]
        alphas.append(torch.stack([instruction.w1 @ (h_i * probe) for h_i in h]).softmax(0))
        c = sum(alpha * h_i for alpha, h_i in zip(alphas[-1], h, strict=True))
        w8_c, w10_c = layer.from_instruction(c).chunk(2)
        joined = [torch.cat([v_i, x, (w4 @ v_i + bias[3]) * layer.w5(x)]) for v_i, x in zip(v, context, strict=True)]
        updated, weights = [], []
        for i in range(len(v)):
            scores = [(w6 @ joined[i] + bias[0]) @ ((w7 @ sender + bias[1]) * w8_c) for sender in joined]
            weights.append((torch.stack(scores) / layer.width**0.5).softmax(0))
            received = sum(weights[i][j] * ((w9 @ joined[j] + bias[2]) * w10_c) for j in range(len(v)))
            updated.append(layer.w11(torch.cat([context[i], received])))
        context = updated
        edges.append(torch.stack(weights))
    return [w12 @ torch.cat(pair) + bias[4] for pair in zip(v, context, strict=True)], alphas, edges


def forward(model, features, boxes, words, tags, heads, relations):
    """Logits, attention, word weights and edge weights for one question."""
    config, encoder = model.config, model.question
    x = [word / word.norm() * len(word) ** 0.5 / 2 for word in words]
    if config.tcn:
        x = [torch.cat([word, encoder.tags.weight[tag]]) for word, tag in zip(x, tags, strict=True)]  # Eq. 2
        x = phrase_attention(model, word_convolution(model, x, heads), heads, relations)
    onward, backward = gru(encoder.gru, x, ""), gru(encoder.gru, x[::-1], "_reverse")[::-1]
    h, q = [torch.cat(pair) for pair in zip(onward, backward, strict=True)], torch.cat([onward[-1], backward[0]])

    v = [functional.normalize(torch.cat(pair), dim=0) for pair in zip(features, boxes, strict=True)]
    out, alphas, edges = (
        message_passing(model, v, h, q) if config.mpn else (list(map(model.without_messages, v)), [], [])
    )
    top = model.attention
    scores = [top.w13((top.w14(v_i) + top.w15(q)).tanh())[0] if config.sha else q.new_zeros(()) for v_i in out]
    beta = torch.stack(scores).softmax(0)  # Eq. 12
    attended = sum(weight * v_i for weight, v_i in zip(beta, out, strict=True))
    return model.w16(model.w17(torch.cat([attended, q])).relu()), beta, alphas, edges  # Eq. 13


def loss(logits, targets):
    """Eq. 14, summed over answers."""
    return -sum(y * p.log() + (1 - y) * (1 - p).log() for p, y in zip(logits.sigmoid(), targets, strict=True))
