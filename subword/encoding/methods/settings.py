"""A tokenizer's state, and the attributes that show and change it."""

from collections.abc import Callable, Mapping
from typing import Any

from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.calls.ids import checked_ids
from subword.encoding.roles import ROLES
from subword.errors import InputTypeError, ReadOnlyError
from subword.pipeline.pretokenizer import PreTokenizer


def _role(role: str) -> Any:
    return property(lambda self: self.blueprint.roles.get(role))


def _role_id(role: str) -> Any:
    return property(lambda self: self.blueprint.role_id(role))


def _setting(name: str) -> Any:
    return property(lambda self: getattr(self.blueprint, name))


class Settings:
    """All the state is one blueprint, which a change replaces whole.

    A method reads `_blueprint` once, so a call on another thread sees the old state or the new.
    """

    _blueprint: Blueprint
    is_fast = True
    pad_token_type_id = 0

    bos_token, bos_token_id = _role("bos_token"), _role_id("bos_token")
    eos_token, eos_token_id = _role("eos_token"), _role_id("eos_token")
    unk_token, unk_token_id = _role("unk_token"), _role_id("unk_token")
    sep_token, sep_token_id = _role("sep_token"), _role_id("sep_token")
    pad_token, pad_token_id = _role("pad_token"), _role_id("pad_token")
    cls_token, cls_token_id = _role("cls_token"), _role_id("cls_token")
    mask_token, mask_token_id = _role("mask_token"), _role_id("mask_token")
    model_max_length = _setting("model_max_length")
    padding_side = _setting("padding_side")
    truncation_side = _setting("truncation_side")

    def __init__(self, blueprint: Blueprint) -> None:
        vars(self)["_blueprint"] = blueprint

    def _change(self, change: Callable[[Blueprint], Blueprint]) -> Blueprint:
        """Replace the blueprint, and return the one that was changed.

        If another thread got there first, its change is built on. A lock would do the same, but
        could be neither pickled nor safely forked.
        """
        state = vars(self)
        while True:
            old = state["_blueprint"]
            new = change(old)
            if state["_blueprint"] is old:
                state["_blueprint"] = new
                return old

    def __setattr__(self, name: str, value: Any) -> None:
        self._change(lambda blueprint: _assigned(blueprint, name, value))

    def __getattr__(self, name: str) -> Any:
        """A model's own roles, such as `image_token` and `image_token_id`."""
        if not name.startswith("_") and name != "blueprint":
            blueprint, role = self._blueprint, name.removesuffix("_id")
            if token := (blueprint.named_tokens or {}).get(role):
                return token if name == role else blueprint.vocabulary.ids[token]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def blueprint(self) -> Blueprint:
        """All that it is made of, as of now. For subword's own modules: not part of the API."""
        return self._blueprint

    @property
    def algorithm(self) -> str:
        """The name of the model's algorithm, such as "wordpiece"."""
        return self._blueprint.model.algorithm

    @property
    def pre_tokenizer(self) -> PreTokenizer:
        """What normalizes a text and splits it into words."""
        return self._blueprint.pre_tokenizer

    @property
    def model_input_names(self) -> list[str]:
        """The fields that a call returns by default. To change them, assign a new list."""
        return list(self._blueprint.model_input_names)

    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """The Jinja template for chats, or several by name. It can be assigned, and is saved."""
        template = self._blueprint.chat_template
        return dict(template) if isinstance(template, Mapping) else template

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """The token of each role that has one."""
        return self._blueprint.all_roles

    @property
    def extra_special_tokens(self) -> list[str]:
        """The special tokens that are listed beside the roles."""
        return self._blueprint.extra_special_tokens

    @property
    def all_special_tokens(self) -> list[str]:
        """The roles' tokens, then every other special token."""
        return list(_special_ids(self._blueprint))

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return list(_special_ids(self._blueprint).values())


def _special_ids(blueprint: Blueprint) -> dict[str, int]:
    others = (token.content for token in blueprint.added if token.special)
    ids = blueprint.vocabulary.ids
    return {token: ids[token] for token in (*blueprint.all_roles.values(), *others)}


def _assigned(blueprint: Blueprint, name: str, value: Any) -> Blueprint:
    role = name.removesuffix("_id")
    if role in ROLES or role in (blueprint.named_tokens or ()):
        if name != role and value is not None:
            value = blueprint.vocabulary.tokens[checked_ids([value], len(blueprint.vocabulary))[0]]
        return blueprint.with_role(role, getattr(value, "content", value))
    if name in SETTINGS:
        return blueprint.with_setting(name, value)
    if name == "chat_template":
        return blueprint.with_settings(chat_template=_chat_template(value))
    raise ReadOnlyError(
        f"{name} cannot be assigned: only the roles, {', '.join(SETTINGS)} and chat_template can."
    )


def _chat_template(value: Any) -> str | dict[str, str] | None:
    if isinstance(value, Mapping) and all(isinstance(x, str) for x in (*value, *value.values())):
        return dict(value)
    if not isinstance(value, str | None):
        raise InputTypeError("chat_template must be a string, strings by name, or None.")
    return value
