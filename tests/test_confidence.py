import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.scoring.calibration import calibration_error
from deixis.tasks import confidence


def test_an_overconfident_model_is_brought_into_line():
    random = np.random.default_rng(0)
    logits = -np.sort(-random.normal(0, 4, (4000, 3)).astype(np.float32))
    scores = (random.random(logits.shape) < 1 / (1 + np.exp(1 - logits / 3))).astype(float)
    errors = [
        calibration_error([confidence.open_confidences(row, fit)[0] for row in logits[2000:]], scores[2000:, 0])
        for fit in (confidence.UNCALIBRATED, confidence.fit_open(logits[:2000], scores[:2000].tolist()))
    ]
    assert errors[1] < 0.04 < 0.2 < errors[0]


@given(st.lists(st.floats(-30, 30, width=32), min_size=1, max_size=5), st.integers(0, 1))
def test_confidences_keep_the_models_order_even_from_one_question(logits, score):
    logits = np.array([sorted(logits, reverse=True)], np.float32)
    fitted = confidence.open_confidences(logits[0], confidence.fit_open(logits, [[float(score)] * logits.shape[1]]))
    assert (np.diff(fitted) <= 0).all() and 0 <= fitted[-1] <= fitted[0] <= 1


def test_the_temperature_recovers_a_known_one():
    random = np.random.default_rng(0)
    logits = [random.normal(0, 2, random.integers(2, 6)).astype(np.float32) for _ in range(2000)]
    labels = [int((row + random.gumbel(size=len(row))).argmax()) for row in logits]
    assert confidence.fit_choices([4 * row for row in logits], labels) == pytest.approx([0.25], abs=0.03)


def test_only_mostly_new_wording_lowers_confidence():
    known = set(confidence.familiar_words(["Is this a dog?"] * 3 + ["Is Ms Example ill?"]))
    assert len(known) == 4
    assert confidence.familiarity("Is this a quokka?", known) == 1
    assert confidence.familiarity("Ist das ein Hund?", known) == 0
