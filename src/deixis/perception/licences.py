"""The licence under which a pretrained network is published."""

from pathlib import Path

from deixis.perception.hub import MODEL_CARD, cached_file
from deixis.perception.settings import OWN_FILES, SPACY_PIPELINE, Network

# From their makers' cards, for networks whose revision is fixed in Deixis and whose card is therefore never fetched.
KNOWN = {
    "facebook/detr-resnet-50": "apache-2.0",
    "google/siglip-base-patch16-224": "apache-2.0",
    "facebook/dinov2-small": "apache-2.0",
    "sentence-transformers/all-MiniLM-L6-v2": "apache-2.0",
    "Intel/dpt-large": "apache-2.0",
    SPACY_PIPELINE: "mit",
}


def licence_of(network: Network) -> str | None:
    """As the Hub names licences; None where it is not known. This makes no request."""
    if network.name in OWN_FILES:  # its folder's card is a Deixis model's
        return None
    card = Path(network.folder, MODEL_CARD) if network.folder else cached_file(network, MODEL_CARD)
    return (card and _stated_licence(card)) or KNOWN.get(network.name)


def _stated_licence(card: Path) -> str | None:
    from huggingface_hub import metadata_load

    try:
        header = metadata_load(card) or {}
    except Exception:  # no card, or one whose YAML is broken
        return None
    licence = header.get("license_name") or header.get("license")
    return ", ".join(map(str, licence)) if isinstance(licence, list) else licence and str(licence)
