import html
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import write_rows

import deixis
from deixis.explain.sheet import Sheet

AWKWARD = ["<script>", "$x^$", "=1+1"]


def drawn(explanation):
    explanation.draw(sheet := Sheet())
    return sheet.figure.axes


def by_gid(panels, gid):
    return next(axes for axes in panels if axes.get_gid() == gid)


def widths(axes):
    return [bar.get_width() for bar in axes.patches]


def spying_on(network, work):
    outputs = []
    handle = network.register_forward_hook(lambda _, __, output: outputs.append(output))
    result = work()
    handle.remove()
    (output,) = outputs  # one pass both answers and explains
    return result, output


def test_the_answer_figure_draws_the_models_own_weights(answerer, cat):
    answer, output = spying_on(answerer.networks["answer"], lambda: answerer.ask(cat, "What color is the cat?"))
    panels = drawn(answer.explain())
    labels = dict(text.get_text().split() for text in panels[0].texts)
    assert labels and all(
        share == f"{output.attention[0, cat.names.index(name)]:.0%}" for name, share in labels.items()
    )
    assert widths(by_gid(panels, "probabilities")) == [candidate.confidence for candidate in answer.top]
    for step, edges in enumerate(output.edges):
        words, edges = output.instructions[0, step].cpu().numpy(), edges[0].cpu().numpy()
        np.testing.assert_allclose(widths(by_gid(panels, f"instruction-{step}")), words)
        np.testing.assert_allclose(by_gid(panels, f"map-{step}").images[0].get_array(), np.outer(words, edges.mean(0)))
        assert all(
            edges[receiver, sender] == weight for sender, receiver, weight in answer.trace.strongest_messages(step)
        )


def test_the_choice_figure_draws_the_models_own_depths(chooser, cat):
    choice, output = spying_on(
        chooser.networks["answer"], lambda: chooser.choose(cat, "What is it?", ["a red bus", "it is [cat1]"])
    )
    panels, regions = drawn(choice.explain()), len(cat.labels)
    adjustment, depths = (values[choice.answer].mean(0).cpu().numpy() for values in output.depth)
    np.testing.assert_allclose(
        by_gid(panels, "adjustment-answer").images[0].get_array(), adjustment[:, :regions], atol=1e-6
    )
    np.testing.assert_allclose(widths(by_gid(panels, "depths-answer")), depths[regions:], atol=1e-6)


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml"), ("html", b"<!doctype")]
)
def test_awkward_text_appears_as_typed_in_every_figure(cli, photos, tmp_path, suffix, start):
    (boxes := tmp_path / "boxes.json").write_text(
        json.dumps([{"label": text, "box": [9, 9, 90, 90]} for text in AWKWARD])
    )
    question, figure = " ".join(AWKWARD), tmp_path / f"why.{suffix}"
    for command in (["ask"], ["choose", *(f"--answer={text}" for text in AWKWARD)]):
        assert question in cli(*command, photos / "chelsea.png", question, "--boxes", boxes, "--explain", figure).stdout
        assert figure.read_bytes().startswith(start)
        if suffix == "svg":
            assert question in ElementTree.parse(figure).getroot().itertext()
        if suffix == "html":
            assert "<script" not in figure.read_text() and question in html.unescape(figure.read_text())


def test_the_report_is_self_contained_and_keeps_text_as_text(shapes, tmp_path):
    shutil.copy(shapes / "0.png", tmp_path / "=1+1 $x^$ &amp;.png")
    rows = [
        {"image": "=1+1 $x^$ &amp;.png", "question": f"{text} why?", "answer": text, "answer_type": text, "boxes": []}
        for text in AWKWARD
    ]
    result = deixis.evaluate(write_rows(tmp_path / "q.jsonl", rows), report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "shuffled" in result and "<script" not in page and str(tmp_path) not in page
    assert all(f"{text} why?" in html.unescape(page) for text in AWKWARD) and "=1+1 $x^$ &amp;.png" in html.unescape(
        page
    )
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_a_report_on_choices_has_all_three_subtasks(shapes, tmp_path):
    deixis.evaluate(shapes / "choices.jsonl", report=tmp_path / "report.html")
    assert all(name in (tmp_path / "report.html").read_text() for name in ("Q→A<", "QA→R", "Q→AR"))
