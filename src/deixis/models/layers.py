"""Layers for rows whose number changes with every batch.

In bf16 a CPU compiles a kernel for each new shape, which takes milliseconds: longer than most products here.
So large products are padded to a few recurring shapes, and small ones run in fp32, which needs no compiling.
Anywhere else, these are the plain operations.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.ragged import Ragged, take

WIDE_STATE = 512  # from this width, a recurrent step is a large product


def compiles_shapes(values: Tensor) -> bool:
    return values.is_cpu and torch.is_autocast_enabled("cpu")


def row_by_row(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """`function(rows)`, for a function that treats each row on its own."""
    if not compiles_shapes(rows) or not (extra := -len(rows) % max(16, 1 << max(len(rows).bit_length() - 5, 0))):
        return function(rows)
    rows = rows.bfloat16()
    return function(torch.cat([rows, rows.new_zeros(extra, *rows.shape[1:])])).split([len(rows), extra])[0]


def small(function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    if not compiles_shapes(inputs[0]):
        return function(*inputs)
    with torch.autocast("cpu", enabled=False):
        return function(*(values.float() if values.is_floating_point() else values for values in inputs))


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, for a batch of small matrices."""
    return small(torch.matmul, left, right)


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        if not compiles_shapes(rows):
            return functional.linear(rows, self.weight, self.bias)
        return small(super().forward, rows) if min(self.weight.shape) < 8 else row_by_row(super().forward, rows)


class Readout(Linear):
    """A layer with a row for each answer. Like an embedding's, its rows are learnt one by one."""


def dense(inputs: int, outputs: int, bias: bool = True, gain: float = 1) -> Linear:
    """A layer whose output starts `gain` times as large as its input. torch's default would shrink it to 0.58."""
    layer = Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def normalise(rows: Tensor) -> Tensor:
    """Layer normalisation with no weights of its own: each row gets mean 0 and variance 1."""
    return functional.layer_norm(rows, rows.shape[-1:])


class Dropout(nn.Dropout):
    """On a CPU, torch draws each number on its own, which took a ninth of a step. This draws 16 bits for each."""

    def forward(self, values: Tensor) -> Tensor:
        if values.device.type != "cpu" or not self.training or not self.p:
            return super().forward(values)
        bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(values.numel() // 4 + 1)
        kept = bits.view(np.uint16)[: values.numel()] >= int(self.p * (1 << 16))
        return values * torch.from_numpy(kept.view(np.uint8)).view(values.shape).to(values.dtype).mul_(1 / (1 - self.p))


def recur(network: nn.GRU | nn.LSTM, rows: Tensor, layout: Ragged) -> Tensor:
    """A one-layer bidirectional network's output at each row."""
    lone_question = len(layout) == 1 and not network.training and not torch.is_grad_enabled()
    if rows.device.type != "cpu" or lone_question:
        return recur_by_torch(network, rows, layout)
    return _recur_on_cpu(network, rows, layout)


def _by_step(layout: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order that a recurrent network reads them (by step, longest first), and each step's size."""
    return np.lexsort((layout.owners, -layout.lengths[layout.owners], layout.places)), np.bincount(layout.places)


def recur_by_torch(network: nn.GRU | nn.LSTM, rows: Tensor, layout: Ragged) -> Tensor:
    """In fp32. Autocast would run cuDNN in fp16 even when asked for bf16, and small gradients would vanish."""
    order, sizes = _by_step(layout)
    steps = nn.utils.rnn.PackedSequence(take(rows, layout.tensor(order)).float(), torch.as_tensor(sizes))
    with torch.autocast(rows.device.type, enabled=False):
        states, _ = network(steps)
    return take(states.data, layout.tensor(np.argsort(order)))


def _recur_on_cpu(network: nn.GRU | nn.LSTM, rows: Tensor, layout: Ragged) -> Tensor:
    """A CPU has no fused kernel for this. Here both directions share each step, and all inputs one product."""
    order, sizes = _by_step(layout)

    def both(name: str) -> Tensor:
        return torch.stack([getattr(network, f"{name}_l0"), getattr(network, f"{name}_l0_reverse")])

    mirrored = (layout.starts + layout.lengths - 1)[layout.owners] - layout.places
    visits = np.stack([2 * order, 2 * mirrored[order] + 1])  # 2 R: the row and direction of each input
    inputs = row_by_row(
        lambda x: functional.linear(x, both("weight_ih").flatten(0, 1), both("bias_ih").flatten()), rows
    )
    inputs = take(inputs.reshape(2 * len(rows), -1), layout.tensor(visits)).float()
    weights, bias = both("weight_hh"), both("bias_hh")[:, None]
    multiply: Callable[[Tensor, Tensor], Tensor] = product
    if network.hidden_size >= WIDE_STATE and compiles_shapes(rows):
        weights, multiply = weights.bfloat16(), torch.matmul
    state = cell = inputs.new_zeros(2, sizes[0], network.hidden_size)
    states: list[Tensor] = []
    for given in inputs.split(sizes.tolist(), 1):
        state, cell = state[:, : given.shape[1]], cell[:, : given.shape[1]]
        # The first state is 0. A lone step still multiplies, as DDP needs every weight to take part.
        recalled = multiply(weights, state.mT).mT + bias if states or len(sizes) == 1 else bias
        state, cell = (_gru_step if isinstance(network, nn.GRU) else _lstm_step)(given, recalled, state, cell)
        states.append(state)
    return take(torch.cat(states, 1).flatten(0, 1), layout.tensor(np.argsort(visits.ravel()))).view(len(rows), -1)


def _gru_step(given: Tensor, recalled: Tensor, state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    (gates, new), (recalled_gates, recalled_new) = (part.split(2 * state.shape[-1], -1) for part in (given, recalled))
    reset, update = (gates + recalled_gates).sigmoid().chunk(2, -1)
    return torch.lerp(new.addcmul(reset, recalled_new).tanh(), state, update), cell


def _lstm_step(given: Tensor, recalled: Tensor, state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    enter, forget, new, show = (given + recalled).chunk(4, -1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell
