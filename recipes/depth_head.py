"""Train the depth head: python -m recipes.depth_head DATA WORK

It learns rooms from depth/nyu-train's Kinect depth, and everything else from DPT, whose labels are model-labelled
and kept in WORK.
"""

import sys
from pathlib import Path
from random import Random

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch.nn import functional
from transformers import DPTForDepthEstimation

from deixis.data.images import read_picture
from deixis.files import replacing
from deixis.hardware import best_device, fast_dtype, tune_cpu
from deixis.locations import STARTER
from deixis.perception.depth import DepthHead, to_z
from deixis.perception.depth_models import UNUSED_WEIGHTS
from deixis.perception.direct.siglip import PictureTower
from deixis.perception.packing import pack_linear_layers
from deixis.perception.pixels import to_pixels
from deixis.perception.pretrained import load_model
from deixis.perception.settings import DEPTH_HEAD_FILE, SIGLIP, Network
from deixis.progress import note, track
from recipes.coco import training_photos

TEACHER = Network("Intel/dpt-large", "bc15f29aa3a80d532f2ed650b5e16ac48d8958f9", 224)
COCO_PHOTOS, IMAGENET_PHOTOS, HELD_OUT = 600, 100, 50
WIDTH, STEPS, ROOMS_A_STEP, PHOTOS_A_STEP, PAIRS, SIDE = 96, 1500, 6, 10, 1024, 28
CLEAR_GAP = 0.08  # of a picture's range of depths
GRID_DROPOUT = 0.2


def kinect_depth(path):
    """Inverse depth in [0, 1]; NaN where nothing was measured."""
    values = np.asarray(Image.open(path).resize((SIDE, SIDE), Image.Resampling.NEAREST), np.float32)
    return torch.from_numpy(np.where(values > 0, values / 255, np.nan))


def taught_photos(data):
    random = Random(0)
    photos = [Path(photo.image) for photo in random.sample(training_photos(data), COCO_PHOTOS)]
    photos += random.sample(sorted((data / "more/imagenet").glob("*.webp")), IMAGENET_PHOTOS)
    return random.sample(photos, len(photos))


@torch.inference_mode()
def teach(photos, folder):
    """Write the teacher's inverse depth, in [0, 1], for each photo that has none yet."""
    if not (photos := [photo for photo in photos if not (folder / f"{photo.stem}.npy").exists()]):
        return
    device, dtype = best_device(), fast_dtype(best_device())
    teacher = load_model(DPTForDepthEstimation, TEACHER, dtype, UNUSED_WEIGHTS)
    pack_linear_layers(teacher.to(device, memory_format=torch.channels_last), device)
    folder.mkdir(parents=True, exist_ok=True)
    for photo in track(photos, "Teaching depth", len(photos)):
        pixels = to_pixels(read_picture(photo).image, (TEACHER.size, TEACHER.size), mean=(0.5,), std=(0.5,))
        depth = teacher(pixels.to(device, dtype)).predicted_depth[0].float()
        with replacing(folder / f"{photo.stem}.npy") as temporary, temporary.open("wb") as file:
            np.save(file, (1 - to_z(depth, SIDE)).cpu().numpy())


def samples(paths, targets, backbone):
    """The grids, the whole pictures' vectors, and the targets."""
    seen = (backbone(read_picture(path).image) for path in track(paths, "Perceiving", len(paths)))
    grids, wholes = zip(*((each.shapes.half().cpu(), each.whole.cpu()) for each in seen), strict=True)
    return torch.stack(grids).contiguous(memory_format=torch.channels_last), torch.stack(wholes), torch.stack(targets)


def clear_gaps(predicted, target):
    """For random pairs of points whose targets clearly differ: the predicted gap, positive where it is in order."""
    first, second = torch.randint(SIDE * SIDE, (2, PAIRS))
    gap, predicted_gap = (maps.flatten(1)[:, first] - maps.flatten(1)[:, second] for maps in (target, predicted))
    return (predicted_gap * gap.nan_to_num().sign())[gap.abs() > CLEAR_GAP]


def loss_on(head, grids, wholes, targets, count):
    chosen = torch.randint(len(grids), (count,))
    with torch.autocast("cpu", torch.bfloat16, enabled=fast_dtype(grids.device) == torch.bfloat16):
        grid = functional.dropout2d(grids[chosen].float(), GRID_DROPOUT)
        predicted, target = head(grid, functional.dropout(wholes[chosen], 0.5)).float(), targets[chosen]
    measured = target.isfinite()
    ranking = functional.softplus(-8 * clear_gaps(predicted, target)).mean()
    return ranking + 2 * functional.l1_loss(predicted[measured], target[measured])


def main(data, work):
    tune_cpu()
    torch.manual_seed(0)
    teach(photos := taught_photos(data), work / "depth")
    backbone, rooms = PictureTower(SIGLIP, best_device()), sorted((data / "depth/nyu-train").glob("*.jpg"))
    rooms = samples(rooms, [kinect_depth(path.with_suffix(".depth.png")) for path in rooms], backbone)
    taught = samples(photos, [torch.tensor(np.load(work / f"depth/{path.stem}.npy")) for path in photos], backbone)
    held, taught = [part[:HELD_OUT] for part in taught], [part[HELD_OUT:] for part in taught]

    head = DepthHead(WIDTH, rooms[0].shape[1], rooms[1].shape[1])
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, total_steps=STEPS, pct_start=0.1)
    for _ in track(range(STEPS), "Training", STEPS):
        optimizer.zero_grad()
        (loss_on(head, *rooms, ROOMS_A_STEP) + loss_on(head, *taught, PHOTOS_A_STEP)).backward()
        optimizer.step()
        schedule.step()
    in_order = (clear_gaps(head(held[0].float(), held[1]), held[2]) > 0).float().mean()
    note(f"On {HELD_OUT} held-out photos, {in_order:.1%} of pairs are in the teacher's order.")
    (STARTER / "depth").mkdir(exist_ok=True)
    weights = {name: weight.half() for name, weight in head.state_dict().items()}
    save_file(weights, STARTER / "depth" / DEPTH_HEAD_FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
