import copy

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.training.muon import hidden_matrices, orthogonalised


@given(rows=st.integers(2, 12), columns=st.integers(2, 12), scale=st.sampled_from([1e-6, 1, 1e3]))
@settings(max_examples=15)
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(rows, columns, scale):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(rows, columns), full_matrices=False)
    sizes = scale * torch.logspace(0, -1.5, min(rows, columns))
    evened = left.T @ orthogonalised(left * sizes @ right).float() @ right.T
    assert evened.diag().numpy() == pytest.approx(0.93, abs=0.3)
    assert (evened - evened.diag().diag()).abs().max() < 0.2


def test_a_zero_gradient_stays_zero():
    assert not orthogonalised(torch.zeros(3, 4)).any()


def test_tables_are_left_to_adamw():
    network = tiny.stcgn()
    hidden = set(hidden_matrices(network))
    assert {network.w17.weight, network.sequence.gru.weight_hh_l0} <= hidden
    assert not {network.w16.weight, network.tree.tags.weight, network.w17.bias} & hidden


def test_a_restored_optimiser_takes_the_same_next_step():
    task, batch, config = tiny.open_task(8), np.arange(8), TrainingConfig(optimizer="muon", precision="fp32")
    first = Trainer(tiny.stcgn(), task, config)
    first.step(first.pieces(batch), 8)
    second = Trainer(copy.deepcopy(first.network), task, config)
    second.optimizer.load_state_dict(copy.deepcopy(first.optimizer.state_dict()))
    second.position = copy.deepcopy(first.position)
    before = first.network.w17.weight.clone()
    for trainer in (first, second):
        trainer.step(trainer.pieces(batch), 8)
    assert not torch.equal(first.network.w17.weight, before)
    torch.testing.assert_close(second.network.state_dict(), first.network.state_dict(), rtol=0, atol=0)
