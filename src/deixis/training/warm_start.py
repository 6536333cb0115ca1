"""Starting a network from another's weights."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from deixis.scoring.answers import match_key


def carry_over(network: nn.Module, weights: Mapping[str, Tensor]) -> list[str]:
    """Load each weight whose name and shape fit. Returns the names of the others."""
    fresh = network.state_dict()
    fitting = {name: weight for name, weight in weights.items() if name in fresh and weight.shape == fresh[name].shape}
    network.load_state_dict(fitting, strict=False)
    return [name for name in weights if name not in fitting]


def with_rows_for(
    network: nn.Module, weights: Mapping[str, Tensor], names: Sequence[str], old: Sequence[str], new: Sequence[str]
) -> dict[str, Tensor]:
    """`weights`, where those with a row for each `old` answer have one for each `new`. Others' rows are fresh."""
    known = {match_key(answer): row for row, answer in enumerate(old)}
    shared = {row: known[key] for row, key in enumerate(map(match_key, new)) if key in known}
    fresh, adapted = network.state_dict(), dict(weights)
    for name in names:
        if name in weights and name in fresh and weights[name].shape[1:] == fresh[name].shape[1:]:
            adapted[name] = fresh[name].clone()
            adapted[name][list(shared)] = weights[name][list(shared.values())].to(fresh[name].dtype)
    return adapted
