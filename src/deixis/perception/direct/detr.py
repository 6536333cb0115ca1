"""DETR on a ResNet-50 (Carion et al., 2020). Maps are 1 H W D, so that a 1x1 convolution is a linear layer."""

import functools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from deixis.hardware import fast_dtype
from deixis.perception.direct.weights import Weights, attend
from deixis.perception.packing import ACTIVATIONS, Activation, frozen_linear
from deixis.perception.settings import Network

RESNET = "model.backbone.conv_encoder.model"
BLOCKS_A_STAGE = (3, 4, 6, 3)
LAYERS, HEADS, WIDTH, EPSILON = 6, 8, 256, 1e-5


class Convolution:
    """With the batch norm that follows it merged in: the same result in one pass over memory."""

    def __init__(self, weights: Weights, name: str, norm: str, stride: int = 1, activation: Activation = "relu"):
        kernel = weights.exact(f"{name}.weight")
        mean, variance, scale, shift = (
            weights.exact(f"{norm}.{part}") for part in ("running_mean", "running_var", "weight", "bias")
        )
        merged = fuse_conv_bn_weights(kernel, None, mean, variance, EPSILON, scale, shift)
        kernel, self.bias = (part.detach().to(weights.device, weights.dtype) for part in merged)
        self.stride, self.padding, self.activate = stride, kernel.shape[-1] // 2, ACTIVATIONS[activation]
        if self.padding:
            self.kernel = kernel.contiguous(memory_format=torch.channels_last)
        else:
            self.linear = frozen_linear(kernel.flatten(1), self.bias, activation)

    def __call__(self, maps: Tensor) -> Tensor:
        if not self.padding:
            return self.linear(maps[:, :: self.stride, :: self.stride])
        result = functional.conv2d(maps.permute(0, 3, 1, 2), self.kernel, self.bias, self.stride, self.padding)
        return self.activate(result).permute(0, 2, 3, 1)


class Bottleneck:
    def __init__(self, weights: Weights, stage: int, block: int) -> None:
        name, stride = f"{RESNET}.layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
        self.narrow = Convolution(weights, f"{name}.conv1", f"{name}.bn1")
        self.mix = Convolution(weights, f"{name}.conv2", f"{name}.bn2", stride)
        self.widen = Convolution(weights, f"{name}.conv3", f"{name}.bn3", activation="none")
        self.shortcut: Convolution | nn.Identity = nn.Identity()
        if block == 0:
            self.shortcut = Convolution(weights, f"{name}.downsample.0", f"{name}.downsample.1", stride, "none")

    def __call__(self, maps: Tensor) -> Tensor:
        return self.widen(self.mix(self.narrow(maps))).add_(self.shortcut(maps)).relu_()


class Attention:
    def __init__(self, weights: Weights, name: str) -> None:
        self.query, self.key, self.value, self.out = (
            weights.linear(f"{name}.{part}_proj") for part in ("q", "k", "v", "out")
        )
        self.norm = weights.norm(f"{name}_layer_norm", EPSILON)

    def __call__(self, tokens: Tensor, places: Tensor, others: Tensor, their_places: Tensor) -> Tensor:
        gathered = attend(self.query(tokens + places), self.key(others + their_places), self.value(others), HEADS)
        return self.norm(tokens + self.out(gathered))


class Layer:
    def __init__(self, weights: Weights, name: str, decodes: bool) -> None:
        self.own = Attention(weights, f"{name}.self_attn")
        self.across = Attention(weights, f"{name}.encoder_attn") if decodes else None
        self.widen, self.narrow = weights.linear(f"{name}.fc1", activation="relu"), weights.linear(f"{name}.fc2")
        self.norm = weights.norm(f"{name}.final_layer_norm", EPSILON)

    def __call__(self, tokens: Tensor, places: Tensor, *picture: Tensor) -> Tensor:
        tokens = self.own(tokens, places, tokens, places)
        if self.across:
            tokens = self.across(tokens, places, *picture)
        return self.norm(tokens + self.narrow(self.widen(tokens)))


class Detr:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.dtype = fast_dtype(device)
        weights = Weights(network, device, self.dtype)
        self.labels = {int(number): label for number, label in weights.config["id2label"].items()}
        self.stem = Convolution(weights, f"{RESNET}.conv1", f"{RESNET}.bn1", stride=2)
        self.blocks = [
            Bottleneck(weights, stage, block) for stage, count in enumerate(BLOCKS_A_STAGE, 1) for block in range(count)
        ]
        projection = weights["model.input_projection.weight"].flatten(1)
        self.project = frozen_linear(projection, weights["model.input_projection.bias"])
        self.encoder = [Layer(weights, f"model.encoder.layers.{number}", decodes=False) for number in range(LAYERS)]
        self.decoder = [Layer(weights, f"model.decoder.layers.{number}", decodes=True) for number in range(LAYERS)]
        self.query_places = weights["model.query_position_embeddings.weight"][None]
        self.last_norm = weights.norm("model.decoder.layernorm", EPSILON)

        exact = Weights(network, device, torch.float32)  # bf16 would move a box by pixels
        self.classify = exact.linear("class_labels_classifier")
        self.locate = nn.Sequential(
            *(exact.linear(f"bbox_predictor.layers.{number}", activation="relu") for number in (0, 1)),
            exact.linear("bbox_predictor.layers.2"),
        )

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """For each query: the logits of its class, and its box's centre and extent."""
        maps = self.stem(pixels.to(self.dtype).permute(0, 2, 3, 1))
        maps = functional.max_pool2d(maps.permute(0, 3, 1, 2), 3, stride=2, padding=1).permute(0, 2, 3, 1)
        for block in self.blocks:
            maps = block(maps)
        places = _sine_places(*maps.shape[1:3]).to(maps.device, self.dtype)
        tokens = self.project(maps.flatten(1, 2))
        for layer in self.encoder:
            tokens = layer(tokens, places)
        queries = torch.zeros_like(self.query_places)
        for layer in self.decoder:
            queries = layer(queries, self.query_places, tokens, places)
        queries = self.last_norm(queries)[0].float()
        return self.classify(queries), self.locate(queries).sigmoid()


@functools.lru_cache(64)
def _sine_places(rows: int, columns: int) -> Tensor:
    """1 (H W) D: half of the width tells the row, and half the column."""
    periods = 10_000 ** (torch.arange(0, WIDTH // 2, 2) / (WIDTH // 2))

    def along(cells: int) -> Tensor:
        angles = 2 * math.pi * torch.arange(1, cells + 1)[:, None] / cells / periods
        return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)

    down, across = torch.broadcast_tensors(along(rows)[:, None], along(columns)[None])
    return torch.cat([down, across], -1).flatten(0, 1)[None]
