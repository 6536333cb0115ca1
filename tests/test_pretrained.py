"""Other people's networks are read as their own libraries read them, or refused."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import transformers as hf
from PIL import Image

from deixis.data.images import read_picture
from deixis.perception import backbone
from deixis.perception.backbone import Backbone
from deixis.perception.depth import to_z
from deixis.perception.depth_models import DepthModel
from deixis.perception.detector import Detector
from deixis.perception.loaded import scene_reader, text_encoder
from deixis.perception.pinning import pinned
from deixis.perception.settings import Extractors, Network
from deixis.types import DeixisError

CPU, SIDE = torch.device("cpu"), 64
LAYERS = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 16}
VIT = LAYERS | {"image_size": SIDE, "patch_size": 16}
CONVOLUTIONS = {"hidden_sizes": [8, 8, 8, 16], "depths": [1] * 4}
SWIN = {"image_size": SIDE, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "window_size": 4}
SQUARE = {"size": {"height": SIDE, "width": SIDE}}
NO_DEPTH = Network("none")


def saved(folder, model, processor=None, **fields):
    model.save_pretrained(folder)
    if processor:
        processor.save_pretrained(folder)
    return Network(str(folder), **fields)


def exact(recorded=(), **networks):
    return pinned(Extractors(**{"depth": NO_DEPTH} | networks), parses=False, recorded=recorded)


@pytest.fixture(autouse=True)
def seeded_and_in_fp32(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(backbone, "fast_dtype", lambda device: torch.float32)


@pytest.fixture(scope="module")
def picture(photos):
    return read_picture(photos / "astronaut.png")  # square, so that a processor which crops nothing sees what we see


def tokens(skipped, whole="class token"):
    def expected(outputs):
        states = outputs.last_hidden_state[0]
        wholes = {"class token": states[0], "mean": states[skipped:].mean(0), "pooled": outputs.pooler_output}
        return wholes[whole].flatten(), states[skipped:]

    return expected


def maps(outputs):
    return outputs.pooler_output.flatten(), outputs.last_hidden_state[0].flatten(1).T


def convnext_processor():
    return hf.ConvNextImageProcessor(size={"shortest_edge": SIDE}, crop_pct=1.0)


def bit_processor():
    return hf.BitImageProcessor(size={"shortest_edge": SIDE}, do_center_crop=False)


def mean_of_map(outputs):
    return outputs.last_hidden_state[0].mean((1, 2)), maps(outputs)[1]


# For each family: its config, its processor, and where its outputs hold the whole picture and the patches.
BACKBONES = {
    "resnet": lambda: (hf.ResNetConfig(embedding_size=8, **CONVOLUTIONS), convnext_processor(), maps),
    "regnet": lambda: (hf.RegNetConfig(embedding_size=8, groups_width=8, **CONVOLUTIONS), convnext_processor(), maps),
    "convnext": lambda: (hf.ConvNextConfig(**CONVOLUTIONS), convnext_processor(), mean_of_map),
    "convnextv2": lambda: (hf.ConvNextV2Config(**CONVOLUTIONS), convnext_processor(), mean_of_map),
    "dinov2": lambda: (hf.Dinov2Config(**VIT), bit_processor(), tokens(1)),
    "dinov2_with_registers": lambda: (hf.Dinov2WithRegistersConfig(**VIT), bit_processor(), tokens(5)),
    "dinov3_vit": lambda: (hf.DINOv3ViTConfig(**VIT, num_register_tokens=4), hf.ViTImageProcessor(**SQUARE), tokens(5)),
    "vit": lambda: (hf.ViTConfig(**VIT), hf.ViTImageProcessor(**SQUARE, do_normalize=False), tokens(1)),
    "deit": lambda: (hf.DeiTConfig(**VIT), hf.DeiTImageProcessor(**SQUARE, do_center_crop=False), tokens(2)),
    "beit": lambda: (hf.BeitConfig(**VIT), hf.BeitImageProcessor(**SQUARE, do_center_crop=False), tokens(1, "mean")),
    "swin": lambda: (hf.SwinConfig(**SWIN), hf.ViTImageProcessor(**SQUARE), tokens(0, "pooled")),
    "swinv2": lambda: (hf.Swinv2Config(**SWIN), hf.ViTImageProcessor(**SQUARE), tokens(0, "pooled")),
    "clip_vision_model": lambda: (
        hf.CLIPConfig(vision_config=VIT, text_config=LAYERS),
        hf.CLIPImageProcessor(size={"shortest_edge": SIDE}, crop_size=SIDE),
        tokens(1),
    ),
    "siglip_vision_model": lambda: (
        hf.SiglipConfig(vision_config=VIT, text_config=LAYERS),
        hf.SiglipImageProcessor(**SQUARE),
        tokens(0, "pooled"),
    ),
}


def assert_same(appearance, whole, patches):
    """To within the rounding of two libraries' resizing."""
    for ours, theirs in ((appearance.whole, whole), (appearance.grid.flatten(1).T, patches)):
        assert ours.shape == theirs.shape and (ours - theirs).norm() < 0.01 * theirs.norm()


@pytest.mark.parametrize("family", backbone.FAMILIES)
def test_a_backbone_equals_its_own_processor_and_model(tmp_path, picture, family):
    config, processor, expected = BACKBONES[family]()
    model = hf.AutoModel.from_config(config).eval().requires_grad_(False)
    ours = Backbone(exact(backbone=saved(tmp_path, model, processor, size=SIDE)).backbone, CPU)
    outputs = getattr(model, "vision_model", model)(**processor(picture.image, return_tensors="pt"))
    assert_same(ours(picture.image), *expected(outputs))
    rows, columns = ours(picture.image.resize((300, 150))).grid.shape[1:]
    assert columns == (2 * rows if backbone.FAMILIES[family].any_shape else rows)


TIMM_VIT = {"img_size": SIDE, "embed_dim": 16, "depth": 1, "num_heads": 2}
REGISTERS_ONLY = "vit_wee_patch16_reg1_gap_256"  # its first token is no class token
TIMM_BACKBONES = [
    ("resnet", "test_resnet", {}),
    ("convnext", "test_convnext", {}),
    ("efficientnet", "test_efficientnet", {}),
    ("mobilenetv3", "mobilenetv3_small_050", {}),
    ("vision_transformer", "vit_tiny_patch16_224", TIMM_VIT),
    ("vision_transformer", REGISTERS_ONLY, TIMM_VIT),
    ("swin_transformer", "swin_tiny_patch4_window7_224", {"img_size": SIDE, "embed_dim": 6, "depths": [1] * 4}),
]


def saved_timm(folder, architecture, arguments, size=SIDE):
    card = {"input_size": [3, SIDE, SIDE], "mean": [0.2, 0.5, 0.4], "std": [0.3] * 3, "interpolation": "bilinear"}
    card |= {"crop_pct": 1.0}
    config = hf.TimmWrapperConfig(architecture=architecture, model_args=arguments, pretrained_cfg=card)
    model = hf.TimmWrapperModel(config)
    model.timm_model = timm.create_model(architecture, num_classes=0, **arguments)  # with timm's own initial weights
    return saved(folder, model, size=size), model.timm_model.eval().requires_grad_(False)


@pytest.mark.parametrize(("module", "architecture", "arguments"), TIMM_BACKBONES)
def test_a_timm_backbone_equals_its_own_transform_and_features(tmp_path, picture, module, architecture, arguments):
    assert {module for module, *_ in TIMM_BACKBONES} == set(backbone.TIMM_FAMILIES)
    network, model = saved_timm(tmp_path, architecture, arguments)
    pixels = hf.AutoImageProcessor.from_pretrained(tmp_path)(picture.image).pixel_values
    features = model.forward_features(pixels)[0]
    if module == "vision_transformer":
        whole, patches = model.pool(features[None])[0], features[model.num_prefix_tokens :]
    else:
        patches = features.flatten(0, 1) if module == "swin_transformer" else features.flatten(1).T
        whole = patches.mean(0)
    assert_same(Backbone(exact(backbone=network).backbone, CPU)(picture.image), whole, patches)


def test_a_timm_resnet_by_name_takes_the_size_that_is_set(picture):
    settings = exact(backbone=Network("timm/resnet18.a1_in1k", size=96))
    assert len(settings.backbone.revision) == 40
    assert Backbone(settings.backbone, CPU)(picture.image).grid.shape == (512, 3, 3)


def test_a_size_that_a_backbone_cannot_take_is_refused(tmp_path):
    network = saved(tmp_path, hf.ViTModel(hf.ViTConfig(**VIT)), hf.ViTImageProcessor(), size=224)
    assert exact(backbone=network).backbone.size == SIDE
    with pytest.raises(DeixisError, match="takes only 64x64"):
        exact(backbone=replace(network, size=384))


@pytest.mark.parametrize("family", ["vit_mae", "mobilevit", "efficientnet", "hiera", "bert", "detr"])
def test_another_family_of_backbone_is_refused(tmp_path, family):
    with pytest.raises(DeixisError, match=f"is a {family} model. Deixis reads these families"):
        exact(backbone=saved(tmp_path, hf.AutoConfig.for_model(family)))


def test_a_local_backbone_needs_other_depth_and_must_not_change(tmp_path, picture):
    config, processor, _ = BACKBONES["resnet"]()
    network = saved(tmp_path, hf.ResNetModel(config), processor, size=SIDE)
    with pytest.raises(DeixisError, match="the packaged depth heads read"):
        exact(backbone=network, depth=Extractors().depth)
    settings = exact(backbone=network)
    assert scene_reader(settings)(picture, ()).features.shape == (10, 16)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(DeixisError, match="its files have changed"):
        scene_reader(settings)


NECK = {"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}


def dinov2_stages():
    return hf.Dinov2Config(**VIT, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)


def dpt():
    return hf.DPTConfig(**VIT, **NECK, backbone_out_indices=[0, 1, 2, 3]), hf.DPTImageProcessor(**SQUARE)


def dpt_on_dinov2():
    return hf.DPTConfig(backbone_config=dinov2_stages(), **NECK), hf.DPTImageProcessor(**SQUARE)


def depth_anything(kind="relative"):
    options = {"reassemble_hidden_size": 16, "patch_size": 16, "depth_estimation_type": kind}
    return hf.DepthAnythingConfig(backbone_config=dinov2_stages(), **NECK, **options), hf.DPTImageProcessor(**SQUARE)


def glpn():
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    return hf.GLPNConfig(**sizes), hf.GLPNImageProcessor()


def zoedepth():
    bins = [{"n_bins": 4, "min_depth": 0.001, "max_depth": 10.0}]
    sizes = {"bottleneck_features": 8, "bin_embedding_dim": 8, "bin_configurations": bins}
    return hf.ZoeDepthConfig(backbone_config=dinov2_stages(), **NECK, **sizes), hf.ZoeDepthImageProcessor(**SQUARE)


def depth_pro():
    parts = {f"{part}_model_config": hf.Dinov2Config(**VIT) for part in ("image", "patch", "fov")}
    scales = {"scaled_images_ratios": [1.0], "scaled_images_overlap_ratios": [0.0], "scaled_images_feature_dims": [8]}
    hooks = {"intermediate_hook_ids": [1], "intermediate_feature_dims": [8], "fusion_hidden_size": 8}
    return hf.DepthProConfig(**parts, **scales, **hooks, patch_size=SIDE), hf.DepthProImageProcessor(**SQUARE)


def saved_depth(folder, parts, dtype=torch.float32, **fields):
    config, processor = parts
    return saved(folder, hf.AutoModelForDepthEstimation.from_config(config).to(dtype), processor, **fields)


def z_of_bands(model, values):
    """What becomes of a model's raw output, if that is upright bands of these values."""

    def replace_output(module, inputs, outputs):
        outputs.predicted_depth = torch.tensor(values).repeat_interleave(24).expand(1, 64, -1).clone()

    model.model.register_forward_hook(replace_output)
    return to_z(model(Image.new("RGB", (96, 64))), 48)[24, [9, 19, 29, 39]].tolist()


METRES = [1.0, 2.0, 5.0, 10_000.0]  # the last is the sky
NEARNESS, Z = [1 / metres for metres in METRES], [0, 0.5, 0.8, 1]


@pytest.mark.parametrize(
    ("parts", "raw"),
    [
        (dpt, NEARNESS),
        (depth_anything, NEARNESS),
        (depth_pro, NEARNESS),  # which its processor turns into metres
        (dpt_on_dinov2, METRES),
        (lambda: depth_anything("metric"), METRES),
        (glpn, METRES),
    ],
)
def test_a_depth_model_is_read_the_right_way_round_and_the_sky_flattens_nothing(tmp_path, parts, raw):
    model = DepthModel(exact(depth=saved_depth(tmp_path, parts())).depth, CPU)
    assert z_of_bands(model, raw) == pytest.approx(Z, abs=0.01)


def test_zoedepth_gives_distance(tmp_path):
    z = z_of_bands(DepthModel(exact(depth=saved_depth(tmp_path, zoedepth())).depth, CPU), [1.0, 1.0, 8.0, 8.0])
    assert z == pytest.approx([0, 0, 1, 1], abs=0.2)


@pytest.mark.skipif(not hasattr(hf, "Tipsv2DptConfig"), reason="this transformers has no TIPSv2")
def test_tipsv2_gives_distance(tmp_path):
    assert exact(depth=saved(tmp_path, hf.Tipsv2DptConfig())).depth.reading == "distance"


def test_a_setting_says_which_way_depth_runs(tmp_path):
    settings = exact(depth=saved_depth(tmp_path, dpt(), reading="distance"))
    assert "(distance)" in settings.vision
    assert z_of_bands(DepthModel(settings.depth, CPU), METRES) == pytest.approx(Z, abs=0.01)
    with pytest.raises(DeixisError, match=r"--set perception\.depth\.reading=distance"):
        exact(depth=saved(tmp_path / "unknown", hf.PromptDepthAnythingConfig()))
    with pytest.raises(DeixisError, match="has no effect"):
        exact(depth=Network("head", reading="distance"))


def tiny_detr_config(config=hf.DetrConfig):
    resnet = hf.ResNetConfig(embedding_size=8, **CONVOLUTIONS, out_features=["stage4"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    return config(backbone_config=resnet, num_queries=3, **sizes)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_checkpoints_run(tmp_path, picture, dtype):
    detector = saved(tmp_path / "detr", hf.DetrForObjectDetection(tiny_detr_config()).to(dtype), size=SIDE)
    settings = exact(detector=detector, depth=saved_depth(tmp_path / "dpt", dpt(), dtype))
    assert len(Detector(settings.detector, CPU)(picture.image, 0, 3).labels) >= 1
    assert DepthModel(settings.depth, CPU).model.dtype == torch.float32
    assert np.isfinite(scene_reader(settings).depth(picture.image)).all()


def test_a_network_of_the_wrong_kind_is_refused(tmp_path):
    vit = saved(tmp_path / "vit", hf.ViTModel(hf.ViTConfig(**VIT)), hf.ViTImageProcessor())
    relative = saved(tmp_path / "relative", tiny_detr_config(hf.ConditionalDetrConfig))
    headless = saved(tmp_path / "headless", hf.DetrModel(tiny_detr_config()), size=SIDE)
    segmenter = saved(tmp_path / "segmenter", hf.DPTForSemanticSegmentation(dpt()[0]), dpt()[1])
    t5 = saved(tmp_path / "t5", hf.T5Model(hf.T5Config(d_model=8, d_ff=8, d_kv=4, num_layers=1, vocab_size=9)))
    for load, cause in [
        (lambda: exact(detector=vit), "must be a DETR"),
        (lambda: exact(detector=relative), "must be a DETR"),
        (lambda: exact(depth=vit), "not a depth model"),
        (lambda: Detector(exact(detector=headless).detector, CPU), "not those of a DetrForObjectDetection"),
        (lambda: DepthModel(exact(depth=segmenter).depth, CPU), "its weights are not those of"),
        (lambda: text_encoder(exact(words=vit).words), "not a text encoder"),
        (lambda: text_encoder(exact(words=t5).words), "not a text encoder"),
    ]:
        with pytest.raises(DeixisError, match=cause):
            load()


def test_a_run_keeps_its_commit_when_the_hub_has_a_newer_one():
    asked = Network("timm/resnet18.a1_in1k", size=224)
    newest = exact(backbone=asked).backbone
    recorded = Extractors(backbone=replace(newest, revision="0" * 40))
    assert exact([recorded], backbone=asked).backbone == recorded.backbone != newest
    assert exact(backbone=replace(asked, name=f"{asked.name}@{newest.revision}")).backbone == newest


def test_a_format_1_model_keeps_its_wrong_or_refused_reading(tmp_path, picture):
    """Its weights were trained on that. A stored network has a revision, and no reading."""
    registers, model = saved_timm(tmp_path / "registers", REGISTERS_ONLY, TIMM_VIT)
    new = exact(backbone=registers, depth=saved_depth(tmp_path / "nyu", dpt_on_dinov2()))
    stored = replace(new, backbone=replace(new.backbone, reading=None), depth=replace(new.depth, reading=None))
    assert pinned(stored, False, [stored]) == stored and pinned(stored, False) == new and stored.vision != new.vision
    reader = scene_reader(stored)
    assert z_of_bands(reader.depth_model, [4.0, 3.0, 2.0, 1.0]) == pytest.approx([0, 1 / 3, 2 / 3, 1], abs=0.01)
    register_token = model.forward_features(torch.zeros(1, 3, SIDE, SIDE))[0, 0]
    grey = Image.new("RGB", (SIDE, SIDE), (51, 128, 102))  # the mean, so its pixels are zeros
    torch.testing.assert_close(reader.backbone(grey).whole, register_token, atol=0.05, rtol=0.05)

    config = hf.MobileViTConfig(hidden_sizes=[8] * 3, neck_hidden_sizes=[8] * 7, image_size=SIDE)
    processor = hf.MobileViTImageProcessor(image_mean=[0.5] * 3, image_std=[0.5] * 3)
    refused = saved(tmp_path / "mobilevit", hf.MobileViTModel(config), processor, size=224)
    stored = Extractors(backbone=replace(refused, revision="stored", folder=refused.name), depth=NO_DEPTH)
    assert scene_reader(pinned(stored, False, [stored]))(picture, ()).features.shape == (10, 8)
