import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from deixis.models.layers import Dropout, recur, recur_by_torch
from deixis.models.ragged import Ragged, to_device

WITHIN = {"atol": 1e-4, "rtol": 1e-4}
CPU = torch.device("cpu")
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
        assert_close(together[index, : len(alone)], alone, atol=2e-5 * max(alone.abs().max().item(), 5), rtol=0)
        assert (together[index, len(alone) :] == -torch.inf).all()


@given(st.lists(st.integers(1, 9), min_size=1, max_size=200))
def test_padding_and_buckets_give_rows_back_in_order(lengths):
    layout, rows = Ragged(np.array(lengths), CPU), torch.arange(float(sum(lengths)))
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


@given(st.lists(st.integers(1, 5), min_size=1, max_size=9), seeds)
def test_first_last_and_max_are_those_of_each_sequence(lengths, seed):
    torch.manual_seed(seed)
    layout, rows = Ragged(np.array(lengths), CPU), torch.randn(sum(lengths), 3)
    sequences = rows.split(lengths)
    assert torch.equal(layout.first(rows), torch.stack([sequence[0] for sequence in sequences]))
    assert torch.equal(layout.last(rows), torch.stack([sequence[-1] for sequence in sequences]))
    assert torch.equal(layout.max(rows), torch.stack([sequence.amax(0) for sequence in sequences]))


@pytest.mark.parametrize("kind", [torch.nn.GRU, torch.nn.LSTM])
@pytest.mark.parametrize("route", [recur, recur_by_torch])
@given(lengths=st.lists(st.integers(1, 5), min_size=1, max_size=6))
@settings(max_examples=10)
def test_a_recurrent_layer_reads_each_sequence_as_if_alone(kind, route, lengths):
    torch.manual_seed(0)
    network, rows = kind(4, 3, bidirectional=True), torch.randn(sum(lengths), 4)
    alone = torch.cat([network(sequence)[0] for sequence in rows.split(lengths)])
    assert_close(route(network, rows, Ragged(np.array(lengths), CPU)), alone, **WITHIN)


def test_the_gpus_route_through_a_recurrent_layer_is_kept_out_of_autocast():
    network, rows = torch.nn.GRU(4, 3, bidirectional=True), torch.randn(5, 4).bfloat16()
    layout = Ragged(np.array([2, 3]), CPU)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = recur_by_torch(network, rows, layout)
    assert torch.equal(mixed, recur_by_torch(network, rows.float(), layout))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_copying_to_a_gpu_does_not_wait_for_it():
    torch.cuda.set_sync_debug_mode("error")
    try:
        copied = to_device(np.arange(5), torch.device("cuda"))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert copied.tolist() == [0, 1, 2, 3, 4]
