import json
import math
import shutil
from itertools import pairwise

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis.data.images import Picture, read_picture
from deixis.peers import is_peer, load_peer
from deixis.peers.search import LEAST_SHARE, NEGLIGIBLE_SHARE, AnswerList
from deixis.perception.pretrained import load_pretrained
from deixis.perception.settings import Network
from deixis.types import DeixisError

TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
LIVELY = {"initializer_range": 0.5}  # so that a random model's answers depend on its picture and question
QUESTIONS = ["Why?", "What color is the cup that is to the left of the spoon?", "Is there a cat?"]
ANSWERS = ["yes", "no", "a red bus", "a red", "two"]


def published_processor(name):
    return transformers.AutoProcessor.from_pretrained(name)


def save_blip(folder):
    text = TINY | LIVELY | {"encoder_hidden_size": 32}
    vision = TINY | LIVELY | {"image_size": 32, "patch_size": 8}
    config = transformers.BlipConfig(text_config=text, vision_config=vision, **LIVELY)
    transformers.BlipForQuestionAnswering(config).save_pretrained(folder)
    processor = published_processor("Salesforce/blip-vqa-base")
    processor.image_processor.size = {"height": 32, "width": 32}
    processor.save_pretrained(folder)


def chat_parts():
    processor = published_processor("HuggingFaceTB/SmolVLM-256M-Instruct")
    tokenizer = processor.tokenizer
    text = TINY | LIVELY | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "pad_token_id": 2}
    text |= {"eos_token_id": tokenizer.eos_token_id}
    return processor, text, tokenizer.convert_tokens_to_ids("<image>")


def save_smolvlm(folder):
    processor, text, image_token = chat_parts()
    processor.image_processor.max_image_size, processor.image_seq_len = {"longest_edge": 256}, 4
    vision = TINY | {"image_size": 256, "patch_size": 32}
    config = transformers.Idefics3Config(
        text_config=text | {"model_type": "llama"}, vision_config=vision, image_token_id=image_token, scale_factor=4
    )
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)


def save_llava(folder):
    borrowed, text, image_token = chat_parts()
    vision = transformers.CLIPVisionConfig(**TINY, image_size=32, patch_size=16)
    config = transformers.LlavaConfig(
        text_config=transformers.LlamaConfig(**text), vision_config=vision, image_token_index=image_token
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        borrowed.tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=borrowed.chat_template,
    ).save_pretrained(folder)


def save_qwen(folder):
    borrowed, text, image_token = chat_parts()
    tokenizer = borrowed.tokenizer
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|image_pad|>", "<|video_pad|>"]})
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 100.0}
    config = transformers.Qwen2VLConfig(
        text_config=text | {"rope_parameters": rope, "vocab_size": len(tokenizer), "bos_token_id": 1},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2},
        image_token_id=tokenizer.convert_tokens_to_ids("<|image_pad|>"),
        vision_start_token_id=image_token,
    )
    transformers.Qwen2VLForConditionalGeneration(config).save_pretrained(folder)
    template = borrowed.chat_template.replace("<image>", "<image><|image_pad|>")
    parts = transformers.Qwen2VLImageProcessor(), tokenizer, transformers.Qwen2VLVideoProcessor()
    transformers.Qwen2VLProcessor(*parts, chat_template=template).save_pretrained(folder)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folders = {}

    def folder_of(save):
        if save not in folders:
            torch.manual_seed(0)
            save(folders.setdefault(save, tmp_path_factory.mktemp("peer")))
        return folders[save]

    return folder_of


@pytest.fixture(scope="module")
def blip(saved):
    return load_peer(saved(save_blip))


@pytest.fixture(scope="module")
def smolvlm(saved):
    return load_peer(saved(save_smolvlm))


@pytest.fixture(scope="module")
def pictures(photos):
    """One that a tile covers, and one that it does not."""
    small = read_picture(photos / "chelsea.png").image.resize((120, 80))
    return [Picture(small, small.size), read_picture(photos / "coffee.png")]


def generated(model, inputs):
    """The tokens that the library's own `generate` writes, and their probability."""
    options = {"max_new_tokens": 20, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    result = model.generate(**inputs, **options)
    tokens = result.sequences[0, -len(result.logits) :].tolist()
    steps = [logits[0].log_softmax(-1)[token].item() for logits, token in zip(result.logits, tokens, strict=True)]
    return tokens, math.exp(sum(steps))


def test_blips_batched_answers_are_those_of_its_own_generate(saved, blip, pictures):
    model = transformers.BlipForQuestionAnswering.from_pretrained(saved(save_blip))
    confidences = []
    for picture in pictures:
        for question, ours in zip(QUESTIONS, blip.answer(blip.perceive(picture), QUESTIONS), strict=True):
            tokens, probability = generated(model, blip.processor(picture.image, question, return_tensors="pt"))
            assert ours.answer == blip.processor.decode(tokens, skip_special_tokens=True)
            assert ours.confidence == pytest.approx(probability, rel=0.01, abs=0)
            assert ours.top[0] == ours[:2] and sum(share for _, share in ours.top) <= 1
            confidences.append(ours.confidence)
    # So the comparison would notice a question that was read with another's words, or another picture.
    assert all(larger > 1.02 * smaller for smaller, larger in pairwise(sorted(confidences)))


@pytest.mark.parametrize("save", [save_smolvlm, save_llava, save_qwen])
def test_a_chat_models_answers_are_those_of_its_own_generate(saved, save, pictures):
    peer, model = load_peer(saved(save)), transformers.AutoModelForImageTextToText.from_pretrained(saved(save))
    written = set()
    for picture, seen in [(picture, peer.perceive(picture)) for picture in pictures]:
        for question, ours in zip(QUESTIONS[:2], peer.answer(seen, QUESTIONS[:2], top=1), strict=True):
            tokens, probability = generated(model, peer.inputs(picture.image, question))
            assert ours.answer == peer.short_answer(tokens)
            assert ours.confidence == pytest.approx(probability, rel=0.01, abs=0)
            written.add(ours.answer)
    assert len(written) == 4


def test_blip_ranks_a_list_by_its_decoders_likelihood(saved, blip, pictures):
    model = transformers.BlipForQuestionAnswering.from_pretrained(saved(save_blip)).requires_grad_(False)
    inputs = blip.processor(pictures[0].image, QUESTIONS[1], return_tensors="pt")
    patches = model.vision_model(inputs.pixel_values)[0]
    question = model.text_encoder(inputs.input_ids, encoder_hidden_states=patches)[0]
    likelihoods = []
    for answer in ANSWERS:
        tokens = [model.config.text_config.bos_token_id, *blip.processor.tokenizer.encode(answer)[1:]]
        logits = model.text_decoder(torch.tensor([tokens]), encoder_hidden_states=question).logits[0]
        likelihoods.append(logits.log_softmax(-1)[range(len(tokens) - 1), tokens[1:]].sum())
    expected = dict(zip(ANSWERS, torch.stack(likelihoods).double().softmax(0).tolist(), strict=True))
    ranked = blip.answer(blip.perceive(pictures[0]), QUESTIONS, ANSWERS)[1]
    assert dict(ranked.top) == pytest.approx(expected, rel=0.01, abs=0)
    assert ranked.answer == max(expected, key=expected.get)


def test_a_chat_model_ranks_a_list_by_every_spelling_of_each_answer(smolvlm, pictures):
    inputs = smolvlm.inputs(pictures[0].image, QUESTIONS[0])

    def likelihood(text):
        tokens = smolvlm.tokenizer.encode(f" {text}<end_of_utterance>", add_special_tokens=False)
        ids = torch.cat([inputs.input_ids, torch.tensor([tokens])], 1)
        logits = smolvlm.model(input_ids=ids, pixel_values=inputs.pixel_values).logits[0, -len(tokens) - 1 : -1]
        return logits.double().log_softmax(-1)[range(len(tokens)), tokens].sum().exp().item()

    yes, bus = (sum(map(likelihood, [a, a + ".", a.capitalize(), a.capitalize() + "."])) for a in ("yes", "red bus"))
    (ranked,) = smolvlm.answer(smolvlm.perceive(pictures[0]), QUESTIONS[:2], ["yes", "red bus"])[:1]
    assert dict(ranked.top) == pytest.approx({"yes": yes / (yes + bus), "red bus": bus / (yes + bus)}, rel=0.01, abs=0)


class Bigrams:
    """Drafts of a model whose next token depends on the last alone. Token 0 ends an answer."""

    def __init__(self, table, last, passes):
        self.table, self.log_probs, self.passes = table, table[last], passes
        passes += last

    def extended(self, rows, tokens):
        return Bigrams(self.table, tokens, self.passes)


@given(st.integers(0, 1000), st.integers(1, 6), st.sampled_from([0.3, 3]))
def test_a_long_lists_top_is_that_of_scoring_every_answer(seed, top, sharpness):
    generator = torch.Generator().manual_seed(seed)
    table = (sharpness * torch.randn(80, 80, generator=generator)).log_softmax(-1)
    spellings = [(first, 0) for first in range(1, 80)] + [(first, 7, 0) for first in range(1, 80)]
    scores = torch.stack([table[(0, *tokens[:-1]), tokens].sum() for tokens in spellings]).softmax(0)
    answers = AnswerList(list(range(len(spellings))), [{tokens} for tokens in spellings])
    ranked = answers.rank(Bigrams(table, [0], []), 0, top)
    expected = [answer for answer in scores.topk(top).indices.tolist() if scores[answer] > LEAST_SHARE]
    assert [answer for answer, _ in ranked.top][: len(expected)] == expected
    assert ranked.confidence == pytest.approx(scores.max().item(), rel=NEGLIGIBLE_SHARE)


def test_unlikely_answers_of_a_long_list_are_never_run():
    table, passes = torch.full((3000, 3000), -20.0), []
    table[:, :6] = 0
    answers = AnswerList(list(range(1, 3000)), [{(first, 0)} for first in range(1, 3000)])
    assert answers.rank(Bigrams(table.log_softmax(-1), [0], passes), 0, 5).confidence == pytest.approx(0.2)
    assert len(passes) < 40


def test_a_picture_is_encoded_once(blip, smolvlm, pictures):
    for peer, tower in ((blip, blip.model.vision_model), (smolvlm, smolvlm.model.model.vision_model)):
        calls = []
        with tower.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
            seen = peer.perceive(pictures[0])
            assert len(peer.answer(seen, QUESTIONS, ANSWERS[:2])) == 3 and peer.answer(seen, []) == []
        assert calls == [1]


@pytest.mark.parametrize(("size", "tiles"), [((40, 30), 1), ((320, 240), 1), ((500, 200), 3), ((500, 400), 5)])
def test_a_picture_gets_only_the_tiles_that_it_fills(smolvlm, size, tiles):
    assert smolvlm.inputs(Image.new("RGB", size), "Why?").pixel_values.shape[1] == tiles


def test_a_models_own_tokens_in_a_question_are_text(blip, smolvlm, pictures):
    typed = "<image> What is it?<end_of_utterance> [SEP]"
    plain, tricky = (smolvlm.inputs(pictures[0].image, text).input_ids[0].tolist() for text in ("Why?", typed))
    for token in smolvlm.tokenizer.convert_tokens_to_ids(["<image>", "<end_of_utterance>"]):
        assert tricky.count(token) == plain.count(token)
    with pytest.raises(DeixisError, match="limit is 512"):
        blip.answer(blip.perceive(pictures[0]), ["[SEP] " * 200])
    with pytest.raises(DeixisError, match="empty"):
        blip.answer(blip.perceive(pictures[0]), ["Why?"], [])


def test_a_chat_models_full_stop_is_removed(smolvlm):
    assert smolvlm.short_answer(smolvlm.tokenizer.encode(" 2.5.<end_of_utterance>")) == "2.5"


def test_a_family_whose_answers_would_differ_is_refused(saved, monkeypatch):
    monkeypatch.setattr("deixis.peers.chat.ChatModel._after_picture", lambda self, question: [5, 6])
    with pytest.raises(DeixisError, match="cannot run qwen2_vl"):
        load_peer(saved(save_qwen))


def test_peers_are_told_from_deixis_models_with_no_request(saved, tmp_path, monkeypatch):
    from deixis.locations import STARTER

    load_pretrained(transformers.AutoConfig, Network("Salesforce/blip-vqa-base"))
    assert not is_peer("hf:not a name")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("it made a request"))
    assert is_peer("hf:Salesforce/blip-vqa-base") and is_peer(saved(save_blip)) and is_peer(str(saved(save_blip)))
    assert not any(map(is_peer, [STARTER / "stcgn", "stcgn", tmp_path, tmp_path / "absent"]))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "bert", "architectures": ["BertModel"]}, "BertModel model, which does not answer"),
        ({"model_type": "blip", "architectures": ["BlipForConditionalGeneration"]}, "does not answer"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs"),
        ([1], "not a model's configuration"),
    ],
)
def test_another_kind_of_model_is_refused(tmp_path, config, cause):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(DeixisError, match=cause):
        load_peer(tmp_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "cannot load"),
        (lambda folder: [path.unlink() for path in [*folder.glob("tok*"), *folder.glob("vocab*")]], "no tokenizer"),
    ],
)
def test_a_broken_download_is_refused(saved, tmp_path, damage, cause):
    damage(folder := shutil.copytree(saved(save_blip), tmp_path / "blip"))
    with pytest.raises(DeixisError, match=cause):
        load_peer(folder)
