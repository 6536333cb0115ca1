import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.scoring.calibration import calibration_error
from deixis.tasks import choice, open_confidence
from deixis.tasks.wording import trust_in_wording


def test_an_overconfident_model_is_brought_into_line():
    random = np.random.default_rng(0)
    logits = -np.sort(-random.normal(0, 4, (4000, 3)).astype(np.float32))
    scores = (random.random(logits.shape) < 1 / (1 + np.exp(1 - logits / 3))).astype(float)
    errors = [
        calibration_error(
            [open_confidence.confidences(row.tolist(), fit, None)[0] for row in logits[2000:]], scores[2000:, 0]
        )
        for fit in (
            open_confidence.UNCALIBRATED,
            open_confidence.fit_calibration(logits[:2000].tolist(), scores[:2000].tolist()),
        )
    ]
    assert errors[1] < 0.04 < 0.2 < errors[0]


def test_long_questions_and_yes_or_no_get_their_own_confidence():
    random, Kind = np.random.default_rng(0), open_confidence.Kind
    chances = {Kind(False, 4): 0.6, Kind(False, 16): 0.2, Kind(True, 4): 0.85, Kind(True, 16): 0.85}
    kinds, logits = list(chances) * 500, [1.0, 0.0]
    scores = [[float(random.random() < chances[kind]), 0.0] for kind in kinds]
    calibration = open_confidence.fit_calibration([logits] * len(kinds), scores, kinds)
    for kind, chance in chances.items():
        assert open_confidence.confidences(logits, calibration, None, kind)[0] == pytest.approx(chance, abs=0.05)


@given(st.lists(st.floats(-30, 30, width=32), min_size=1, max_size=5), st.integers(0, 1))
def test_confidences_keep_the_models_order_even_from_one_question(logits, score):
    logits = sorted(logits, reverse=True)
    calibration = open_confidence.fit_calibration([logits], [[float(score)] * len(logits)])
    fitted = open_confidence.confidences(logits, calibration, held_out_pictures=1)
    assert (np.diff(fitted) <= 0).all() and fitted[-1] >= 0 and sum(fitted) <= 1


@given(st.integers(0, 500))
def test_no_answer_is_more_certain_than_the_held_out_pictures_support(pictures):
    most = (pictures + 1) / (pictures + 2) if pictures else 2 / 3
    assert open_confidence.confidences([40.0, -40.0], open_confidence.UNCALIBRATED, pictures)[0] <= most + 1e-6
    shares = choice.probabilities([40.0, -40.0], choice.UNCALIBRATED, pictures)
    assert shares[1] < shares[0] <= (pictures + 2) / (pictures + 3) + 1e-6 and sum(shares) == pytest.approx(1)


def test_the_temperature_recovers_a_known_one():
    random = np.random.default_rng(0)
    logits = [random.normal(0, 2, random.integers(2, 6)).astype(np.float32) for _ in range(2000)]
    labels = [int((row + random.gumbel(size=len(row))).argmax()) for row in logits]
    assert choice.fit_calibration([(4 * row).tolist() for row in logits], labels) == pytest.approx([0.25], abs=0.03)


def test_only_mostly_new_wording_lowers_a_starters_confidence():
    known = {zlib.crc32(word) for word in (b"is", b"this", b"a", b"dog")}
    assert (trust_in_wording("Is this a quokka?", known), trust_in_wording("Ist das ein Hund?", known)) == (1, 0)
