"""Whether full-size photos and small copies get the same answers: python -m benchmarks.photo_sizes QUESTIONS [MODEL]"""

import functools
import io
import sys

import numpy as np
from PIL import Image

import deixis
from deixis.data.questions import read_questions
from deixis.scoring.metrics import open_scores, percent


def small_copy(path, side=224):
    image = Image.open(path).convert("RGB")
    size = [round(length * side / min(image.size)) for length in image.size]
    image.resize(size, Image.Resampling.LANCZOS).save(jpeg := io.BytesIO(), "JPEG", quality=75)
    return jpeg.getvalue()


def main(path, model=None):
    model, examples = deixis.load(model), read_questions(path).examples
    perceive = functools.cache(lambda image, small: model.perceive(small_copy(image) if small else image))
    full, small = (
        [model.ask(perceive(e.image, reduced), e.question).answer for e in examples] for reduced in (False, True)
    )
    print(f"The same answer to {np.mean(np.array(full) == small):.1%} of {len(examples)} questions")
    print(
        f"Accuracy: {percent(open_scores(examples, full))} at full size, {percent(open_scores(examples, small))} small"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
