"""From the names that users give networks to exact ones: a Hub commit, or the digest of local files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from deixis.digests import file_digests
from deixis.files import file_digest
from deixis.locations import STARTER, cache_root, imported_names
from deixis.outputs import remember_written
from deixis.perception.hub import MODEL_CARD, hub_file, named_network
from deixis.perception.settings import (
    CHECKED,
    DEPTH_HEAD,
    DEPTH_HEAD_FILE,
    DINOV2,
    GLOVE,
    GLOVE_FILE,
    IMPORTED_PARSES,
    NO_DEPTH,
    OWN_FILES,
    SHARED,
    SIGLIP,
    UNFRAMED,
    Extractors,
    Network,
    is_default,
    same_weights,
)
from deixis.types import DeixisError, fingerprint


def roles_used(extractors: Extractors, parses: bool) -> list[str]:
    vision = ["depth"] if extractors.features else ["detector", "backbone", "depth"]
    return [*vision, "words", "sentences", *["parser"] * parses]


def pinned(extractors: Extractors, parses: bool = True, recorded: Iterable[Extractors] = ()) -> Extractors:
    """Exact settings, for networks that Deixis can read.

    `recorded` are the settings of a run to resume or a model to start from. A network that they name keeps its
    commit, whatever has been published since, and is read as it was then.
    """
    earlier = list(recorded)
    depth = extractors.depth
    has_own_head = depth.folder and Path(depth.folder).is_dir() and Path(depth.folder).parent != STARTER
    needs_packaged_head = depth.name == DEPTH_HEAD and not has_own_head
    exact: dict[str, Network] = {}
    for role in roles_used(extractors, parses):
        asked = getattr(extractors, role)
        if role == "depth" and needs_packaged_head:
            asked = replace(asked, folder=str(_packaged_head(exact.get("backbone", SIGLIP))))
        exact[role] = _exact(role, asked, [getattr(each, role) for each in earlier])
    return replace(extractors, **exact)  # type: ignore[arg-type]


def _packaged_head(backbone: Network) -> Path:
    if backbone.reading == SHARED:
        return STARTER / "depth"
    if backbone.name == DINOV2.name:
        return STARTER / "depth-dinov2"
    raise DeixisError(
        f"the packaged depth heads read the default backbone or {DINOV2.name}, not {backbone.name}: "
        "also set perception.depth to a depth model, or to none"
    )


def check_unchanged(network: Network) -> None:
    """A local network's files must still be those that it was pinned to."""
    if network.folder and network.name not in OWN_FILES and _is_digest(network.revision):
        if not Path(network.folder).is_dir():
            raise DeixisError(f"{network.folder}: the folder of {network.name} is gone")
        if _folder_digest(Path(network.folder)) != network.revision:
            raise DeixisError(f"{network.folder}: its files have changed since this model was trained")
    if network.name in OWN_FILES and not (path := Path(network.folder or "") / OWN_FILES[network.name]).is_file():
        raise DeixisError(f"{path}: missing from the model folder")


def _is_digest(revision: str | None) -> bool:
    return len(revision or "") == 32


def _exact(role: str, asked: Network, recorded: list[Network]) -> Network:
    is_depth_model = role == "depth" and asked.name not in (NO_DEPTH, DEPTH_HEAD)
    is_usual = (role, asked.reading) in {("backbone", CHECKED), ("backbone", SHARED), ("parser", UNFRAMED)}
    if asked.reading and not (is_depth_model or is_usual):
        raise DeixisError(f"perception.{role}.reading has no effect: only a depth model has a choice of readings")
    for before in recorded:
        is_from_hub = asked.name == before.name and not before.folder and not os.path.exists(asked.name)
        if is_from_hub and not asked.revision:
            asked = replace(asked, revision=before.revision)
    network = _pinned(role, asked)
    for before in recorded:
        is_same = (network.name, network.revision, network.size) == (before.name, before.revision, before.size)
        if is_same and network.reading in (None, before.reading):
            return replace(network, reading=before.reading)
    if role == "backbone" and same_weights(network, SIGLIP):
        if network.size != SIGLIP.size:
            raise DeixisError(
                f"perception.backbone.size={network.size} has no effect: {network.name} takes only 224x224 pixels. "
                f"{DINOV2.name} takes any size"
            )
        return SIGLIP
    if is_default(role, network) or same_weights(network, DINOV2):
        return network
    # These import `transformers`, which the defaults do not need.
    if role == "backbone":
        from deixis.perception.backbone import checked_backbone

        return checked_backbone(network)
    if role == "detector":
        from deixis.perception.other_detrs import checked_detector

        return checked_detector(network)
    if is_depth_model:
        from deixis.perception.depth_models import checked_depth_model

        return checked_depth_model(network)
    return network


def _pinned(role: str, network: Network) -> Network:
    path = Path(network.name).expanduser()
    if network.name == NO_DEPTH and role == "depth":
        return Network(NO_DEPTH)
    if network.name == DEPTH_HEAD and role == "depth":
        return replace(network, revision=file_digest(Path(network.folder or "") / DEPTH_HEAD_FILE))
    if network.folder or len(network.revision or "") == 40:
        return network
    if role == "parser" and network.name in imported_names():
        return Network(network.name, IMPORTED_PARSES)
    if role == "words" and path.is_file():
        return _glove(path)
    if path.is_dir():
        return replace(network, name=path.resolve().name, revision=_folder_digest(path), folder=str(path.resolve()))
    if role == "parser":
        return network
    named = named_network(network.name)
    network = replace(network, name=named.name, revision=named.revision or network.revision)
    try:
        network = replace(network, revision=hub_file(network, "config.json").parent.name)
    except DeixisError as error:
        raise DeixisError(
            f"perception.{role}: {network.name} is no file here, and the Hugging Face Hub did not give it.\n"
            f"Name another, or a folder, with --set perception.{role}=NAME."
        ) from error
    with suppress(DeixisError):
        hub_file(network, MODEL_CARD)  # for its licence
    return network


def _glove(path: Path) -> Network:
    from deixis.perception.glove import convert_glove

    digest = file_digest(path)
    if not ((folder := cache_root() / "networks" / f"glove-{digest}") / GLOVE_FILE).exists():
        convert_glove(path, folder)
        remember_written(folder / GLOVE_FILE)
    return Network(GLOVE, digest, folder=str(folder))


def _folder_digest(folder: Path) -> str:
    files = [path for path in sorted(folder.resolve().rglob("*")) if path.is_file() and path.name[0] != "."]
    return fingerprint([str(digest) for digest in file_digests(map(str, files)).values()])
