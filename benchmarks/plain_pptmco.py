"""PPTMCO as its paper writes it: batched, padded, and sharing nothing between questions or choices.

It starts from a tuned model's weights and gives its outputs, which a test checks.
"""

from types import SimpleNamespace

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from deixis.models.inputs import Regions
from deixis.models.pptmco.attention import adjust_by_depth
from deixis.models.pptmco.words import TAG_GAIN
from deixis.models.ragged import Ragged


class PlainPptmco(nn.Module):
    """With `share_objects`, it is kinder than plain: a question's choices share the depth CNN and Eq. 2."""

    def __init__(self, tuned, share_objects=False):
        super().__init__()
        self.model, self.share_objects = tuned, share_objects

    def forward(self, batch):
        model, asked = self.model, batch.options.owners
        objects, z = self._objects(batch.regions, batch.images if self.share_objects else batch.images[asked])
        objects, z = (objects[asked], z[asked]) if self.share_objects else (objects, z)
        is_object = batch.regions.layout.mask[batch.images[asked]]
        query, in_query = self._words(batch.queries, asked, objects)
        choice, in_choice = self._words(batch.choices, np.arange(len(asked)), objects)
        length = choice.shape[1]
        depths = functional.pad(z, (0, length)), functional.pad(is_object, (0, length))
        seen = self._stack(model.image_branch, [objects, choice], [is_object, in_choice], depths)
        read = self._stack(model.query_branch, [query, choice], [in_query, in_choice])
        reasoned = self._stack(
            model.reasoning, [torch.cat([choice, seen[:, -length:], read[:, -length:]], -1)], [in_choice]
        )
        weights = model.pooling(reasoned).masked_fill(~in_choice[..., None], -torch.inf).softmax(1)
        scores = model.head((weights * reasoned).sum(1))[:, 0]
        return SimpleNamespace(logits=batch.options.pad(scores).masked_fill(~batch.options.mask, -torch.inf))

    def _objects(self, regions, images):
        layout = regions.layout
        columns = [regions.features, regions.boxes, regions.z, regions.scores, regions.colours, regions.labels]
        padded = Ragged(np.full(len(images), layout.lengths.max()), layout.device)
        copies = Regions(
            padded, *(layout.pad(column)[images].flatten(0, 1) for column in columns), regions.depth[images]
        )
        return self.model.enhancer(copies).unflatten(0, (len(images), -1)), copies.z.view(len(images), -1)

    def _words(self, text, which, objects):
        layout, encoder = text.layout, self.model.words
        regions = layout.pad(layout.tensor(text.tagged))[which][..., None]
        tagged = objects.take_along_dim(regions, 1)
        joined = encoder.dropout(torch.cat([encoder.input_norm(layout.pad(text.encoded)[which]), tagged], -1))
        steps = pack_padded_sequence(joined, layout.lengths[which], batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(encoder.lstm(steps)[0], batch_first=True)
        return encoder.norm(encoder.state_norm(states) + TAG_GAIN * (regions > 0) * tagged), layout.mask[which]

    def _stack(self, stack, parts, masks, depths=None):
        x, is_real = torch.cat(parts, 1), torch.cat(masks, 1)
        for layer in stack.layers:
            queries, keys, values = layer.project(x).permute(2, 0, 3, 1, 4)
            scores = queries @ keys.mT / queries.shape[-1] ** 0.5
            if depths is not None:
                scores = scores + adjust_by_depth(scores, *depths, is_real, stack.alpha).adjustment
            mixed = scores.masked_fill(~is_real[:, None, None], -torch.inf).softmax(-1) @ values
            x = layer.update(x, mixed.transpose(1, 2).flatten(2))
        return stack.norm(x)
