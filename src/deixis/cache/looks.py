"""The looks of any words: packaged, or kept in the store, or worked out now."""

import functools
from collections.abc import Sequence

import numpy as np

from deixis.cache.shards import Store
from deixis.locations import cache_root
from deixis.perception.lexicon import Lexicon
from deixis.perception.looks import common_looks, fresh_looks, usual
from deixis.perception.settings import SIGLIP, Network
from deixis.progress import track
from deixis.types import fingerprint

WORTH_STORING = 16  # texts at once. The few of a single question would litter the store with tiny files


class Looks:
    def __init__(self, network: Network) -> None:
        self.network, self.width = network, len(usual().text)

    def words(self, texts: Sequence[str]) -> np.ndarray:
        common, vectors = common_looks(), np.empty((len(texts), self.width), np.float16)
        is_common = np.array([text in common for text in texts], bool)
        vectors[is_common] = common([text for text in texts if text in common])
        if rare := [text for text in texts if text not in common]:
            vectors[~is_common] = self.rare(rare)
        return vectors

    def rare(self, texts: list[str]) -> np.ndarray:
        store = Store(cache_root() / "looks" / fingerprint(str(SIGLIP)))
        missing, fresh = store.missing(texts), {}
        if len(missing) >= WORTH_STORING:
            groups = [missing[start : start + WORTH_STORING] for start in range(0, len(missing), WORTH_STORING)]
            store.write(
                (text, {"look": look})
                for group in track(groups, "Picturing new words", len(groups))
                for text, look in zip(group, fresh_looks(self.network, group), strict=True)
            )
        elif missing:
            fresh = dict(zip(missing, fresh_looks(self.network, missing), strict=True))
        positions = zip(texts, store.find(texts).tolist(), strict=True)
        return np.array([fresh[text] if text in fresh else store.read(place)["look"] for text, place in positions])


@functools.cache
def look_lexicon(network: Network) -> Lexicon:
    return Lexicon(Looks(network))
