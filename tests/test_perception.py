import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis.data.images import read_picture
from deixis.perception.depth import DepthModel, to_z
from deixis.perception.glove import Glove, convert_glove
from deixis.perception.loaded import lexicon, parser, scene_reader, text_encoder
from deixis.perception.packing import pack_linear_layers
from deixis.perception.pinning import pinned
from deixis.perception.regions import pool
from deixis.perception.settings import Extractors, Network
from deixis.types import DeixisError, box_names
from deixis.workflows.settings import changed, preset_settings

CPU = torch.device("cpu")
TINY_VIT = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 16}


def extractors(**changes):
    return pinned(changed(preset_settings("pptmco", None), changes).perception, parses=False)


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


def tiny_dpt():
    sizes = {
        "neck_hidden_sizes": [8] * 4,
        "fusion_hidden_size": 8,
        "backbone_out_indices": [0, 1, 2, 3],
        "image_size": 32,
    }
    return transformers.DPTForDepthEstimation(transformers.DPTConfig(**TINY_VIT, **sizes))


def tiny_depth_anything(kind):
    backbone = transformers.Dinov2Config(
        **TINY_VIT, patch_size=16, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    sizes = {"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8, "reassemble_hidden_size": 16, "patch_size": 16}
    return transformers.DepthAnythingForDepthEstimation(
        transformers.DepthAnythingConfig(backbone_config=backbone, depth_estimation_type=kind, **sizes)
    )


@pytest.mark.parametrize(
    ("build", "larger_is_nearer"),
    [(tiny_dpt, True), (lambda: tiny_depth_anything("relative"), True), (lambda: tiny_depth_anything("metric"), False)],
)
def test_a_depth_model_from_a_folder_is_read_the_right_way_round(tmp_path, build, larger_is_nearer):
    build().save_pretrained(tmp_path)
    transformers.DPTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    model = DepthModel(extractors(**{"perception.depth": str(tmp_path)}).depth, CPU)
    model.model.head.register_forward_hook(lambda _, __, out: torch.linspace(1, 9, out.shape[-1]).expand_as(out))
    z = to_z(model(Image.new("RGB", (50, 30))), 8)
    assert (z[0, 0].item(), z[0, -1].item()) == pytest.approx((1, 0) if larger_is_nearer else (0, 1), abs=1e-3)


def save_resnet(folder):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 8, 24], depths=[1] * 4)
    transformers.ResNetModel(config).save_pretrained(folder)
    transformers.ConvNextImageProcessor().save_pretrained(folder)


def save_vit(folder):
    transformers.ViTModel(transformers.ViTConfig(**TINY_VIT | {"hidden_size": 24}, image_size=32)).save_pretrained(
        folder
    )
    transformers.ViTImageProcessor().save_pretrained(folder)


@pytest.mark.parametrize("save", [save_resnet, save_vit])
def test_any_transformers_backbone_from_a_folder(tmp_path, photos, save):
    save(tmp_path)
    with pytest.raises(DeixisError, match="the packaged depth head reads"):
        extractors(backbone=str(tmp_path))
    settings = extractors(**{"backbone": str(tmp_path), "perception.depth": "none"})
    assert scene_reader(settings)(read_picture(photos / "coffee.png"), ()).features.shape == (10, 24)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(DeixisError, match="its files have changed"):
        scene_reader(settings)


def test_a_timm_backbone_by_name(photos):
    settings = extractors(**{"backbone": "timm/resnet18.a1_in1k", "perception.depth": "none"})
    assert len(settings.backbone.revision) == 40 and settings.depth == Network("none")
    assert scene_reader(settings)(read_picture(photos / "coffee.png"), ()).features.shape == (10, 512)


def test_new_words_that_share_a_sentences_pass_get_the_vectors_they_would_get_alone():
    encoder, words = text_encoder(Extractors().sentences), ["Is", "the", "quokka", "naïve"]
    sharing, alone = lexicon(Extractors().words), lexicon(Extractors().words)
    np.testing.assert_allclose(sharing.sentences(encoder, [words])[0], encoder.sentences([words])[0], atol=5e-3)
    assert set(words) <= set(sharing.rows)
    np.testing.assert_allclose(sharing(words), alone(words), atol=1e-3)


def test_packed_layers_equal_plain_ones():
    network, values = torch.nn.Sequential(torch.nn.Linear(24, 40)).requires_grad_(False), torch.randn(3, 7, 24)
    expected = network(values)
    pack_linear_layers(network, torch.device("cpu"))
    torch.testing.assert_close(network(values), expected)
