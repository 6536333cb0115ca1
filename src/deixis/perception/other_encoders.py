"""Any text encoder but the default one, through `transformers`."""

import torch
from tokenizers import Encoding
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from deixis.perception.packing import pack_linear_layers
from deixis.perception.pretrained import load_model, load_pretrained
from deixis.perception.settings import Network
from deixis.types import DeixisError


class OtherEncoder:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.model = load_model(AutoModel, network, unused=("pooler",)).to(device)
        config = self.model.config
        if self.model.main_input_name != "input_ids" or config.is_encoder_decoder or hasattr(config, "text_config"):
            raise DeixisError(f"{network.name} is a {config.model_type} model, not a text encoder such as BERT")
        self.tokenizer = load_pretrained(AutoTokenizer, network, add_prefix_space=True)
        self.unknown, self.padding = self.tokenizer.unk_token_id, self.tokenizer.pad_token_id or 0
        self.width: int = config.hidden_size
        self.longest: int = getattr(config, "max_position_embeddings", 512)
        if config.model_type in ("bert", "roberta"):  # others may read their layers' weights directly
            pack_linear_layers(self.model, device)

    def tokenise(self, texts: list[list[str]]) -> list[Encoding]:
        return self.tokenizer(texts, is_split_into_words=True).encodings

    def __call__(self, ids: Tensor, is_token: Tensor) -> Tensor:
        return self.model(ids, attention_mask=is_token).last_hidden_state
