"""Models that answer at once with made-up numbers, for tests of the server, the page and the figures."""

from types import SimpleNamespace

import numpy as np

from deixis.data.boxes import box_fractions, read_boxes, resolve_tags
from deixis.data.limits import check_choices, check_text
from deixis.tasks.traces import AnswerTrace, ChoiceTrace, Stage
from deixis.types import COLOUR_BINS, Parse, Scene

LABELS = ("dog", "person", "cup", "person", "dining table")
TILES = [(x / 3, y / 3, (x + 1) / 3, (y + 1) / 3) for y in range(3) for x in range(3)]
LONG_QUESTION = (
    "What is the color of the small round object that is standing on the wooden table "
    "to the left of the tall green glass bottle?"
)


def scene_of(image, objects=5, size=None, given=None):
    """Objects that overlap at random, then the nine tiles. The first is the only dog."""
    random = np.random.default_rng(objects)
    corners = random.uniform(0, 0.7, (objects, 2))
    boxes = np.hstack([corners, corners + random.uniform(0.05, 0.3, (objects, 2))])
    labels = [LABELS[1 + (index - 1) % 4 if index else 0] for index in range(objects)]
    if given is not None:
        boxes, labels = box_fractions(given, size), [box.label for box in given]
    count = 1 + len(labels) + len(TILES)
    return Scene(
        size=size or image.size,
        boxes=np.vstack([[0, 0, 1, 1], boxes, TILES]),
        labels=("", *labels, *[""] * len(TILES)),
        scores=np.ones(count),
        features=np.zeros((count, 1)),
        colours=np.zeros((count, COLOUR_BINS)),
        depth=random.random((8, 8)),
        extractor="stand-in",
        picture=image,
    )


def evidence(scene):
    """Mostly the first object; then the last tile, and the whole picture."""
    weights = np.zeros(len(scene.labels))
    weights[[1, -1, 0]] = 0.6, 0.25, 0.15
    return weights


def last_word_matters(words):
    return lambda: np.eye(len(words))[-1]


def answer_trace(scene, question, top=(("yes", 0.9), ("no", 0.1)), unsure=None):
    words, regions, random = tuple(question.split()), len(scene.labels), np.random.default_rng(0)
    edges = random.dirichlet(np.ones(regions), (2, regions)) * 0.3
    edges[:, :, 0] += 0.3  # every region hears the whole picture, and the tile in the middle
    edges[:, :, -5] += 0.4
    return AnswerTrace(
        scene=scene,
        question=question,
        parse=Parse(words, ("NOUN",) * len(words), tuple(range(-1, len(words) - 1)), ("dep",) * len(words)),
        top=list(top),
        attention=evidence(scene),
        instructions=random.dirichlet(np.ones(len(words)), 2),
        edges=edges,
        unsure=unsure,
        weigh_words=last_word_matters(words),
    )


def choice_trace(scene, question, answers, rationales=(), confidence=0.7):
    """The last option is always chosen."""
    stages, random, regions = [], np.random.default_rng(0), len(scene.labels)
    for subtask, options in (("answer", answers), ("rationale", rationales)):
        if options:
            *_, words = (resolve_tags(option, scene.labels).typed for option in options)
            probabilities = [0.3 / (len(options) - 1)] * (len(options) - 1) + [0.7]
            depths, adjustment = random.random(len(words)), random.normal(size=(regions + len(words), regions))
            weights = np.roll(evidence(scene), len(stages))
            stages.append(Stage(subtask, options, probabilities, len(options) - 1, words, depths, adjustment, weights))
    words = resolve_tags(question, scene.labels).typed
    return ChoiceTrace(scene, question, stages, words, confidence, weigh_words=last_word_matters(words))


class StandIn:
    """It answers every question with the picture's width, so that a test can tell which picture was meant."""

    def __init__(self, task, objects=5, confidence=0.9):
        self.objects, self.confidence = objects, confidence
        family, extractors = SimpleNamespace(task=task), SimpleNamespace(vision="stand-in")
        self.description = SimpleNamespace(kind=f"stand-in {task}", family=family, extractors=extractors)

    def perceive(self, picture, boxes=None):
        return scene_of(picture.image, self.objects, picture.size, None if boxes is None else read_boxes(boxes))

    def ask(self, scene, question, answers=None):
        check_text(question, "question")
        answer = check_text(answers[-1], "answer") if answers else f"{scene.size[0]} wide"
        unsure, confidence = ("unfamiliar question", 0.01) if question.startswith("¿") else (None, self.confidence)
        reply = {"question": question, "answer": answer, "confidence": confidence, "unsure": unsure}
        return SimpleNamespace(trace=answer_trace(scene, question, [(answer, confidence)], unsure), to_dict=reply.copy)

    def choose(self, scene, question, answers, rationales):
        rationales = check_choices(rationales, "rationale") if rationales else ()
        trace = choice_trace(scene, check_text(question, "question"), check_choices(answers, "answer"), rationales)
        return SimpleNamespace(trace=trace, to_dict={"answer": len(answers) - 1, "unsure": None}.copy)
