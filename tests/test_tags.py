import pytest

from deixis.data.boxes import resolve_tags
from deixis.types import DeixisError

LABELS = ("", "person", "dog", "person", "traffic light", "")


def test_a_label_alone_tags_the_only_box_that_has_it():
    tagged = resolve_tags("Is [Dog] by [traffic light] or [person2]?", LABELS)
    assert tagged.words == ("Is", "dog", "by", "traffic light", "or", "sam", "?")
    assert tagged.regions == (0, 2, 0, 4, 0, 3, 0)
    assert resolve_tags("[person]", ("", "person")).words == resolve_tags("[person1]", ("", "person")).words


@pytest.mark.parametrize(
    ("tag", "fault"), [("[person]", "could be any of 2"), ("[cat]", "names no box"), ("[dog2]", "names no box")]
)
def test_a_tag_that_names_no_one_box_lists_the_boxes(tag, fault):
    with pytest.raises(DeixisError, match=rf"{fault}.*the boxes are \[person1\] \[dog1\] \[person2\]"):
        resolve_tags(f"Where is {tag}?", LABELS)


@pytest.mark.parametrize("text", ["[sic]", "[...]", "[1]", "[cm]", "[in metres]", "[MASK]", "[ ]", "a [ b"])
def test_brackets_that_are_plainly_no_tag_stay_words(text):
    tagged = resolve_tags(text, LABELS)
    assert "".join(tagged.words) == text.replace(" ", "")
    assert "[" in tagged.words and not any(tagged.regions)
