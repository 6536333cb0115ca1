"""What a user may say about how their questions are to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Reading:
    images: Path | None = None  # --images
    annotations: Path | None = None  # --annotations
    group_by: str | None = None  # --group-by
    columns: Mapping[str, str] = field(default_factory=dict)  # --column NAME=HEADING
    questions: Sequence[str] = ()  # -q: each is put to every picture
    with_boxes: bool = True  # without them, VCR's per-image metadata files are not needed
