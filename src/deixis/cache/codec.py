"""Scenes and parses as store records. Imported features are stored this way, so a change needs a migration."""

import json

import numpy as np

from deixis.cache.shards import Record, array_text, text_array
from deixis.types import Parse, Scene


def scene_record(scene: Scene) -> Record:
    return {
        "about": text_array(json.dumps({"size": scene.size, "labels": scene.labels})),
        "boxes": np.column_stack([scene.boxes, scene.scores]).astype(np.float32),
        "features": scene.features.astype(np.float16),
        "colours": scene.colours.astype(np.float16),
        "depth": scene.depth.astype(np.float16),
    }


def record_scene(record: Record, extractor: str) -> Scene:
    about = json.loads(array_text(record["about"]))
    boxes, scores = record["boxes"][:, :4], record["boxes"][:, 4]
    size, labels = tuple(about["size"]), tuple(about["labels"])
    return Scene(size, boxes, labels, scores, record["features"], record["colours"], record["depth"], extractor)


def record_labels(record: Record) -> tuple[str, ...]:
    return tuple(json.loads(array_text(record["about"]))["labels"])


def parse_record(parse: Parse) -> Record:
    return {"parse": text_array(json.dumps(parse, separators=(",", ":")))}


def record_parse(record: Record) -> Parse:
    return Parse(*map(tuple, json.loads(array_text(record["parse"]))))
