"""Saved figures."""

import html
import re
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import DESKTOP, PHONE, assert_readable, chromium, overlapping, rectangles
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from PIL import Image
from stand_ins import LONG_QUESTION, answer_trace, choice_trace, scene_of

from deixis.explain.ablation_table import write_results
from deixis.explain.answer_figure import answer_panels
from deixis.explain.choice_figure import choice_panels
from deixis.explain.explanation import Explanation
from deixis.explain.photo import Mark, draw_photo
from deixis.explain.reason import plain_names, reasons_for
from deixis.explain.sheet import COLUMN, DPI, on_sheet, render
from deixis.types import Box, DeixisError

AWKWARD = ["<script>", "$x^$", "=1+1"]
ORANGE = (230, 120, 20)


def scene(objects=5, size=(400, 300)):
    return scene_of(Image.new("RGB", size, ORANGE), objects)


def laid_out(fill):
    """Each text of a figure with its edges in pixels, and the figure's own edges."""
    texts, page = [], {}

    def measure(figure):
        fill(figure)
        page.update(right=figure.bbox.width, bottom=figure.bbox.height)
        renderer = RendererAgg(1, 1, figure.dpi)
        for text in figure.axes[0].texts:
            left, top, right, bottom = text.get_window_extent(renderer).padded(-0.5).extents
            edges = {"left": left, "top": top, "right": right, "bottom": bottom}
            texts.append(edges | {"text": text.get_text(), "points": text.get_size(), "gid": text.get_gid()})
        figure.clear()  # nothing need be painted

    render(measure, "svg")
    return texts, page


def assert_clear(texts, page):
    assert not overlapping(texts)
    assert all(0 <= text["left"] <= text["right"] <= page["right"] for text in texts)
    assert all(0 <= text["top"] <= text["bottom"] <= page["bottom"] for text in texts)
    assert min(text["points"] for text in texts) * DPI / 72 >= 11


def written(panel, gid=None):
    texts, _ = laid_out(on_sheet(panel.draw, COLUMN))
    return [text["text"] for text in texts if gid in (None, text["gid"])]


def first_output(network, work):
    outputs = []
    handle = network.register_forward_hook(lambda _, __, output: outputs.append(output))
    result = work()
    handle.remove()
    return result, outputs[0]


def test_the_reason_is_one_plain_sentence():
    (reason,) = reasons_for(answer_trace(scene(), "Is it a dog"))
    assert reason.headline == "yes (90%)"
    assert reason.sentence == (
        "The answer rests most on dog1, the bottom right and the whole picture; the word “dog” mattered most."
    )


def test_a_guess_without_grounds_is_given_no_reason():
    (unfamiliar,) = reasons_for(answer_trace(scene(), "Is it a dog", [("no", 0.01)], "unfamiliar picture"))
    (doubtful,) = reasons_for(answer_trace(scene(), "Is it a dog", [("no", 0.3)], "low confidence"))
    assert (unfamiliar.headline, unfamiliar.regions, unfamiliar.words) == ("Not sure: unfamiliar picture", [], [])
    assert doubtful.headline == "Perhaps no (30%)"
    assert doubtful.sentence.startswith("Not sure: low confidence. The answer rests most on dog1")


def test_thin_evidence_and_punctuation_are_not_called_reasons():
    trace = answer_trace(scene(), "Is it a dog ?")
    (reason,) = reasons_for(replace(trace, attention=np.full(15, 1 / 15)))
    assert reason.sentence == "No one part of the picture decided the answer."
    assert reasons_for(replace(trace, weigh_words=lambda: np.array([0.13, 0, 0, 0, 0])))[0].words == []


def test_an_uncalibrated_model_shows_no_confidence():
    traces = answer_trace(scene(), "Why", [("yes", None)]), choice_trace(scene(), "Why", ["a", "b"], ["c", "d"], None)
    reasons = [reason for trace in traces for reason in reasons_for(trace)]
    assert [reason.headline for reason in reasons] == ["yes", "b", "Because d"]
    assert all(confidence is None for reason in reasons for _, confidence in reason.options)


def test_the_answer_figure_draws_the_models_own_weights(answerer, cat):
    answer, output = first_output(answerer.networks["answer"], lambda: answerer.ask(cat, "What color is the cat?"))
    texts, page = laid_out(answer.explain().fill)
    assert_clear(texts, page)
    strongest, names = answer.evidence[0], plain_names(cat)
    label = next(text["text"] for text in texts if text["gid"] == "label")
    assert label == f"{names[cat.names.index(strongest.name)]} {strongest.weight:.0%}"

    panels = {panel.title: panel for panel in answer_panels(answer.trace)}
    instructions = output.instructions[0].cpu().numpy()
    assert written(panels["Steering words"], "cell") == [f"{weight:.2f}" for weight in instructions.T.flat]
    for step, edges in enumerate(edges[0].cpu().numpy() for edges in output.edges):
        heaviest = instructions[step].max() * edges.mean(0).max()
        assert written(panels[f"Round {step + 1}: words against regions"], "cell")[0] == f"{heaviest:.2f}"
        shown = written(panels[f"Round {step + 1}: messages"])
        for sender, receiver, _ in answer.trace.strongest_messages(step):
            message = f"{names[sender]} → {names[receiver]} {edges[receiver, sender]:.0%}"
            assert {names[sender], names[receiver], message} <= set(shown)


def test_the_choice_figure_draws_the_models_own_depths(chooser, cat):
    choice, output = first_output(
        chooser.networks["answer"], lambda: chooser.choose(cat, "What is it?", ["a red bus", "it is [cat1]"])
    )

    def drawn(shift):
        stages = [replace(choice.trace.stages[0], depth_attention_shift=shift)]
        return {panel.title: panel for panel in choice_panels(replace(choice.trace, stages=stages))}

    assert choice.trace.stages[0].depth_attention_shift < 0.05 and list(drawn(0.001)) == ["Depth", "Answer: grounding"]
    panels = drawn(0.1)
    adjustment, depths = (values[choice.answer].mean(0).cpu().numpy() for values in output.depth)
    assert written(panels["Answer: pseudo depth"])[::2] == [f"{depth:.2f}" for depth in depths[len(cat.labels) :]]
    main = choice.trace.stages[0].evidence.argmax()
    cells = np.array(written(panels["Answer: adjustment"], "cell"), float).reshape(-1, 5)
    np.testing.assert_allclose(cells[5:, 0], adjustment[len(cat.labels) :, main], atol=0.0051)


@pytest.mark.parametrize(("objects", "size"), [(1, (400, 300)), (40, (2400, 200)), (40, (200, 900))])
def test_no_text_is_covered_or_small(objects, size):
    seen = scene(objects, size)
    options = ["[dog1] " + "is running fast " * 6, "W" * 60]
    traces = [answer_trace(seen, LONG_QUESTION), choice_trace(seen, "Why is [dog1] here?", options, options), seen]
    texts, page = laid_out(Explanation(traces).fill)
    assert_clear(texts, page)
    assert set(seen.objects) <= {text["text"] for text in texts}


@settings(max_examples=12)
@given(st.integers(1, 30), st.integers(1, 2000), st.integers(1, 2000), st.text("iW ", min_size=1, max_size=40))
def test_labels_find_room_on_any_picture(objects, width, height, name):
    seen = scene_of(None, objects, (width, height))
    marks = [Mark(region, name, "100%") for region in range(objects)]
    assert_clear(*laid_out(on_sheet(partial(draw_photo, scene=seen, max_height=2, marks=marks), COLUMN)))


def test_every_reason_comes_before_any_of_the_papers_panels():
    questions = ["Is it a dog", "What is it doing", "How many are there"]
    Explanation([answer_trace(scene(), question) for question in questions]).fill(figure := Figure())
    texts = [text.get_text() for text in figure.axes[0].texts]
    assert max(map(texts.index, questions)) < texts.index("Syntax tree")


def test_evidence_does_not_recolour_the_photo(tmp_path):
    seen = scene_of(Image.new("RGB", (400, 300), ORANGE), size=(400, 300), given=[Box("dog", (20, 40, 250, 280))])
    Explanation([answer_trace(seen, "Is it a dog")]).save(tmp_path / "why.png")
    is_orange = (np.asarray(Image.open(tmp_path / "why.png").convert("RGB"))[: 4 * DPI] == ORANGE).all(-1)
    rows, columns = np.nonzero(is_orange)
    assert is_orange[rows.min() : rows.max(), columns.min() : columns.max()].mean() > 0.8


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml"), ("html", b"<!doctype")]
)
def test_awkward_text_appears_as_typed_in_every_figure(tmp_path, suffix, start):
    seen = scene_of(None, size=(99, 99), given=[Box(text, (9, 9, 90, 90)) for text in AWKWARD])
    question, figure = " ".join(AWKWARD), tmp_path / f"why.{suffix}"
    Explanation([answer_trace(seen, question), choice_trace(seen, question, AWKWARD)]).save(figure)
    assert figure.read_bytes().startswith(start)
    if suffix == "svg":
        assert {question, *AWKWARD} <= set(ElementTree.parse(figure).getroot().itertext())
    if suffix == "html":
        page = figure.read_text(encoding="utf-8")
        assert "<script" not in page and question in html.unescape(page)
        assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_figures_and_tables_replace_only_what_deixis_wrote(tmp_path):
    runs = {"full": [{"accuracy": 50.0}], "rounds-1": [{"accuracy": 40.0}]}
    writers = {"why.svg": partial(Explanation([scene()]).save, tmp_path / "why.svg")}
    writers["results.csv"] = partial(write_results, tmp_path, runs)
    for name, write in writers.items():
        (tmp_path / name).write_text("my own")
        with pytest.raises(DeixisError, match="not overwritten"):
            write()
        assert (tmp_path / name).read_text() == "my own"
        write(force=True)
        write()
        assert (tmp_path / name).read_text() != "my own"


def test_the_html_figure_is_readable_on_a_phone(tmp_path):
    seen = scene(40)
    traces = [answer_trace(seen, LONG_QUESTION), choice_trace(seen, "Why?", ["a b", "c d"]), seen]
    Explanation(traces).save(tmp_path / "why.html")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "why.html").as_uri())
        for viewport in (DESKTOP, PHONE, {"width": 320, "height": 600}):
            page.set_viewport_size(viewport)
            assert_readable(page)
            labels = rectangles(page.locator("[id=label]:visible"))
            assert len(labels) > 40 and not overlapping(labels)
