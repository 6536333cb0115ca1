"""Single files of a Hugging Face Hub repository."""

from pathlib import Path

from deixis.perception.settings import Network
from deixis.progress import note
from deixis.types import DeixisError

MODEL_CARD = "README.md"


def named_network(name: str) -> Network:
    """From OWNER/NAME, or OWNER/NAME@REVISION."""
    repository, _, revision = name.partition("@")
    return Network(repository, revision or None)


def cached_file(network: Network, file: str) -> Path | None:
    """Where an earlier download put the file. This makes no request."""
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(network.name, file, revision=network.revision)
    except (OSError, ValueError):  # no repository could have this name
        return None
    return Path(path) if isinstance(path, str) else None


def hub_file(network: Network, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(network.name, file, revision=network.revision))
    except Exception as error:  # a connection that breaks raises the HTTP client's own errors
        raise DeixisError(
            f"{network.name}: the Hugging Face Hub did not give its {file} ({type(error).__name__})"
        ) from error


def network_file(network: Network, file: str) -> Path:
    """Of a network whose revision is fixed, so that a copy on disk needs no request."""
    if network.source == network.folder:
        if not (own := Path(network.source, file)).is_file():
            raise DeixisError(f"cannot load {network.source}: it has no {file}")
        return own
    if path := cached_file(network, file):
        return path
    note(f"Fetching {network.name}'s {file} (once)")
    try:
        return hub_file(network, file)
    except DeixisError as error:
        raise DeixisError(f"cannot load {error}. Its first use needs the network.") from error
