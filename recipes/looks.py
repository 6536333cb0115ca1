"""Make the packaged looks: python -m recipes.looks DATA

First SigLIP's mean vectors, and then the looks of the commonest words and names in the training files.
"""

import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.numpy import save_file

from deixis.cache.looks import Looks
from deixis.cache.texts import cached_parses
from deixis.data.example import Example
from deixis.data.images import read_picture
from deixis.data.limits import WORD
from deixis.hardware import best_device, tune_cpu
from deixis.perception.direct.siglip import PictureTower
from deixis.perception.looks import COMMON_FILE, USUAL_FILE, text_tower
from deixis.perception.regions import tile_boxes
from deixis.perception.settings import SIGLIP, Extractors
from deixis.progress import track
from deixis.tasks.names import with_names
from recipes.coco import read_lines, training_photos
from recipes.english import SYNONYMS, plural

PHOTOS_AVERAGED, WORDS_AVERAGED = 1000, 300
WORDS, NAMES, LONG_ANSWERS = 5200, 700, 250
PARSED_TEXTS = 70_000
MARKS = ["?", ".", ",", "!", ":", ";", "-", "'", '"', "'s", "n't", "(", ")", "/"]


def people_wrote(data):
    """Questions and captions, and answers."""
    files = "coco/train.jsonl", "more/train.jsonl", "more/train_gqa_style.jsonl", "more/train_wordings.jsonl"
    rows = [row for name in files for row in read_lines(data / name)]
    captions = [caption for photo in training_photos(data) for caption in photo.captions]
    return [*captions, *(row["question"] for row in rows)], [
        row["answer"].casefold() for row in rows if "answer" in row
    ]


def commonest(texts, count):
    return [text for text, _ in Counter(texts).most_common(count)]


def common_words(texts, count):
    return commonest((word for text in texts for word in WORD.findall(text.casefold())), count)


def write_usual(data):
    tower, pictures, regions = PictureTower(SIGLIP, best_device()), [], []
    for photo in track(training_photos(data)[:PHOTOS_AVERAGED], "Averaging", PHOTOS_AVERAGED):
        appearance = tower(read_picture(photo.image).image)
        boxes = np.vstack([tile_boxes(3), *(entry["box"] for entry in photo.objects)]).astype(np.float32)
        pictures.append(appearance.whole)
        regions.append(tower.describe(appearance, torch.as_tensor(boxes, device=best_device())))
    words = Random(0).sample(common_words(people_wrote(data)[0], 2000), WORDS_AVERAGED)
    means = {"picture": torch.vstack(pictures), "region": torch.vstack(regions), "text": text_tower(SIGLIP)(words)}
    USUAL_FILE.parent.mkdir(exist_ok=True)
    save_file({name: torch.as_tensor(rows).mean(0).cpu().numpy() for name, rows in means.items()}, USUAL_FILE)


def common_texts(data):
    texts, answers = people_wrote(data)
    labels = {label for photo in training_photos(data) for label in photo.labels}
    labels |= {name for names in SYNONYMS.values() for name in names}
    # A pair on the list is always read as one name, so only those that parse as a compound may be on it.
    parsed = [Example(number, "", text) for number, text in enumerate(texts[:PARSED_TEXTS])]
    parses = map(cached_parses(parsed, Extractors().parser), range(len(parsed)))
    names = commonest((name for parse in parses for name in with_names(parse.words, (), parse) if " " in name), NAMES)
    long_answers = commonest((answer for answer in answers if answer.count(" ") == 1), LONG_ANSWERS)
    long_answers = [answer for answer in long_answers if answer.split()[0] not in ("on", "in", "to", "no", "not", "at")]
    everything = [*MARKS, *common_words([*texts, *answers], WORDS), *names, *long_answers]
    return sorted({*everything, *labels, *map(plural, labels)})


def write_common(data):
    texts = common_texts(data)
    looks = Looks(SIGLIP).rare(texts).astype(np.float32)
    step_sizes = np.abs(looks).max(1) / 127
    arrays = {"steps": (looks / step_sizes[:, None]).round().astype(np.int8), "step_sizes": step_sizes}
    save_file(arrays | {"texts": np.frombuffer("\n".join(texts).encode(), np.uint8)}, COMMON_FILE)


def main(data):
    tune_cpu()
    if not USUAL_FILE.exists():
        write_usual(data)
    write_common(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
