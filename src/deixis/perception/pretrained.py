"""Loading published networks through `transformers`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from deixis.perception.hub import cached_file
from deixis.perception.settings import Network
from deixis.types import DeixisError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def files_on_disk(network: Network) -> Path | None:
    if network.source == network.folder:
        return Path(network.source)
    config = cached_file(network, "config.json")
    return config.parent if config else None


def load_pretrained(loader: Any, network: Network, **options: Any) -> Any:
    """`loader.from_pretrained`. What is on disk loads by path: by name, even `local_files_only` makes a request."""
    options, source = options | {"trust_remote_code": False}, network.source
    reads_words = loader in (transformers.AutoTokenizer, transformers.AutoProcessor)
    folder = files_on_disk(network)
    if source != network.folder:
        with suppress(Exception):  # not all of it is there yet
            # A tokenizer whose files are missing would load without complaint, and know no words.
            if folder and (not reads_words or _has_words(folder)):
                return loader.from_pretrained(folder, **options)
    elif reads_words and folder and not _has_words(folder):
        raise DeixisError(f"cannot load {source}: it has no tokenizer files")
    try:
        return loader.from_pretrained(source, revision=network.revision, **options)
    except SafetensorError as error:
        advice = "" if source == network.folder else f" Delete {folder.parents[1] if folder else 'it'}, and try again."
        raise DeixisError(f"cannot load {source}: its weights are damaged ({error}).{advice}") from error
    except Exception as error:  # a broken download or file raises the errors of whichever library met it
        advice = "" if source == network.folder else " Check its name; its first use needs the network."
        raise DeixisError(f"cannot load {source}: {first_line(error)}{advice}") from error


def load_model(loader: Any, network: Network, dtype: torch.dtype = torch.float32, unused: tuple[str, ...] = ()) -> Any:
    """A frozen model in `dtype`, whatever its checkpoint's. Only parts named in `unused` may lack their weights.

    `transformers` fills missing weights at random, which is how a network of the wrong kind would load silently.
    """
    options = {"dtype": dtype, "output_loading_info": True, "ignore_mismatched_sizes": True}
    model, loading = load_pretrained(loader, network, **options)
    unfit = {*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}
    if needed := sorted(name for name in unfit if not any(part in name for part in (*unused, "num_batches_tracked"))):
        raise DeixisError(
            f"{network.source}: its weights are not those of a {type(model).__name__}. "
            f"{len(needed)} are missing or of another shape, such as {needed[0]}"
        )
    return model.eval().requires_grad_(False)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _has_words(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model"))
