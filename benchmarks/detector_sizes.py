"""The detector's recall and time at each input size: python -m benchmarks.detector_sizes LABELS.jsonl [PHOTOS]"""

import sys
import time
from dataclasses import replace

import numpy as np
import torch
from torchvision.ops import box_iou

from deixis.data.images import read_picture
from deixis.hardware import best_device, tune_cpu
from deixis.perception.detector import Detector
from deixis.perception.settings import Extractors
from recipes.coco import read_photos


def found(photo, detections):
    """How many true boxes have a detection of their own, with their label and an overlap above a half."""
    hits = 0
    for label in photo.labels:
        mine = detections.boxes[np.array([name == label for name in detections.labels], bool)]
        overlaps = box_iou(torch.as_tensor(mine), torch.tensor(photo.boxes(label)).float())
        for row in overlaps:
            if row.max() > 0.5:
                overlaps[:, row.argmax()], hits = 0, hits + 1
    return hits


def main(path, count=None):
    tune_cpu()
    photos, settings = read_photos(path)[: count and int(count)], Extractors()
    images, objects = [read_picture(photo.image).image for photo in photos], sum(len(photo.objects) for photo in photos)
    print(f"{len(photos)} photos, {objects} objects\n\n| Short side | Recall | Time |\n|---|---|---|")
    for size in (224, 320, 384, 480, 800):
        detector, start = Detector(replace(settings.detector, size=size), best_device()), time.perf_counter()
        detections = [detector(image, settings.min_score, settings.max_objects) for image in images]
        each = (time.perf_counter() - start) / len(photos)
        print(f"| {size} | {sum(map(found, photos, detections)) / objects:.1%} | {each * 1e3:.0f} ms |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
