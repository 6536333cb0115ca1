"""`export`: a copy of a model that is safe to share."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from deixis.checkpoint import folder
from deixis.data.questions import FilePath
from deixis.perception.loaded import parser, scene_reader, text_encoder
from deixis.perception.pinning import roles_used
from deixis.perception.pretrained import files_on_disk
from deixis.perception.settings import IMPORTED_PARSES, NO_DEPTH, Extractors, Network
from deixis.types import DeixisError
from deixis.workflows.loading import locate_model


def export(model: FilePath, out: FilePath, *, with_extractors: bool = False) -> Path:
    """Copy the weights and the description, and no logs, optimiser state, paths or trace of the training images.

    Networks from a local folder always come along; `with_extractors` adds those from the Hub and spaCy's.
    """
    source, target = locate_model(model), Path(out).absolute()
    description = folder.read_description(source)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DeixisError(f"{out}: is not empty; choose a new --out")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (staged := Path(scratch) / "model").mkdir()
        for subtask in description.subtasks:
            shutil.copyfile(folder.weights_path(source, subtask), folder.weights_path(staged, subtask))
        extractors, used = description.extractors, roles_used(description.extractors, description.kind == "stcgn")
        if not description.sizes.sentences:
            used.remove("sentences")
        copies: dict[str, str] = {}
        for role, network in folder.networks_of(description.extractors):
            if role not in used:
                network = getattr(Extractors(), role) if network.folder or Path(network.name).is_absolute() else network
            elif _has_files(network) and (with_extractors or network.folder):
                if str(network) not in copies:
                    copies[str(network)] = f"extractors/{role}"
                    _copy(_files_of(role, network, description.extractors), staged / copies[str(network)])
                network = replace(network, folder=copies[str(network)])
            extractors = replace(extractors, **{role: network})  # type: ignore[arg-type]
        folder.write_description(staged, replace(description, extractors=extractors, history={}))
        if target.exists():
            target.rmdir()
        staged.rename(target)
    return target


def _has_files(network: Network) -> bool:
    return network.name not in (NO_DEPTH, *folder.OWN_FILES) and network.revision != IMPORTED_PARSES


def _files_of(role: str, network: Network, extractors: Extractors) -> Path:
    if role == "parser":
        return Path(parser(network).pipeline.path)
    # Loading fetches just the files that are needed.
    if role in ("words", "sentences"):
        text_encoder(network)
    else:
        getattr(scene_reader(extractors), "depth_model" if role == "depth" else role)
    files = files_on_disk(network)
    assert files
    return files


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
