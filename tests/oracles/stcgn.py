"""STCGN, Eq. 2-14, one word and one region at a time. The weights are the real model's, in the paper's own matrices."""

import torch


def normalised(vector):
    return (vector - vector.mean()) / (vector.var(correction=0) + 1e-5).sqrt()


def word_convolution(model, x, heads):
    """Eq. 3."""
    layer = model.tree.convolution
    kernel = torch.cat([layer.g_before.weight, layer.g_middle.weight, layer.g_after.weight], 1)
    rows = []
    for i in range(len(x)):
        children = [j for j, head in enumerate(heads) if head == i]
        nearest = sorted(children, key=lambda j: (abs(j - i), j))[: model.config.subtree - 1]
        padded = [torch.zeros_like(x[0]), x[i], *(x[j] for j in sorted(nearest)), torch.zeros_like(x[0])]
        windows = [kernel @ torch.cat(padded[p : p + 3]) + layer.g_middle.bias for p in range(len(padded) - 2)]
        rows.append(normalised(torch.stack(windows).relu().max(0).values))
    return rows


def phrase_attention(model, g, heads, relations):
    """Eq. 4-5."""
    layer = model.tree.attention
    u = layer.u.weight.chunk(layer.heads)
    v, w = ({way: matrix.weight.chunk(layer.heads) for way, matrix in ways.items()} for ways in (layer.v, layer.w))
    rows = []
    for i in range(len(g)):
        links = [(i, "self", -1)] + [(j, "child", relations[j]) for j, head in enumerate(heads) if head == i]
        links += [(heads[i], "head", relations[i])] if heads[i] >= 0 else []
        parts = []
        for m in range(layer.heads):
            query = u[m] @ g[i] / len(u[m]) ** 0.5
            scores = [query @ (v[way][m] @ g[j]) + layer.score_bias.weight[dep, m] for j, way, dep in links]
            values = [w[way][m] @ g[j] + layer.value_bias.weight[dep].chunk(layer.heads)[m] for j, way, dep in links]
            parts.append((torch.stack(scores).softmax(0) @ torch.stack(values)).relu())
        rows.append(normalised(torch.cat(parts)))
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
    w6, w7, w9 = torch.cat([layer.w679_region.weight, layer.w679_context.weight], 1).chunk(3)
    b6, b7, b9 = layer.w679_region.bias.chunk(3)
    w12 = torch.cat([layer.w12_region.weight, layer.w12_context.weight], 1)
    context, alphas, edges = [normalised(layer.first_context[0])] * len(v), [], []
    for t in range(model.config.rounds):
        probe = instruction.w2(instruction.w3(q).relu()).chunk(model.config.rounds)[t]
        alphas.append(torch.stack([instruction.w1 @ (h_i * probe) for h_i in h]).softmax(0))
        c = sum(alpha * h_i for alpha, h_i in zip(alphas[-1], h, strict=True))  # Eq. 7
        w8_c, w10_c = layer.exchange.w8(c), layer.exchange.w10(c)
        joined = [torch.cat([v_i, x, layer.w4(v_i) * layer.w5(x)]) for v_i, x in zip(v, context, strict=True)]  # Eq. 8
        updated, weights = [], []
        for i in range(len(v)):
            scores = [(w6 @ joined[i] + b6) @ ((w7 @ sender + b7) * w8_c) for sender in joined]
            weights.append((torch.stack(scores) / len(w6) ** 0.5).softmax(0))  # Eq. 9
            received = sum(weights[i][j] * ((w9 @ joined[j] + b9) * w10_c) for j in range(len(v)))  # Eq. 10
            updated.append(normalised(layer.w11(torch.cat([context[i], received]))))  # Eq. 11
        context = updated
        edges.append(torch.stack(weights))
    return [w12 @ torch.cat(pair) + layer.w12_region.bias for pair in zip(v, context, strict=True)], alphas, edges


def projected(encoder, vector, width):
    return normalised(encoder.project.weight @ vector + encoder.project.bias if width else vector)


def forward(model, features, boxes, words, tags, heads, relations):
    """Logits, attention, word weights and edge weights for one question."""
    config = model.config
    x = [projected(model.words, normalised(word), config.word_width) for word in words]
    if config.tcn:
        x = [torch.cat([word, model.tree.tags.weight[tag]]) for word, tag in zip(x, tags, strict=True)]  # Eq. 2
        x = phrase_attention(model, word_convolution(model, x, heads), heads, relations)
    onward, backward = gru(model.sequence.gru, x, ""), gru(model.sequence.gru, x[::-1], "_reverse")[::-1]
    h = [normalised(torch.cat(pair)) for pair in zip(onward, backward, strict=True)]
    q = normalised(torch.cat([onward[-1], backward[0]]))

    v = [torch.cat([normalised(row), 8 * (box - 0.5)]) for row, box in zip(features, boxes, strict=True)]
    v = [projected(model.regions, v_i, config.region_width) for v_i in v]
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
