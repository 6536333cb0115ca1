"""Train the depth head: python -m recipes.depth_head DATA

DATA holds depth/nyu-train (Kinect depth) and coco/labels_train.jsonl (boxes, for weak labels outdoors).
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import save_file
from torch.nn import functional

from deixis.data.images import read_picture
from deixis.hardware import best_device
from deixis.perception.backbone import Backbone
from deixis.perception.depth import DepthHead
from deixis.perception.settings import Extractors
from deixis.progress import track

OUT = Path(__file__).parents[1] / "src/deixis/starter/depth/depth_head.safetensors"
PHOTOS, STEPS, BATCH, PAIRS, SIDE = 1600, 1500, 12, 512, 48


def kinect_depth(path):
    """Inverse depth in [0, 1]; NaN where nothing was measured."""
    values = np.asarray(Image.open(path).resize((SIDE, SIDE), Image.Resampling.NEAREST), np.float32)
    return torch.from_numpy(np.where(values > 0, values / 255, np.nan))


def weak_depth(objects):
    """An object is as near as the bottom of its box, and the background as near as it is low."""
    centres = (torch.arange(SIDE) + 0.5) / SIDE
    y, x = torch.meshgrid(centres, centres, indexing="ij")
    nearness = y * 0.8
    for left, top, right, bottom in sorted((entry["box"] for entry in objects), key=lambda box: box[3]):
        across, down = (2 * x - left - right) / (right - left + 1e-6), (2 * y - top - bottom) / (bottom - top + 1e-6)
        nearness[(across.abs() < 1) & (down.abs() < 1)] = torch.nan  # a box's rim may be either
        nearness[across**2 + down**2 < 0.55] = bottom * 0.8 + 0.1
    return nearness


def perceive(pairs, backbone):
    """Samples, grouped by the shape of their grid so that they stack."""
    by_shape = defaultdict(list)
    for image, target in track(pairs, "perceiving", len(pairs)):
        whole, grid = backbone(image)
        by_shape[grid.shape].append((grid.half().cpu(), whole.cpu(), target))
    return list(by_shape.values())


def ranking_loss(predicted, target):
    """Logistic loss on random pairs of points whose targets clearly differ."""
    first, second = torch.randint(SIDE * SIDE, (2, PAIRS))
    gap = target.flatten(1)[:, first] - target.flatten(1)[:, second]
    predicted_gap = predicted.flatten(1)[:, first] - predicted.flatten(1)[:, second]
    clear = gap.abs() > 0.08
    return functional.softplus(-8 * predicted_gap[clear] * gap[clear].sign()).mean()


def predict_batch(head, groups, random):
    sizes = np.array([len(group) for group in groups])
    group = groups[random.choice(len(groups), p=sizes / sizes.sum())]
    chosen = random.choice(len(group), min(BATCH, len(group)), replace=False)
    grid, whole, target = map(torch.stack, zip(*(group[index] for index in chosen), strict=True))
    predicted = head(functional.dropout2d(grid.float(), 0.1), functional.dropout(whole, 0.5))
    return functional.interpolate(predicted[:, None], (SIDE, SIDE), mode="bilinear")[:, 0], target


def main(data):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    backbone = Backbone(Extractors().backbone, best_device())
    rooms = []
    for path in sorted((data / "depth/nyu-train").glob("*.jpg")):
        image, target = read_picture(path).image, kinect_depth(path.with_suffix(".depth.png"))
        rooms.append((ImageOps.mirror(image), target.flip(1)) if len(rooms) % 2 else (image, target))
    rows = [json.loads(line) for line in (data / "coco/labels_train.jsonl").read_text().splitlines()]
    rows = [row for row in rows if row["objects"]][:PHOTOS]
    photos = [(read_picture(data / "coco" / row["image"]).image, weak_depth(row["objects"])) for row in rows]
    rooms, photos = perceive(rooms, backbone), perceive(photos, backbone)

    head = DepthHead()
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, total_steps=STEPS, pct_start=0.1)
    for _ in track(range(STEPS), "training", STEPS):
        predicted, target = predict_batch(head, rooms, random)
        measured = target.isfinite()
        loss = ranking_loss(predicted, target) + 2 * functional.l1_loss(predicted[measured], target[measured])
        loss = loss + 0.4 * ranking_loss(*predict_batch(head, photos, random))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    OUT.parent.mkdir(exist_ok=True)
    save_file({name: weight.half() for name, weight in head.state_dict().items()}, OUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
