"""The default encoder's vectors for common words, worked out once. Looking up one takes a third of a follow-up."""

import functools
import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from deixis.files import replacing
from deixis.outputs import remember_written
from deixis.perception.looks import common_looks
from deixis.perception.text import TextEncoder

FILE = "common-words.safetensors"


@functools.cache
def common_words(encoder: TextEncoder, folder: Path) -> tuple[list[str], np.ndarray]:
    """The words and their vectors; none, where they could not be kept for next time."""
    words, path = list(common_looks().rows), folder / FILE
    try:
        return words, load_file(path)["vectors"]
    except (OSError, SafetensorError):
        if not os.access(folder, os.W_OK):
            return [], encoder.words([])
    vectors = encoder.words(words)
    with replacing(path) as temporary:
        save_file({"vectors": vectors}, temporary)
    remember_written(path)
    return words, vectors
