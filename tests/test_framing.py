import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.perception.framing import unframed
from deixis.tasks.names import with_names
from deixis.types import Parse

QUESTIONS = ["What color is the bus?", "Is it a photo?", "What is this, a cat or a dog?", "Can you see a dog?"]
BEFORE = [
    "",
    "In this photo, ",
    "Hi! ",
    "Question: ",
    "Please, ",
    "Look at the image. ",
    "Answer in one word: ",
    "Sorry to bother you, ",
]
AFTER = ["", " Thanks!", "\nAnswer the question using a single word or phrase.", " Be brief.", " Short answer:"]


@given(st.sampled_from(BEFORE), st.sampled_from(QUESTIONS), st.sampled_from(AFTER))
def test_a_frame_is_left_out(before, question, after):
    assert unframed(before + question + after) == question


@pytest.mark.parametrize(
    "text",
    [
        "There is a dog. What color is it?",
        "In the background, what is there?",
        "There is a bus. Give its color.",
        "Where is it? Behind the man?",
        "Would you eat this? Why?",
        "Describe the picture.",
        "?",
    ],
)
def test_all_that_bears_on_the_question_stays(text):
    assert unframed(text) == text


@given(st.text(min_size=1).filter(str.strip))
def test_some_text_is_always_left(text):
    assert unframed(text).strip()


def test_a_name_of_two_words_is_read_as_one():
    words = ("Hot", "dog", "pencil", "box")
    parse = Parse(words, ("JJ", "NN", "NN", "NN"), (1, -1, 3, 1), ("amod", "ROOT", "compound", "appos"))
    assert with_names(words, {"hot dog"}, parse) == ["Hot", "hot dog", "pencil", "pencil box"]
    assert with_names(words, ()) == list(words)
