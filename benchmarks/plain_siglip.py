"""SigLIP's towers through `transformers`, in fp32: what `perception/direct/siglip.py` must equal."""

import torch
from torch.nn import functional
from transformers import AutoImageProcessor, AutoModel, PreTrainedTokenizerFast

from deixis.perception.direct.siglip import SHAPE_LAYER, TEXT_LENGTH
from deixis.perception.hub import network_file
from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.regions import Appearance, pool


def as_grid(tokens):
    return tokens[0].T.unflatten(1, (14, 14))


class PlainSiglip:
    def __init__(self, network, device):
        self.network, self.device = network, device
        self.model = load_model(AutoModel, network).to(device)
        self.processor = load_pretrained(AutoImageProcessor, network)

    @torch.inference_mode()
    def __call__(self, image):
        pixels = self.processor(images=image, return_tensors="pt").pixel_values.to(self.device)
        outputs = self.model.vision_model(pixels, output_hidden_states=True)
        halfway, last = outputs.hidden_states[SHAPE_LAYER], outputs.last_hidden_state
        shapes = torch.cat([functional.layer_norm(halfway, halfway.shape[-1:]), last], -1)
        return Appearance(functional.normalize(outputs.pooler_output)[0], as_grid(last), as_grid(shapes))

    @torch.inference_mode()
    def describe(self, appearance, boxes):
        """The pooling head, given a box's mean patch as its only one."""
        return functional.normalize(self.model.vision_model.head(pool(appearance.grid, boxes)[:, None]))

    @torch.inference_mode()
    def looks(self, texts):
        # SigLIP's own tokenizer class needs SentencePiece; its repository publishes the same one as this file.
        file = str(network_file(self.network, "tokenizer.json"))
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=file, pad_token="</s>")
        ids = tokenizer(texts, padding="max_length", max_length=TEXT_LENGTH, return_tensors="pt").input_ids
        return functional.normalize(self.model.text_model(ids.to(self.device)).pooler_output).cpu().numpy()
