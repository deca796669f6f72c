"""Carrying roles and settings between a blueprint and the attributes of transformers' class."""

from dataclasses import asdict
from typing import Any

from transformers import AddedToken

from subword.encoding.added_token import read_tokens
from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.roles import ROLES

_SWITCHES = ("clean_up_tokenization_spaces", "split_special_tokens")
# Settings that only transformers' class uses, each with its attribute. A blueprint just keeps them.
_THEIRS = {"processor_class": "_processor_class"} | {
    name: name
    for name in (
        "response_template",
        "chat_control_tokens",
        "sanitize_control_tokens",
        "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output",
    )
}
# What the constructor of transformers' base class obeys, beside any name that ends in `_token`.
KEYWORDS = (
    *SETTINGS,
    *_SWITCHES,
    *_THEIRS,
    "chat_template",
    "name_or_path",
    "verbose",
    "extra_special_tokens",
    "model_specific_special_tokens",
)


def keywords_for(blueprint: Blueprint) -> dict[str, Any]:
    """The keywords that give transformers' base class a blueprint's roles and settings."""
    added = {token.content: token for token in blueprint.added}
    kept = blueprint.other_settings or {}
    return {
        **{
            role: AddedToken(**asdict(added[token])) if token in added else token
            for role, token in blueprint.all_roles.items()
            if role in ROLES
        },
        "model_specific_special_tokens": dict(blueprint.named_tokens or {}),
        "extra_special_tokens": blueprint.extra_special_tokens,
        **{name: getattr(blueprint, name) for name in (*SETTINGS, *_SWITCHES, "chat_template")},
        **{name: kept[name] for name in _THEIRS if name in kept},
    }


def with_settings_of(adapter: Any, blueprint: Blueprint) -> Blueprint:
    """The blueprint with the roles and settings that the adapter has now."""
    # A role can be assigned any string. transformers adds such a token on loading what it saved.
    missing = [t for t in adapter.all_special_tokens if t not in blueprint.vocabulary.ids]
    blueprint = blueprint.with_added(read_tokens(missing, special=True))
    roles = adapter.special_tokens_map
    kept = {k: v for k, v in (blueprint.other_settings or {}).items() if k not in _THEIRS}
    for key, attribute in _THEIRS.items():
        if value := getattr(adapter, attribute, None):
            kept[key] = value
    blueprint = blueprint.with_settings(
        roles={role: token for role, token in roles.items() if role in ROLES},
        named_tokens={role: token for role, token in roles.items() if role not in ROLES} or None,
        extra_tokens=tuple(adapter.extra_special_tokens),
        chat_template=adapter.chat_template,
        other_settings=kept or None,
        **{name: bool(getattr(adapter, name)) for name in _SWITCHES},
    )
    for name in SETTINGS:
        blueprint = blueprint.with_setting(name, getattr(adapter, name))
    return blueprint
