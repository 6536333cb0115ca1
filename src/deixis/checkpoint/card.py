"""The model card of an export."""

from collections.abc import Sequence

from deixis.checkpoint.description import Description
from deixis.perception.licences import licence_of
from deixis.perception.settings import NO_DEPTH, networks_of

USE = {
    "open": 'deixis ask photo.jpg "Your question?" --model THIS_FOLDER',
    "choice": 'deixis choose photo.jpg "Your question?" -a "one answer" -a "another" --model THIS_FOLDER',
}
SCORE_NAMES = {"accuracy": "Accuracy", "q_a": "Q→A", "qa_r": "QA→R", "q_ar": "Q→AR"}


def model_card(description: Description, roles_used: Sequence[str], knows_its_questions: bool) -> str:
    """Markdown with the Hub's front matter. It quotes no question, answer or path."""
    networks = [
        f"| {role} | `{network.name}` | {licence_of(network) or 'not stated'} |"
        for role, network in networks_of(description.extractors)
        if role in roles_used and network.name != NO_DEPTH
    ]
    learnt = f" It learnt from {description.training_questions:,} questions." if description.training_questions else ""
    limits = [
        "It takes English only, and its scores hold only for pictures and questions like those that it learnt from.",
        *[f"It learnt {len(description.answers):,} answers, which `model.json` lists."] * bool(description.answers),
        *["It cannot tell that a question is unlike those that it learnt from."] * (not knows_its_questions),
        *["Its training was interrupted."] * (not description.finished),
    ]
    sections = [
        "---\nlibrary_name: deixis\npipeline_tag: visual-question-answering\n---",
        f"# A Deixis model: {description.kind.upper()}",
        f"It answers questions about a picture, and shows why.{learnt}",
        f"```sh\n{USE[description.family.task]}\n```",
        f"## Scores\n\n{_scores(description)}",
        "## Limits\n\n" + "\n".join(f"- {limit}" for limit in limits),
        "## Pretrained networks\n\nIt perceives with these frozen networks, each under its own licence.",
        "\n".join(["| Use | Network | Licence |", "|---|---|---|", *networks]),
    ]
    return "\n\n".join(sections) + "\n"


def _scores(description: Description) -> str:
    if not (scores := description.scores):
        return "None were recorded. Measure it on your own questions with `deixis eval`."
    named = [f"{name} {scores[key]:.1f}%" for key, name in SCORE_NAMES.items() if scores.get(key) is not None]
    low, high = scores["interval"]
    return (
        f"On {scores['questions']:,} held-out questions: {named[0]} (95% interval {low:.1f} to {high:.1f})"
        + "".join(f", {score}" for score in named[1:])
        + "."
    )
