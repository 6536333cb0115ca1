import random

from conftest import write_rows
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deixis.peers import PeerAnswer
from recipes.coco import is_held_out
from recipes.teacher_labels import LABELS, label_photos, read_labels
from recipes.teacher_questions import Wordings, stated_words, templated
from recipes.teacher_words import KIND_OF

FITTING = ["What color is the dog's collar?", "What is he wearing?", "How many dogs are there?", "Is it sunny?"]
UNFITTING = ["What is she wearing?", "Is the dog on a bus?", "Is there no dog?", "Is the dog on the left?"]
WORDINGS = [{"question": question, "answer": "yes"} for question in FITTING + UNFITTING]


def test_only_wordings_whose_every_word_suits_the_photo_are_put_to_it():
    stated = stated_words(["A man with a dog."])
    chosen = {each for seed in range(9) for each in Wordings(WORDINGS).fitting(stated, 9, random.Random(seed))}
    assert chosen == set(FITTING)
    assert "dog" not in stated_words(["Two hot dogs"])


@given(st.sets(st.sampled_from(sorted(KIND_OF)), max_size=4), st.integers(0, 99))
def test_templates_are_filled_whatever_the_photo_shows(nouns, seed):
    for question in templated(nouns, 7, random.Random(seed)):
        assert question.endswith("?") and not any(gap in question for gap in ("{", "  ", " ?"))


class SeesDogs:
    def perceive(self, picture):
        return picture.size

    def read(self, seen, questions):
        return questions

    def write(self, read):
        return [PeerAnswer("dog", 0.7, (("dog", 0.7),)) for _ in read]


def test_a_job_cut_off_in_mid_line_carries_on_to_the_same_labels(tmp_path):
    for folder in ("coco", "more/osie"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ["coco/train.jpg", "coco/val.jpg", *(f"more/osie/{number}.webp" for number in range(5))]:
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    write_rows(tmp_path / "coco/labels_train.jsonl", [{"image": "train.jpg", "objects": [], "captions": ["A man."]}])
    write_rows(tmp_path / "more/train_wordings.jsonl", WORDINGS)
    for name in ("coco/train", "more/train", "more/train_gqa_style"):
        write_rows(tmp_path / f"{name}.jsonl", [])
    label_photos(SeesDogs(), tmp_path, work := tmp_path / "work")
    whole = read_labels(work)
    photos = [tmp_path / "coco/train.jpg", *(tmp_path / "more/osie").iterdir()]
    assert any(map(is_held_out, photos))
    assert {row["image"] for row in whole} == {str(photo) for photo in photos if not is_held_out(photo)}
    assert {row["source"] for row in whole} == {"survey", "template", "people"}
    text = (work / LABELS).read_text()
    (work / LABELS).write_text(text[: len(text) // 2 - 9])
    assert 0 < len(read_labels(work)) < len(whole)
    label_photos(SeesDogs(), tmp_path, work)
    assert read_labels(work) == whole
