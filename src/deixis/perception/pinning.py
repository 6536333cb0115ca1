"""From the names that users give networks to exact ones: a Hub commit, or the digest of local files."""

from dataclasses import replace
from pathlib import Path

from deixis.digests import file_digests
from deixis.files import file_digest
from deixis.locations import STARTER, cache_root, imported_names
from deixis.perception.settings import (
    DEPTH_HEAD,
    DEPTH_HEAD_FILE,
    GLOVE,
    GLOVE_FILE,
    IMPORTED_PARSES,
    NO_DEPTH,
    OWN_FILES,
    Extractors,
    Network,
)
from deixis.types import DeixisError, fingerprint


def roles_used(extractors: Extractors, parses: bool) -> list[str]:
    vision = ["depth"] if extractors.features else ["detector", "backbone", "depth"]
    return [*vision, "words", "sentences", *["parser"] * parses]


def pinned(extractors: Extractors, parses: bool = True) -> Extractors:
    head_fits = extractors.features or extractors.backbone.name == Extractors().backbone.name
    if extractors.depth == Network(DEPTH_HEAD) and not head_fits:
        raise DeixisError(
            f"the packaged depth head reads {Extractors().backbone.name}, not {extractors.backbone.name}: "
            "also set perception.depth to a depth model, or to none"
        )
    exact = {role: _pinned(role, getattr(extractors, role)) for role in roles_used(extractors, parses)}
    return replace(extractors, **exact)  # type: ignore[arg-type]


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


def _pinned(role: str, network: Network) -> Network:
    path = Path(network.name).expanduser()
    if network.name == NO_DEPTH and role == "depth":
        return Network(NO_DEPTH)
    if network.name == DEPTH_HEAD and role == "depth":
        folder = Path(network.folder) if network.folder and Path(network.folder).is_dir() else STARTER / "depth"
        return Network(DEPTH_HEAD, file_digest(folder / DEPTH_HEAD_FILE), folder=str(folder))
    if network.folder or len(network.revision or "") == 40:
        return network
    if role == "parser" and network.name in imported_names():
        return Network(network.name, IMPORTED_PARSES)
    if role == "words" and path.is_file():
        return _glove(path)
    if path.is_dir():
        return Network(path.resolve().name, _folder_digest(path), network.size, str(path.resolve()))
    if role == "parser":
        return network
    from huggingface_hub import hf_hub_download

    try:
        config = hf_hub_download(network.name, "config.json", revision=network.revision)
    except (OSError, ValueError) as error:
        raise DeixisError(
            f"perception.{role}: {network.name} is no file here, and the Hugging Face Hub did not give it.\n"
            f"Name another, or a folder, with --set perception.{role}=NAME."
        ) from error
    return replace(network, revision=Path(config).parent.name)


def _glove(path: Path) -> Network:
    from deixis.perception.glove import convert_glove

    digest = file_digest(path)
    if not ((folder := cache_root() / "networks" / f"glove-{digest}") / GLOVE_FILE).exists():
        convert_glove(path, folder)
    return Network(GLOVE, digest, folder=str(folder))


def _folder_digest(folder: Path) -> str:
    files = [path for path in sorted(folder.resolve().rglob("*")) if path.is_file() and path.name[0] != "."]
    return fingerprint([str(digest) for digest in file_digests(map(str, files)).values()])
