"""`export`: a copy of a model that is safe to share."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from deixis.checkpoint import folder
from deixis.checkpoint.card import model_card
from deixis.checkpoint.description import Description
from deixis.data.questions import FilePath
from deixis.locations import STARTER
from deixis.perception.loaded import parser, scene_reader, text_encoder
from deixis.perception.pinning import roles_used
from deixis.perception.pretrained import files_on_disk
from deixis.perception.settings import IMPORTED_PARSES, NO_DEPTH, OWN_FILES, Extractors, Network, networks_of
from deixis.progress import note
from deixis.types import DeixisError
from deixis.workflows.loading import MODELS, locate_model

CARD_FILE = "README.md"


def export(
    model: FilePath, out: FilePath, *, with_extractors: bool = False, with_questions: bool = False, force: bool = False
) -> Path:
    """Copy the weights and the description, with a model card, and no logs, paths, or list of training images.

    Networks from a local folder always come along; `with_extractors` adds those from the Hub and spaCy's.
    `with_questions` keeps what recognises an unfamiliar question, from which training's wording could be guessed.
    """
    source, target = locate_model(model), Path(out).resolve()
    description = folder.read_description(source)
    if target.exists() and (not target.is_dir() or (any(target.iterdir()) and not force)):
        raise DeixisError(f"{out}: is not empty; choose a new --out" + ", or add --force" * target.is_dir())
    if target == source.resolve() or (target / "run").exists():
        raise DeixisError(f"{out}: holds a model's own run, which is not for sharing; choose another --out")
    familiar = folder.read_familiar(source, description)
    is_private = not with_questions and source.parent != STARTER
    if is_private and ("questions" in familiar or description.familiar_words):
        familiar.pop("questions", None)
        note(
            "The copy holds nothing of training's questions, so it cannot tell an unfamiliar one. See --with-questions."
        )
        description = replace(description, familiar_words=())
    weights = {str(name): folder.read_weights(folder.weights_path(source, name)) for name in description.subtasks}
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (staged := Path(scratch) / "model").mkdir()
        used = _roles_used(description)
        # Scores by type are named in the user's own words.
        scores = description.scores and {key: value for key, value in description.scores.items() if key[:3] != "by_"}
        extractors = _carry_extractors(description.extractors, used, with_extractors, staged)
        shared = replace(description, extractors=extractors, history={}, scores=scores)
        folder.write_model(staged, folder.Contents(shared, weights, familiar))
        card = model_card(
            replace(shared, extractors=description.extractors),
            used,
            "questions" in familiar or bool(shared.familiar_words),
        )
        (staged / CARD_FILE).write_text(card, encoding="utf-8")
        _move_into_place(staged, target)
    return target


def _roles_used(description: Description) -> list[str]:
    roles = roles_used(description.extractors, MODELS[description.family.task].reads_parses)
    return [role for role in roles if role != "sentences" or description.sizes.sentences or description.sizes.looks]


def _carry_extractors(extractors: Extractors, used: list[str], all_of_them: bool, staged: Path) -> Extractors:
    carried, copies = extractors, dict[str, str]()
    for role, network in networks_of(extractors):
        if role not in used:
            network = getattr(Extractors(), role) if network.folder or Path(network.name).is_absolute() else network
        elif _has_files(network) and (all_of_them or network.folder):
            if str(network) not in copies:
                copies[str(network)] = f"extractors/{role}"
                _copy(_files_of(role, network, extractors), staged / copies[str(network)])
            network = replace(network, folder=copies[str(network)])
        carried = replace(carried, **{role: network})  # type: ignore[arg-type]
    return carried


def _move_into_place(staged: Path, target: Path) -> None:
    """With --force, a folder's other files stay."""
    if target.exists():
        shutil.copytree(staged, target, dirs_exist_ok=True, copy_function=shutil.move)
    else:
        staged.rename(target)


def _has_files(network: Network) -> bool:
    return network.name not in (NO_DEPTH, *OWN_FILES) and network.revision != IMPORTED_PARSES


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
