"""Commands about one picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from deixis.cli import options as o
from deixis.cli.output import show


def ask(
    image: o.Picture,
    questions: Annotated[list[str], Argument(metavar="QUESTION...", help="Each in quotes.")],
    model: o.Model = None,
    boxes: o.Boxes = None,
    explain: o.Explain = None,
    as_json: o.Json = False,
) -> None:
    """Answer open questions about a picture."""
    from deixis.data.limits import check_text

    for question in questions:
        check_text(question, "question")
    answerer, scene = _look(image, model, "stcgn", boxes, explain)
    answers = [answerer.ask(scene, question) for question in questions]
    for answer in answers:
        show(answer.to_dict(), as_json, [f"{answer.question}  {answer.answer} ({answer.confidence:.0%})"])
    _draw([answer.trace for answer in answers], explain)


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
    as_json: o.Json = False,
) -> None:
    """Pick an answer, and the rationale for it."""
    from deixis.data.limits import check_choices, check_text

    check_text(question, "question")
    check_choices(answers, "answer")
    if rationales:
        check_choices(rationales, "rationale")
    chooser, scene = _look(image, model, "pptmco", boxes, explain)
    choice = chooser.choose(scene, question, answers, rationales)
    lines = [question]
    for stage in choice.trace.stages:
        lines += ["because"] * (stage.subtask == "rationale")
        for index, (text, probability) in enumerate(zip(stage.options, stage.probabilities, strict=True)):
            lines.append(f"{'>' if index == stage.chosen else ' '} {probability:4.0%}  {text}")
    show(choice.to_dict(), as_json, lines)
    _draw([choice.trace], explain)


def boxes(
    image: o.Picture, boxes: o.Boxes = None, model: o.Model = None, explain: o.Explain = None, as_json: o.Json = False
) -> None:
    """List a picture's boxes, by the names that tags use."""
    objects = (scene := _look(image, model or "pptmco", None, boxes, explain)[1]).objects
    lines = [f"[{name}]  {' '.join(f'{corner:.0f}' for corner in box.box)}" for name, box in objects.items()]
    show(
        [{"name": name, **box._asdict()} for name, box in objects.items()], as_json, lines or ["No objects were found."]
    )
    _draw([scene], explain)


def serve(
    model: Annotated[
        list[str] | None, o.option("A model; give one of each kind for both. Default: the starters.", metavar="DIR")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but this machine's own needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(envvar="DEIXIS_TOKEN", help="Default: a new one, where one is needed.")] = None,
) -> None:
    """Serve the web page and its JSON API."""
    from deixis.web.server import run

    run(model or ["stcgn", "pptmco"], host, port, token)


def _look(image: Path, model: str | None, kind: str | None, boxes: Path | None, figure: Path | None) -> tuple[Any, Any]:
    """The model and the scene. The user's files are checked first, before seconds go on importing torch."""
    from deixis.data.boxes import read_boxes_file
    from deixis.data.images import read_picture
    from deixis.types import DeixisError

    picture = read_picture(image)
    given = read_boxes_file(boxes, picture.size) if boxes else None
    if figure:
        from deixis.explain.explanation import figure_format

        figure_format(figure)
        if figure.exists() and figure.samefile(image):
            raise DeixisError(f"{figure}: that is the picture itself; name another file for the figure")
    from deixis.workflows.loading import load, load_kind

    loaded = load_kind(model, kind) if kind else load(model)
    return loaded, loaded.perceive(picture, given)


def _draw(traces: Sequence[Any], path: Path | None) -> None:
    if path:
        from deixis.explain.explanation import Explanation

        Explanation(traces).save(path)
