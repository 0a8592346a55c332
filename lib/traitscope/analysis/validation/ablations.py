"""DEN's ablations: each is a change of settings."""

from typing import Any

from traitscope.errors import TraitscopeError
from traitscope.settings.den import DenSettings

AS_SET = "as_set"
NETWORK = "network"
_CHANGES: dict[str, dict[str, Any]] = {
    "no_short_term": {"short_term": False},
    "no_long_term": {"long_term": False},
    "no_gcn": {"word_layers": 0},
    "no_interaction": {"interaction_layers": 0},
    "fully_connected": {"word_edges": "all"},
    **{f"gate_{share}": {"gate": share} for share in (0.0, 0.25, 0.5, 0.75, 1.0)},
    "sage": {"convolution": "SAGEConv"},
    "attention": {"convolution": "GATv2Conv"},
    "encoder_words": {"glove": ""},
    "one_layer": {"word_layers": 1},
    "three_layers": {"word_layers": 3},
    "no_residual": {"residual": False},
    "plain_means": {"weighted_pooling": False},
    "posts_25": {"max_posts": 25},
}


def variants(settings: DenSettings, asked: list[str]) -> dict[str, DenSettings]:
    """The model as it is set, its network alone, and that network's variants.

    The linear branch is off in those, since it would hide what each part of the network does.
    """
    if unknown := [name for name in asked if name not in _CHANGES]:
        raise TraitscopeError(f"There is no variant {unknown[0]}. Choose: {', '.join(_CHANGES)}.")
    network = settings.model_copy(update={"linear_branch": False})
    changed = {name: network.model_copy(update=_CHANGES[name]) for name in asked or _CHANGES}
    return {
        **({AS_SET: settings} if settings != network else {}),
        NETWORK: network,
        **{
            name: variant
            for name, variant in changed.items()
            if variant != network and (variant.short_term or variant.long_term)
        },
    }
