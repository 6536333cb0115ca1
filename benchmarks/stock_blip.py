"""BLIP as `transformers` runs it, except that each picture is encoded only once."""

import torch
from transformers import AutoProcessor, BlipForQuestionAnswering

from deixis.hardware import best_device
from deixis.perception.pretrained import load_model, load_pretrained


class StockBlip:
    def __init__(self, network, dtype):
        self.processor, self.dtype = load_pretrained(AutoProcessor, network), dtype
        self.model = load_model(BlipForQuestionAnswering, network, dtype).to(best_device())

    @torch.inference_mode()
    def perceive(self, *pictures):
        pixels = self.processor.image_processor([picture.image for picture in pictures], return_tensors="pt")
        return self.model.vision_model(pixels.pixel_values.to(best_device(), self.dtype)).last_hidden_state

    @torch.inference_mode()
    def answer(self, seen, questions):
        """Every question about every picture, in one batch."""
        asked = self.processor.tokenizer(questions * len(seen), padding=True, return_tensors="pt").to(best_device())
        patches = seen.repeat_interleave(len(questions), 0)
        read = self.model.text_encoder(asked.input_ids, asked.attention_mask, encoder_hidden_states=patches)[0]
        config = self.model.config.text_config
        written = self.model.text_decoder.generate(
            input_ids=torch.full((len(read), 1), config.bos_token_id, device=read.device),
            encoder_hidden_states=read,
            encoder_attention_mask=asked.attention_mask,
            eos_token_id=config.sep_token_id,
            pad_token_id=config.pad_token_id,
            max_new_tokens=10,
        )
        return self.processor.batch_decode(written, skip_special_tokens=True)
