"""Rows that a model labelled: BLIP's answers, and people's answers that SigLIP matched to other photos."""

import numpy as np
import torch

from deixis.data.limits import WORD
from deixis.perception.looks import common_looks
from recipes.coco import row
from recipes.teacher_words import FREE

FULL_MARKS, PANEL = 3, 10  # by the VQA rule, three of ten answers make a target of 1
NO_VOTE = "(no vote)"
LEAST_BELIEF = 0.1  # below it, even the teacher's best answer is a guess
FINDS = 2.0  # how much more than usual a photo must look like a word, in about standard deviations
CANDIDATES, MATCHES = 3, 60


def with_votes(taught, answers, random):
    """The teacher's probabilities as a panel, whose soft target equals them on average."""
    for each in taught:
        top = {answer: chance for answer, chance in each["top"].items() if answer in answers}
        if top and max(top.values()) >= LEAST_BELIEF:
            chances = np.array(list(top.values())) ** 1.5  # its training was smoothed, so it is too modest
            marks = (random.random() + np.arange(FULL_MARKS)) / FULL_MARKS
            votes = [list(top)[drawn] for drawn in np.searchsorted(np.cumsum(chances) / chances.sum(), marks)]
            panel = votes + [NO_VOTE] * (PANEL - FULL_MARKS)
            yield {"image": each["image"], "question": each["question"], "answers": panel}


def borrowed(wordings, photos, scenes, answers, random):
    """People's questions about photos that we lack, each given to a photo that shows its words and its answer."""
    common = common_looks()
    usable = []
    for wording in wordings:
        words, answer = WORD.findall(wording["question"].casefold()), wording["answer"]
        is_seen = not (answer.isdigit() or answer in ("yes", "no", "left", "right"))
        if is_seen and answer in answers and all(word in common for word in [*words, *answer.split()]):
            needed = sorted({word for word in words if word.isalpha() and word not in FREE})
            usable.append((wording, needed, [answer] if answer in common else answer.split()))
    vocabulary = sorted({word for _, needed, given in usable for word in needed + given})
    places = {word: place for place, word in enumerate(vocabulary)}
    shows = _how_much_shown(common(vocabulary), scenes)
    for wording, needed, given in usable:
        of_answer = shows[[places[word] for word in given]].mean(0)
        of_question = shows[[places[word] for word in needed]].mean(0) if needed else torch.zeros_like(of_answer)
        # Only a random part of the photos is searched, or a few would get all the questions.
        offered = torch.arange(random.randrange(CANDIDATES), len(photos), CANDIDATES)
        best = int(offered[random.choice((of_answer + of_question)[offered].topk(CANDIDATES).indices.tolist())])
        if of_answer[best] > FINDS and (of_question[best] > FINDS / 2 or not needed):
            yield row(photos[best], wording["question"], wording["answer"])


def rematched(rows, photos, scenes, random, copies):
    """Multiple-choice rows again, put for each of their choices to `copies` photos that show it and not the others."""
    common = common_looks()

    def content(text):
        return [word for word in WORD.findall(text.casefold()) if word.isalpha() and word in common]

    vocabulary = sorted(
        {word for each in rows for text in (each["question"], *each["choices"]) for word in content(text)}
    )
    places, shows = {word: place for place, word in enumerate(vocabulary)}, _how_much_shown(common(vocabulary), scenes)

    def shown(words):
        return shows[[places[word] for word in words]].mean(0) if words else torch.zeros(len(photos))

    for each in rows:
        of_question = shown([word for word in content(each["question"]) if word not in FREE])
        of_choices = torch.stack([shown(content(choice)) for choice in each["choices"]])
        best, labels = of_choices.max(0)
        for label in range(len(each["choices"])):
            fits = torch.where((labels == label) & (best > FINDS), best + of_question / 2, -torch.inf)
            values, found = fits.topk(MATCHES)
            found = found[values.isfinite()].tolist()
            for photo in random.sample(found, min(copies, len(found))):
                yield each | {"image": photos[photo].image, "label": label}


def _how_much_shown(looks, scenes):
    """For each word and photo: the mean of the whole picture's likeness and its best region's, standardised."""
    looks, shows = torch.as_tensor(looks).float(), torch.empty(len(looks), len(scenes))
    for column, scene in enumerate(scenes):
        likeness = torch.as_tensor(scene.features).float() @ looks.T
        shows[:, column] = likeness[0] + likeness.amax(0)
    return (shows - shows.mean(1, keepdim=True)) / shows.std(1, keepdim=True)
