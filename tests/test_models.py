import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from deixis.models.layers import Dropout
from deixis.models.ragged import Ragged

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("kind", tiny.KINDS)
@given(seed=seeds, questions=st.sampled_from([2, 9, 100]))
@settings(max_examples=8)
def test_an_output_depends_on_neither_its_batch_nor_padding(kind, seed, questions):
    build, make_task = tiny.KINDS[kind]
    model, task = tiny.shaken(build(seed)), make_task(questions, seed)
    together = model(task.inputs(np.arange(questions))).logits
    for index in range(0, questions, 1 + questions // 8):
        (alone,) = model(task.inputs(np.array([index]))).logits
        assert_close(together[index, : len(alone)], alone, **WITHIN)
        assert (together[index, len(alone) :] == -torch.inf).all()


@given(st.lists(st.integers(1, 9), min_size=1, max_size=200))
def test_padding_and_buckets_give_rows_back_in_order(lengths):
    layout, rows = Ragged(np.array(lengths), torch.device("cpu")), torch.arange(float(sum(lengths)))
    assert torch.equal(layout.pack(layout.pad(rows)), rows)
    totals = layout.bucketed(lambda mask, padded: (padded * mask).sum(1, keepdim=True).expand_as(padded), rows)
    assert torch.equal(totals, layout.spread(layout.sum(rows)))


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    dropout, ones = Dropout(0.3), torch.ones(333, 301)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
    assert not torch.equal(first, second)
    assert torch.equal(dropout.eval()(ones), ones)
