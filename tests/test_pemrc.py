import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.training.pemrc import Pemrc, blend

PUBLISHED = TrainingConfig(pemrc_quick_start=False)
# Of 10 questions, how many are right, and how many of those are sure.
batches = st.lists(st.integers(0, 10).flatmap(lambda right: st.tuples(st.just(right), st.integers(0, right))))


def test_as_published_it_is_equation_10_from_the_first_step():
    pemrc, estimate, config = Pemrc(), torch.tensor([100.0]), TrainingConfig(pemrc_quick_start=False, gamma=0.9)
    for right, sure, weight, expected in [
        (0, 0, 1, 100),  # beta 0: the random start stays
        (5, 5, 0, 95),  # beta 0.5
        (8, 7, 5, 86),  # over c_batch, and better than the batch before: beta 1
        (8, 7, 186, 93),  # no better: beta 0.7
    ]:
        blend([estimate], [torch.tensor([float(weight)])], pemrc.share(10, right, sure, config))
        assert estimate.item() == pytest.approx(expected)


@given(batches)
def test_a_quick_start_only_ever_raises_the_share_and_never_above_one(counts):
    quick, published = Pemrc(), Pemrc()
    for right, sure in counts:
        assert 0 <= published.share(10, right, sure, PUBLISHED) <= quick.share(10, right, sure, TrainingConfig()) <= 1


@given(batches)
def test_late_in_a_long_run_a_quick_start_is_equation_10(counts):
    quick, published = Pemrc(beta_sum=45_000), Pemrc()
    for right, sure in counts:
        assert quick.share(10, right, sure, TrainingConfig()) == published.share(10, right, sure, PUBLISHED)


def weights_of(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def test_the_loop_applies_equation_10_to_the_weights_that_it_started_from():
    network, task = tiny.pptmco(), tiny.choice_task(16)
    start = weights_of(network)
    config = TrainingConfig(pemrc=True, pemrc_quick_start=False, gamma=0.5, c_sample=0, rate=1.0, precision="fp32")
    trainer = Trainer(network, task, config)
    trainer.step(trainer.pieces(np.arange(16)), 16)
    beta = trainer.position.pemrc.beta_sum
    assert beta > 0
    expected = beta * 0.5 * weights_of(network) + (1 - beta * 0.5) * start
    assert_close(weights_of(trainer.estimate), expected)
