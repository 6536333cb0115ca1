"""The directly run networks equal the `transformers` models that they stand for."""

import numpy as np
import pytest
import torch
from conftest import python
from torch.testing import assert_close
from torchvision.ops import box_iou

from benchmarks.plain_siglip import PlainSiglip
from deixis.data.images import read_picture
from deixis.perception.detector import overlaps
from deixis.perception.direct.bert import Bert
from deixis.perception.direct.detr import Detr
from deixis.perception.direct.siglip import PictureTower, TextTower
from deixis.perception.lanes import in_lanes
from deixis.perception.looks import common_looks, usual
from deixis.perception.other_detrs import OtherDetr
from deixis.perception.other_encoders import OtherEncoder
from deixis.perception.pixels import to_pixels
from deixis.perception.regions import tile_boxes
from deixis.perception.settings import DETR, MINILM, SIGLIP

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def in_fp32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)


@pytest.fixture(scope="module")
def image(photos):
    return read_picture(photos / "coffee.png").image


@pytest.fixture(scope="module")
def plain():
    return PlainSiglip(SIGLIP, CPU)


def test_siglips_picture_tower(plain, image):
    tower, boxes = PictureTower(SIGLIP, CPU), torch.as_tensor(tile_boxes(2))
    ours, theirs = tower(image), plain(image)
    assert_close(ours.whole, theirs.whole, atol=2e-3, rtol=0)  # the two resize a picture slightly differently
    assert torch.cosine_similarity(ours.shapes, theirs.shapes, dim=0).mean() > 0.999
    assert_close(tower.describe(theirs, boxes), plain.describe(theirs, boxes), atol=1e-5, rtol=0)


def test_siglips_text_tower_and_the_packaged_looks(plain):
    texts = ["dog", "fire hydrant", "Granny Smith's", "naïve"]
    expected = plain.looks(texts)
    np.testing.assert_allclose(TextTower(SIGLIP, CPU)(texts), expected, atol=1e-4)
    np.testing.assert_allclose(common_looks()(texts[:2]), expected[:2] - usual().text, atol=5e-3)


def test_detr(image):
    pixels = to_pixels(image, (224, 160))
    with torch.inference_mode():
        assert_close(Detr(DETR, CPU)(pixels), OtherDetr(DETR, CPU)(pixels), atol=2e-3, rtol=0)


def test_minilm():
    ours, theirs, texts = Bert(MINILM, CPU), OtherEncoder(MINILM, CPU), [["Is", "the", "quokka", "naïve", "🐈"]]
    (tokens,), (expected,) = ours.tokenise(texts), theirs.tokenise(texts)
    assert (tokens.ids, tokens.word_ids) == (expected.ids, expected.word_ids)
    ids = torch.tensor([tokens.ids, tokens.ids])
    is_token = torch.arange(len(tokens)) < torch.tensor([[len(tokens)], [3]])
    with torch.inference_mode():
        assert_close(ours(ids, is_token)[is_token], theirs(ids, is_token)[is_token], atol=1e-4, rtol=0)


def test_overlaps_are_torchvisions():
    boxes = np.sort(np.random.default_rng(0).random((20, 2, 2)), 1).reshape(-1, 4)
    np.testing.assert_allclose(overlaps(boxes[0], boxes), box_iou(torch.tensor(boxes[:1]), torch.tensor(boxes))[0])


def test_lanes_keep_the_order_and_leave_the_callers_threads_alone():
    threads = torch.get_num_threads()
    assert list(in_lanes(lambda number: number * 2, range(50))) == list(range(0, 100, 2))
    assert torch.get_num_threads() == threads


def test_ask_does_without_the_slow_imports(photos):
    code = (
        "import sys, deixis; print(deixis.load().ask(sys.argv[1], 'What animal is this?').answer,"
        "*{'transformers', 'torchvision', 'accelerate', 'matplotlib'} & set(sys.modules))"
    )
    assert python("-c", code, photos / "chelsea.png").stdout.split() == ["cat"]
