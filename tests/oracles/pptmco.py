"""PPTMCO, Eq. 1-9, with the real model's weights."""

import torch
from torch.nn import functional


def enhanced_objects(model, features, boxes, depth):
    """Eq. 1-2. Returns each object's vector and its z."""
    layer, config = model.enhancer, model.config
    objects, depths = [], []
    for feature, (left, top, right, bottom) in zip(features, boxes, strict=True):
        x, y, w, h = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        z = depth[int(y * len(depth)), int(x * len(depth))]
        parts = [layer.appearance(feature)]
        if config.positions != "none":
            box = torch.stack([x, y, z, w, h, w * h] if config.positions == "3d" else [x, y, w, h, w * h])  # Eq. 1
            parts.append((box - 0.5) * 12**0.5 * (config.width / 6) ** 0.5)
        if config.positions == "3d":
            frame = torch.tensor([[[w, 0, 2 * x - 1], [0, h, 2 * y - 1]]], dtype=depth.dtype)
            grid = functional.affine_grid(frame, [1, 1, config.depth_crop, config.depth_crop], align_corners=False)
            crop = functional.grid_sample(depth[None, None], grid, padding_mode="border", align_corners=False)
            crop = (crop - 0.5) * 12**0.5
            for convolution in layer.depth.convolutions[::3]:
                crop = functional.max_pool2d(convolution(crop).relu(), 2)
            parts.append(layer.depth.out(crop.flatten()))
        objects.append(layer.fuse(torch.cat(parts)))
        depths.append(z)
    return objects, depths


def words(model, encoded, tagged, objects):
    def normalised(row):
        return functional.layer_norm(row, row.shape)

    joined = [torch.cat([normalised(word), objects[region]]) for word, region in zip(encoded, tagged, strict=True)]
    states = model.words.lstm(torch.stack(joined))[0]
    return [
        model.words.norm(normalised(state) + (2 * objects[region] if region else 0))
        for state, region in zip(states, tagged, strict=True)
    ]


def transformer(stack, x, z=()):
    """The first len(z) of x are objects. Returns the outputs, and the last layer's b and depths for each head."""
    for layer in stack.layers:
        projected = [
            [part.chunk(layer.heads) for part in layer.query_key_value(layer.attention_norm(row)).chunk(3)] for row in x
        ]
        outputs, adjustments, depths = [], [], []
        for i in range(len(x)):
            heads = []
            for m in range(layer.heads):
                query = projected[i][0][m]
                a = [query @ other[1][m] / len(query) ** 0.5 for other in projected]  # Eq. 3
                b = [torch.zeros_like(a_j) for a_j in a]
                if z:
                    own = z[i] if i < len(z) else torch.stack(a[: len(z)]).softmax(0) @ torch.stack(z)  # Eq. 7
                    for j, z_j in enumerate(z):
                        b[j] = a[j].abs() * (torch.exp(-(own - z_j).abs()) - stack.alpha)  # Eq. 4, 8 and 5
                    depths.append(own)
                    adjustments.append(torch.stack(b))
                weights = (torch.stack(a) + torch.stack(b)).softmax(0)  # Eq. 6
                heads.append(sum(weight * other[2][m] for weight, other in zip(weights, projected, strict=True)))
            row = x[i] + layer.out(torch.cat(heads))
            outputs.append(row + layer.feed(layer.feed_norm(row)))
        x = outputs
    return [stack.norm(row) for row in x], adjustments, depths


def score(model, features, boxes, depth, query, choice):
    """One choice's logit, with b and the depths. `query` and `choice` are each (encoded words, tagged regions)."""
    objects, z = enhanced_objects(model, features, boxes, depth)
    t_q, t_a = words(model, *query, objects), words(model, *choice, objects)
    seen, adjustments, depths = transformer(
        model.image_branch, objects + t_a, z if model.config.depth_attention else ()
    )
    t_ai, t_aq = seen[len(objects) :], transformer(model.query_branch, t_q + t_a)[0][len(t_q) :]
    t_reason = [torch.cat(parts) for parts in zip(t_a, t_ai, t_aq, strict=True)]  # Eq. 9
    reasoned, _, _ = transformer(model.reasoning, t_reason)
    weights = torch.stack([model.pooling(row)[0] for row in reasoned]).softmax(0)
    return model.head(weights @ torch.stack(reasoned))[0], adjustments, depths
