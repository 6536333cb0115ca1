"""How much less, or more, often the starter is right for a wording than its calibration says."""

import torch
from torch.nn import functional

from deixis.data.questions import read_questions
from deixis.scoring.rules import example_score
from deixis.tasks.calibration import minimise
from deixis.tasks.open_confidence import is_yes_or_no
from deixis.tasks.wording import mean_meaning
from deixis.workflows.respondent import Asking

SPREAD = 1.4  # of the wordings' vectors: the larger, the less the fit is held back. Chosen by cross-validation


def fit_wording_calibration(model, held_out):
    """A weight for each number of a question's mean word vector, and then a constant."""
    examples = read_questions(held_out).examples
    scenes = model.scenes_of(examples)
    task, guesses = model.task(scenes), model.guesses(scenes, Asking())
    rows = [row for row, guess in enumerate(guesses) if not is_yes_or_no(guess.answers[0]) and not guess.doubt]
    meanings = torch.stack([torch.as_tensor(mean_meaning(model.words, task.wording(row))) for row in rows])
    odds = torch.tensor([model.result("", guesses[row], Asking()).confidence for row in rows]).logit()
    earned = torch.tensor([float(example_score(examples[row], guesses[row].answers[0])) for row in rows])
    usual = meanings.mean(0)
    gain = SPREAD / (meanings - usual).norm(dim=1).mean()

    def loss(weights):
        shifted = odds + gain * (meanings - usual) @ weights
        return functional.binary_cross_entropy_with_logits(shifted, earned, reduction="sum")

    weights = gain * minimise(loss, [0.0] * len(usual))
    return tuple(round(value, 4) for value in [*weights.tolist(), float(-usual @ weights)])
