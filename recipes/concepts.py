"""Pre-train grounding's map from appearance to word space, on the words of the training photos' captions."""

import copy
import re
from collections import Counter
from itertools import compress

import numpy as np
import torch
from torch.nn import functional

from deixis.checkpoint.folder import read_weights, write_weights
from deixis.hardware import best_device, fast_dtype, tune_cpu
from deixis.models.additions.grounding import Concepts
from deixis.models.inputs import Sizes
from deixis.models.layers import row_by_row
from deixis.models.ragged import take
from deixis.perception.loaded import lexicon
from deixis.perception.settings import Extractors
from deixis.progress import track
from deixis.tasks.batches import Batcher
from recipes.coco import read_rows, scenes_of, training_photos

EPOCHS, BATCH, MIN_PHOTOS, NOISE, DECAY = 12, 128, 3, 0.5, 1.0
FILLER = re.compile(r"an?|the|is|are|of|and|to|it|its|that|this|there|with|in|on|at|by|for|some|has|yes|no")


FOLDS, PREFIX = 4, "grounding.concepts."


def fold_of(whole_images):
    """A hash of each picture's own features, so that a batch needs to carry nothing else."""
    return (whole_images[:, :8].float() * 64).floor().long().sum(1) % FOLDS


def cross_fitted(fold_files):
    """For `customise`. In training, each photo gets its concepts from a map that never saw its captions.

    The real map has learnt the training photos' words a little by heart, and a model would come to trust it too much.
    """

    def use_other_folds(network):
        real = next(module for module in network.modules() if isinstance(module, Concepts))
        maps = [copy.deepcopy(real).requires_grad_(False).to(best_device()) for _ in fold_files]
        for concepts, weights in zip(maps, map(read_weights, fold_files), strict=True):
            concepts.load_state_dict({name: weights[PREFIX + name] for name in real.state_dict()})

        def replace_output(module, inputs, _):
            if module.training:
                (regions,) = inputs
                folds = regions.layout.spread(fold_of(regions.features[regions.layout.starts]))
                return torch.stack([concepts(regions) for concepts in maps])[folds, torch.arange(len(folds))]

        real.register_forward_hook(replace_output)

    return use_other_folds


def photo_words(data, photos):
    """For each photo: the words of its captions and of people's answers about it, and its labels."""
    texts = {photo.image: list(photo.captions) for photo in photos}
    for row in read_rows(data / "coco/train.jsonl"):
        if row["image"] in texts:
            texts[row["image"]].append(row["answer"])
    found = (re.findall("[a-z]+", " ".join(texts[photo.image]).lower()) for photo in photos)
    return [
        {word for word in words if not FILLER.fullmatch(word)} | set(photo.labels)
        for photo, words in zip(photos, found, strict=True)
    ]


def word_logits(concepts, regions, vectors):
    """I V each: by the whole picture, and by its best-fitting parts."""
    layout, device = regions.layout, regions.features.device
    with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
        looks = row_by_row(lambda rows: rows @ vectors.T, concepts(regions))
    starts, lengths = layout.tensor(layout.starts), layout.tensor(layout.lengths)[:, None]
    odds = looks.clamp(max=30).exp().index_fill(0, starts, 0)
    return take(looks, starts).float(), (layout.sum(odds) / (lengths - 1) + 1e-9).log()


def train_concepts(data, out, without_fold=None):
    torch.manual_seed(0)
    tune_cpu()
    photos = training_photos(data)
    scenes, words = scenes_of(photos), photo_words(data, photos)
    kept = [int(fold_of(torch.as_tensor(scene.features[:1]))) != without_fold for scene in scenes]
    photos, scenes, words = (list(compress(column, kept)) for column in (photos, scenes, words))
    counts = Counter(word for present in words for word in present)
    vocabulary = sorted(word for word, count in counts.items() if count >= MIN_PHOTOS)
    targets = torch.tensor(np.array([[word in present for word in vocabulary] for present in words])).float()
    batcher = Batcher(torch.device("cpu"), lexicon(Extractors().words), None, None, None)
    vectors = functional.normalize(torch.as_tensor(batcher.words(vocabulary)).float())
    # How common a word is stays out of the map, so that it says only what the picture adds.
    prior = torch.nn.Parameter(targets.mean(0).logit().repeat(2, 1) - 1)

    concepts = Concepts(Sizes(scenes[0].features.shape[1], vectors.shape[1]))
    for weight in concepts.parameters():
        torch.nn.init.zeros_(weight)
    groups = [{"params": concepts.parameters(), "weight_decay": DECAY}, {"params": [prior], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(photos)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [3e-3, 1e-2], total_steps=len(batches), pct_start=0.1)
    for batch in track(batches, "Concepts", len(batches)):
        regions = batcher.regions([scenes[index] for index in batch.tolist()], with_depth_images=False)
        regions.features.copy_(regions.features + NOISE * regions.features.std() * torch.randn_like(regions.features))
        logits = torch.stack(word_logits(concepts, regions, vectors)) + prior[:, None]
        loss = functional.binary_cross_entropy_with_logits(logits, targets[batch].expand_as(logits), reduction="sum")
        optimizer.zero_grad()
        (loss / len(batch)).backward()
        optimizer.step()
        schedule.step()

    write_weights(out, {PREFIX + name: weight for name, weight in concepts.state_dict().items()})
    return out
