"""Other people's vision-language models, to compare with and to learn from. Importing this loads no torch."""

from deixis.peers.loading import is_peer, load_peer
from deixis.peers.peer import Peer, PeerAnswer

__all__ = ["Peer", "PeerAnswer", "is_peer", "load_peer"]
