"""The report for deciding whether to deploy."""

import html
import re
from types import SimpleNamespace

import numpy as np
import pytest
from browsing import DESKTOP, PHONE, assert_readable, chromium, png
from conftest import python
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import deixis
from deixis.data.example import Example, Questions
from deixis.explain import mistakes
from deixis.explain.coverage import cuts, suggested_min_confidence
from deixis.explain.report import write_report
from deixis.explain.report_tables import confusion_matrices, grade, recall_by_answer
from deixis.scoring.metrics import Pick, choice_outcome, open_outcome
from deixis.types import DeixisError

AWKWARD = ["</div><script>alert(1)</script>", "$x^$ &amp;", "=1+1"]
EPOCH = {"loss": 1.0, "right": 50.0}


def report(folder, examples, outcome, epochs=1, **options):
    history = {"answer": [EPOCH | {"epoch": number + 1} for number in range(epochs)]}
    description = SimpleNamespace(kind="stcgn", history=history)
    questions = Questions(folder / "sheet.csv", "table", examples)
    write_report(folder / "report.html", questions, outcome.scores, outcome, None, description, **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def sheet(rows, folder=None):
    """From (question, expected, said, confidence). The first is row 2, as under a header."""
    examples = [
        Example(index, f"{folder}/{index % 50}.png", question, "sheet.csv", index + 2, (expected,))
        for index, (question, expected, _, _) in enumerate(rows)
    ]
    return examples, open_outcome(examples, [row[2] for row in rows], [row[3] for row in rows])


TILES = [
    *[("Is it cracked?", "no", "no", 0.99)] * 6,
    *[("Is it cracked?", "yes", "no", 0.6)] * 3,
    ("is it  cracked", "Yes", "yes", 0.8),
    ("Which kind?", "brick", "slate", 0.7),
]


def test_recall_and_confusion_by_hand():
    graded = grade(*sheet(TILES), None)
    rows = [(row.answer, row.expected, row.recall, row.said, row.precision) for row in recall_by_answer(graded)]
    assert rows == [("no", 6, 100, 9, 66.67), ("yes", 4, 25, 1, 100), ("brick", 1, 0, 0, None)]
    (matrix,), _ = confusion_matrices(graded)
    assert (matrix.question, matrix.score, matrix.answers) == ("Is it cracked?", 70, ["no", "yes"])
    assert [row.counts for row in matrix.rows] == [[6, 0], [3, 1]]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=5, max_size=80))
def test_tables_count_every_question_once(pairs):
    examples = [Example(0, "", "How many?", answers=(str(expected),)) for expected, _ in pairs]
    outcome = SimpleNamespace(predicted=[str(b) for _, b in pairs], earned=[a == b for a, b in pairs], confidences=[])
    graded = grade(examples, outcome, None)
    (matrix,), _ = confusion_matrices(graded)
    assert sum(sum(row.counts) for row in matrix.rows) == len(pairs)
    assert sum(row.expected for row in recall_by_answer(graded)) == len(pairs)


def test_a_threshold_is_suggested_only_where_the_data_show_it():
    assert suggested_min_confidence([0.99] * 34, [1] * 34) is None
    assert suggested_min_confidence([0.99] * 35, [1] * 35) == 0
    assert suggested_min_confidence([0.99] * 35 + [0.65] * 10, [1] * 35 + [0] * 10) == 0.7
    assert suggested_min_confidence([0.99] * 1000, [0, 1] * 500) is None
    assert suggested_min_confidence([None] * 99, [1] * 99) is None
    assert suggested_min_confidence([], []) is None
    assert [(cut.kept, cut.accuracy) for cut in cuts([0.05, 0.1], [0, 1])] == [(2, 0.5), (1, 1)]


def test_a_suggested_threshold_holds_on_new_questions():
    random, suggestions = np.random.default_rng(0), []
    population = random.beta(3, 0.6, 50_000)  # the confidences of a calibrated model
    for _ in range(200):
        confidences = random.choice(population, 300)
        suggestions.append(suggested_min_confidence(confidences, random.random(300) < confidences))
    held = [population[population >= threshold].mean() >= 0.9 for threshold in suggestions if threshold is not None]
    assert len(held) > 180 and np.mean(held) >= 0.95


def test_suggesting_needs_no_matplotlib():
    code = "import sys, deixis.explain.coverage; sys.exit('matplotlib' in sys.modules)"
    assert python("-c", code).returncode == 0


def test_the_report_says_only_what_its_data_support(tmp_path):
    page = report(tmp_path, *sheet(TILES), baselines={"a lookup": 60.0})
    assert "too few" in page and "not clearly better" in page and "a lookup" in page
    assert "Training curves" not in page and "shuffled" not in page and "which kind" not in page
    page = report(tmp_path, *sheet(TILES * 20), epochs=2, baselines={"a lookup": 20.0})
    assert "--min-confidence 0.8<" in page and "Training curves" in page and "not clearly better" not in page
    page = report(tmp_path, *sheet([(*row[:3], None) for row in TILES]))
    assert "never calibrated" in page and "Calibration" not in page


def test_the_report_replaces_only_what_deixis_wrote(tmp_path):
    (tmp_path / "report.html").write_text("my own")
    with pytest.raises(DeixisError, match="not overwritten"):
        report(tmp_path, *sheet(TILES))
    assert "Recall" in report(tmp_path, *sheet(TILES), force=True)


def test_wrong_rationales_are_mistakes(tmp_path):
    options = {"choices": ("a", "b"), "label": 0, "rationales": ("right why", "wrong why"), "rationale_label": 0}
    examples = [Example(row, "a.png", "Why?", row=row, **options) for row in (1, 2)]
    picks = [Pick(0, [0.9, 0.1], {0: [0.2, 0.8]})] * 2
    page = report(tmp_path, examples, choice_outcome(examples, picks), picks=picks)
    assert "There are none" not in page and "All 2 are here" in page and "wrong why" in page


def test_every_mistake_can_be_found_paged_and_enlarged(tmp_path, monkeypatch):
    monkeypatch.setattr(mistakes, "MOST_PICTURES", 30)
    for number in range(50):
        (tmp_path / f"{number}.png").write_bytes(png(400))
    rows = [(f"{AWKWARD[index % 3]} why?", AWKWARD[index % 2], "no", 0.9 - index / 100) for index in range(42)]
    text = report(tmp_path, *sheet([*rows, *[("Fine?", "yes", "yes", 0.9)] * 40], tmp_path), epochs=3)
    assert "<script>alert" not in text and str(tmp_path) not in text and "holds 30 of their 42 pictures" in text
    assert all(f"{awkward} why?" in html.unescape(text) for awkward in AWKWARD)
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', text))
    with chromium() as browser:
        page = browser.new_page()

        def rows_shown():
            return [int(row) for row in re.findall(r"row (\d+),", page.locator("#gallery").inner_text())]

        for viewport in (DESKTOP, PHONE):
            page.set_viewport_size(viewport)
            page.goto((tmp_path / "report.html").as_uri())
            expect(page.locator("#shown")).to_have_text("1–24 of 42")
            assert_readable(page)
            first = rows_shown()
            page.get_by_role("button", name="Next").click()
            assert first + rows_shown() == list(range(2, 44))
            page.locator("#expected").select_option(AWKWARD[1])
            page.locator("#search").fill("<SCRIPT>")
            assert rows_shown() == list(range(5, 44, 6))
            page.locator("#search").fill("row 7")
            assert rows_shown() == [7]
            small = page.locator("#gallery img").bounding_box()
            page.locator("#gallery img").click()
            assert page.locator("dialog img").bounding_box()["height"] > 1.5 * small["height"]


def test_eval_writes_a_report_with_all_three_subtasks(shapes, tmp_path):
    deixis.evaluate(shapes / "choices.jsonl", report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in ("Q→A<", "QA→R", "Q→AR", "Pictures shuffled"))
