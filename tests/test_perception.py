import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import deixis
from deixis.hardware import fast_dtype
from deixis.perception.depth import to_z
from deixis.perception.glove import Glove, convert_glove
from deixis.perception.licences import licence_of
from deixis.perception.loaded import lexicon, parser, text_encoder
from deixis.perception.packing import pack_linear_layers, packing_works
from deixis.perception.pinning import pinned
from deixis.perception.regions import pool
from deixis.perception.settings import DINOV2, Extractors, Network, networks_of
from deixis.types import DeixisError, box_names


def test_a_given_box_gets_the_features_of_the_same_detected_box(answerer, photos, cat):
    given_scene = answerer.perceive(photos / "chelsea.png", [cat.objects["cat1"]])
    np.testing.assert_allclose(given_scene.features[:2], cat.features[:2], atol=0.02)
    assert given_scene.names == ["image", "cat1"] and given_scene.boxes[0].tolist() == [0, 0, 1, 1]


def test_a_box_outside_the_picture_is_refused(answerer, photos):
    with pytest.raises(DeixisError, match="outside the 451x300 picture"):
        answerer.perceive(photos / "chelsea.png", [{"label": "cat", "box": [900, 10, 1000, 90]}])


def test_the_depth_head_puts_a_person_before_the_wall(answerer, photos):
    depth = answerer.perceive(photos / "astronaut.png", []).depth
    assert depth[48:60, 14:30].mean() + 0.2 < depth[4:16, 38:44].mean()


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_pooling_any_box_of_an_even_map_gives_its_value(corners):
    box = torch.tensor(corners).view(2, 2).sort(0).values.view(1, 4)
    assert pool(torch.full((1, 5, 7), 3.0), box).item() == pytest.approx(3, abs=1e-3)


@given(st.lists(st.sampled_from(["b", "b1", "B", "b 1", "b_", "b1_", "dog"]), max_size=40))
def test_boxes_never_share_a_name(labels):
    assert len(set(box_names(labels))) == len(labels)


def test_no_two_words_are_merged():
    words = ["giraffe", "elephant", "above", "below", "resume", "résumé", "🐈", "🐕", "zzyzx", "zzyzy"]
    vectors = lexicon(Extractors().words)(words).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert (vectors @ vectors.T - np.eye(len(words))).max() < 0.97


def test_glove_gives_its_rows_and_unknown_words_their_own(tmp_path):
    (source := tmp_path / "glove.txt").write_text("the 1 2 3\n. . . 4 5 6\ncat 3 4 5\n")
    convert_glove(source, tmp_path)
    the, phrase, first, second = Glove(tmp_path).words(["the", "the cat", "yak", "gnu"]).tolist()
    assert (the, phrase) == ([1, 2, 3], [2, 3, 4]) and first != second


def test_sentence_vectors_are_one_a_word_whatever_the_batch():
    encoder, words = text_encoder(Extractors().sentences), ["the", "quokka", "'", "s", "hat"]
    (alone,), (batched, _) = encoder.sentences([words]), encoder.sentences([words, words * 4])
    assert alone.shape == (5, 384)
    np.testing.assert_allclose(alone, batched, atol=5e-3)


def test_two_sentences_have_two_roots():
    (parse,) = parser(Extractors().parser)(["The man has a hat. What color is it?"])
    assert parse.heads.count(-1) == 2 and parse.words[parse.heads[parse.words.index("hat")]] == "has"


def test_a_flat_depth_image_gives_no_nan():
    assert to_z(torch.full((9, 7), 0.3), 16).abs().max() == 0


def test_new_words_that_share_a_sentences_pass_get_the_vectors_they_would_get_alone():
    encoder, words = text_encoder(Extractors().sentences), ["Is", "the", "quokka", "naïve"]
    sharing, alone = lexicon(Extractors().words), lexicon(Extractors().words)
    np.testing.assert_allclose(sharing.sentences(encoder, [words])[0], encoder.sentences([words])[0], atol=5e-3)
    assert set(words[1:]) <= set(sharing.rows)
    np.testing.assert_allclose(sharing(words), alone(words), atol=1e-3)


def test_packed_layers_equal_plain_ones():
    network, values = torch.nn.Sequential(torch.nn.Linear(24, 40)).requires_grad_(False), torch.randn(3, 7, 24)
    expected = network(values)
    pack_linear_layers(network, torch.device("cpu"))
    torch.testing.assert_close(network(values), expected)


def test_a_torch_without_the_packing_operators_gets_plain_layers(monkeypatch):
    network = torch.nn.Sequential(torch.nn.Linear(24, 40))
    with monkeypatch.context() as patch:
        patch.setattr(torch.ops.mkldnn, "_linear_pointwise", lambda values: values, raising=False)
        packing_works.cache_clear()
        pack_linear_layers(network, torch.device("cpu"))
    packing_works.cache_clear()
    assert type(network[0]) is torch.nn.Linear


def test_precision_is_chosen_without_private_calls(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    for capabilities, dtype in (({"avx512_bf16": True}, torch.bfloat16), ({"neon": True}, torch.float32)):
        monkeypatch.setattr(torch.cpu, "get_capabilities", capabilities.copy)
        assert fast_dtype(torch.device("cpu")) == dtype


def test_the_text_encoder_ignores_autocast():
    encoder, words = text_encoder(Extractors().sentences), ["the", "quokka", "smiles"]
    with torch.autocast("cpu", torch.bfloat16):
        (under_autocast,) = encoder.sentences([words])
    np.testing.assert_array_equal(under_autocast, encoder.sentences([words])[0])


def test_the_default_perception_keeps_its_name():
    """Caches and stored models know their scenes by it."""
    assert pinned(Extractors()).vision == deixis.load().description.extractors.vision
    assert pinned(Extractors(backbone=DINOV2, depth=Network("none"))).vision == (
        "facebook/detr-resnet-50@1d5f47bd3bdd:384/0.4/20/3, facebook/dinov2-small@ed25f3a31f01:224, depth none/64"
    )


@pytest.mark.parametrize(
    ("changes", "provided"),
    [
        ({}, {"depth", "labels", "colours", "looks"}),
        ({"backbone": DINOV2}, {"depth", "labels", "colours"}),
        ({"depth": Network("none"), "max_objects": 0}, {"colours", "looks"}),
        ({"features": "mine"}, set()),
        ({"features": "mine", "depth": Network("Intel/dpt-large")}, {"depth"}),
    ],
)
def test_settings_say_what_their_scenes_hold(changes, provided):
    assert Extractors(**changes).provides == provided


@pytest.mark.parametrize(
    ("card", "licence"),
    [
        ("---\nlicense: mit\n---\n# Mine", "mit"),
        ("---\r\nlicense: other\r\nlicense_name: own-terms\r\n---\r\n", "own-terms"),
        ("---\nlicense: [mit, cc-by-4.0]\n---\n", "mit, cc-by-4.0"),
        ("---\nlicense: [\n---\n", None),
        ("# No header", None),
    ],
)
def test_a_licence_is_read_from_the_model_card(tmp_path, card, licence):
    (tmp_path / "README.md").write_text(card)
    assert licence_of(Network("mine", folder=str(tmp_path))) == licence


def test_every_default_network_of_others_has_a_licence():
    unknown = [role for role, network in networks_of(pinned(Extractors())) if not licence_of(network)]
    assert unknown == ["depth"]
