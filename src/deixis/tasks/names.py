"""Names of two words. A hot dog looks like no dog, so its second word is read as the whole name."""

from collections.abc import Container, Sequence

from deixis.types import Parse


def with_names(words: Sequence[str], known: Container[str], parse: Parse | None = None) -> list[str]:
    """A name is a `known` pair, or two nouns that the parse calls a compound."""
    read = list(words)
    for second in range(1, len(words)):
        pair = f"{words[second - 1]} {words[second]}".casefold()
        if pair in known or (parse and _is_compound(parse, second - 1)):
            read[second] = pair
    return read


def _is_compound(parse: Parse, first: int) -> bool:
    are_nouns = parse.tags[first].startswith("NN") and parse.tags[first + 1].startswith("NN")
    return parse.relations[first] == "compound" and parse.heads[first] == first + 1 and are_nouns
