"""Commands about one picture."""

import gc
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from deixis.cli import options as o
from deixis.cli.output import evidence_line, show, trust_text

PICTURE_NAME = re.compile(r"\S+\.(jpe?g|png|webp|tiff?|bmp|gif|hei[cf]|avif|jp2|p[bgpn]m)", re.IGNORECASE)


class Figure(NamedTuple):
    path: Path | None
    force: bool

    def draw(self, traces: Sequence[Any]) -> None:
        if self.path:
            from deixis.explain.explanation import Explanation

            Explanation(traces).save(self.path, force=self.force)


def ask(
    image: o.Picture,
    questions: Annotated[list[str], Argument(metavar="QUESTION...", help="Each in quotes.")],
    answers: o.OwnAnswers = None,
    model: o.Model = None,
    boxes: o.Boxes = None,
    explain: o.Explain = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Answer open questions about a picture."""
    for question in questions:
        _check_question(question)
    figure = Figure(explain, force)
    answerer, scene = _look(image, model, "open", boxes, figure)
    results = [answerer.ask(scene, question, answers) for question in questions]
    for answer in results:
        line = f"{answer.question}  {answer.answer} {trust_text(answer.confidence, answer.unsure)}"
        show(answer.to_dict(), as_json, [line, *evidence_line(answer.evidence)])
    figure.draw([answer.trace for answer in results])


def choose(
    image: o.Picture,
    question: Annotated[str, Argument(help="It may tag a box, as in [person1]; see `deixis boxes`.")],
    answers: Annotated[list[str], o.option("An answer; give 2 to 8.", "-a", "--answer", metavar="TEXT")],
    rationales: Annotated[
        list[str] | None, o.option("A rationale; none, or 2 to 8.", "-r", "--rationale", metavar="TEXT")
    ] = None,
    boxes: o.Boxes = None,
    model: o.Model = None,
    explain: o.Explain = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Pick an answer, and the rationale for it."""
    from deixis.data.limits import check_choices

    _check_question(question)
    check_choices(answers, "answer")
    if rationales:
        check_choices(rationales, "rationale")
    figure = Figure(explain, force)
    chooser, scene = _look(image, model, "choice", boxes, figure)
    choice = chooser.choose(scene, question, answers, rationales)

    def option_lines(texts: list[str], probabilities: list[float], chosen: int) -> list[str]:
        shares = ["" if choice.confidence is None else f"{probability:4.0%}" for probability in probabilities]
        return [f"{'>' if index == chosen else ' '} {shares[index]}  {text}" for index, text in enumerate(texts)]

    lines = [f"{question}  {trust_text(choice.confidence, choice.unsure)}" if choice.unsure else question]
    lines += [*option_lines(answers, choice.answer_probabilities, choice.answer), *evidence_line(choice.evidence)]
    if rationales:
        lines += ["because", *option_lines(rationales, choice.rationale_probabilities, choice.rationale)]
    show(choice.to_dict(), as_json, lines)
    figure.draw([choice.trace])


def boxes(
    image: o.Picture,
    boxes: o.Boxes = None,
    model: o.Model = None,
    explain: o.Explain = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """List a picture's boxes, by the names that tags use."""
    figure = Figure(explain, force)
    _, scene = _look(image, model or "pptmco", None, boxes, figure)
    objects = scene.objects
    lines = [f"[{name}]  {' '.join(f'{corner:.0f}' for corner in box.box)}" for name, box in objects.items()]
    show(
        [{"name": name, **box._asdict()} for name, box in objects.items()], as_json, lines or ["No objects were found."]
    )
    figure.draw([scene])


def serve(
    model: Annotated[
        list[str] | None, o.option("A model; give one of each kind for both. Default: the starters.", metavar="DIR")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but this machine's own needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(envvar="DEIXIS_TOKEN", help="Default: a new one, where one is needed.")] = None,
) -> None:
    """Serve the web page and its JSON API."""
    from deixis.progress import note

    note("Starting...")
    from deixis.web.server import run

    run(model or ["stcgn", "pptmco"], host, port, token)


def _check_question(question: str) -> None:
    from deixis.data.limits import check_text
    from deixis.types import DeixisError

    check_text(question, "question")
    if PICTURE_NAME.fullmatch(question) or ("." in question and os.path.isfile(question)):
        raise DeixisError(
            f"{question}: is a file's name, not a question. For several pictures: deixis predict FOLDER -q QUESTION"
        )


def _look(image: Path, model: str | None, task: str | None, boxes: Path | None, figure: Figure) -> tuple[Any, Any]:
    """The model and the scene. The user's files are checked first, before seconds go on importing torch."""
    from deixis.data.boxes import read_boxes_file
    from deixis.data.images import read_picture
    from deixis.outputs import check_output
    from deixis.types import DeixisError

    picture = read_picture(image)
    given = read_boxes_file(boxes, picture.size) if boxes else None
    if figure.path:
        from deixis.explain.explanation import figure_format

        figure_format(figure.path)
        check_output(figure.path, figure.force, [image])
    with _no_garbage_collection():
        from deixis.workflows.loading import load_for, load_own
        from deixis.workflows.model import Model

        loaded = load_for(model, task) if task else load_own(model)
        if (figure.path or boxes) and not isinstance(loaded, Model):
            raise DeixisError(f"--explain and --boxes are for Deixis's own models, and {loaded.name} is not one")
        return loaded, loaded.perceive(picture, given)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Loading makes a great many objects and frees few, so searching them, then and at exit, is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
