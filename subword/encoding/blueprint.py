"""Everything that makes a tokenizer, as plain data, and the tables derived from it."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from subword.encoding.calls.call import INPUT_NAMES
from subword.encoding.calls.padding import NO_LENGTH_LIMIT, SIDES
from subword.encoding.calls.places import TokenSpaces
from subword.encoding.calls.template import (
    processor_for,
    read_template,
    template_ids,
    with_tokens,
    with_trimming,
)
from subword.encoding.decoding import Decoder
from subword.encoding.engine.encoder import Encoder
from subword.encoding.engine.model import Model
from subword.encoding.framing import Template
from subword.encoding.roles import ROLES
from subword.encoding.vocabulary import Vocabulary, checked_ids
from subword.errors import InputError, InputTypeError, check_choice, check_int
from subword.frozen import Frozen, FrozenIds
from subword.pipeline.added import AddedEntry
from subword.pipeline.first_mark import writable_tokens
from subword.pipeline.pretokenizer import PreTokenizer, added_tokens_for, word_finder
from subword.pipeline.spelling import Spelling

SETTINGS = ("model_max_length", "padding_side", "truncation_side", "model_input_names")
WITHOUT_TYPE_IDS = ("input_ids", "attention_mask")


@dataclass(frozen=True, eq=False)
class Blueprint(Frozen):
    """Never changed: a tokenizer swaps its blueprint for a copy, made by a `with_` method."""

    pre_tokenizer: PreTokenizer
    model: Model
    added: Mapping[AddedEntry, int]
    post_processor: dict[str, Any] | None  # as in tokenizer.json
    decoder_json: dict[str, Any] | None
    roles: Mapping[str, str] = field(default_factory=dict)
    model_max_length: int = NO_LENGTH_LIMIT
    padding_side: str = "right"
    truncation_side: str = "right"
    model_input_names: tuple[str, ...] = INPUT_NAMES
    clean_up_tokenization_spaces: bool = False
    split_special_tokens: bool = False
    chat_template: str | Mapping[str, str] | None = None  # one, or several by name
    other_settings: Mapping[str, Any] | None = None  # of tokenizer_config.json, kept for saving
    named_tokens: Mapping[str, str] | None = None  # a model's own roles, such as image_token
    extra_tokens: tuple[str, ...] | None = None  # the config's list of further special tokens
    stretch_length: int | None = None  # a longer word is cut up before the model gets it

    def __post_init__(self) -> None:
        if self.pre_tokenizer.marks_every_text:
            tokens = writable_tokens(self.pre_tokenizer.pipeline, self.added)
            object.__setattr__(self, "added", dict(zip(tokens, self.added.values(), strict=True)))

    @classmethod
    def assemble(
        cls,
        pre_tokenizer: PreTokenizer,
        model: Model,
        specials: Iterable[str],
        roles: Mapping[str, str],
        template: str,
    ) -> "Blueprint":
        """The usual surroundings for a model whose vocabulary has the special tokens."""
        ids = model.vocabulary.ids
        spelling = pre_tokenizer.spelling
        # Masking replaces a token together with its space, so a typed mask must take one too.
        swallowing = roles.get("mask_token") if spelling.space else None
        added = {
            replace(token, lstrip=token.content == swallowing): ids[token.content]
            for token in added_tokens_for(specials, pre_tokenizer.never_split)
        }
        processor = processor_for(roles, ids, template)
        if template == "roberta" and spelling.in_bytes:
            adds_space = pre_tokenizer.settings.get("add_prefix_space", False)
            processor = with_trimming(processor, adds_space)
        decoder = pre_tokenizer.decoder_json(model.prefix, model.byte_fallback)
        names = INPUT_NAMES if template == "bert" else WITHOUT_TYPE_IDS
        return cls(pre_tokenizer, model, added, processor, decoder, roles, model_input_names=names)

    def __deepcopy__(self, _: Any) -> "Blueprint":
        return self

    def with_settings(self, **settings: Any) -> "Blueprint":
        """A copy with settings that do not change the ids, so it shares the compiled tables."""
        changed = replace(self, **settings)
        vars(changed).update(vars(self) | settings)
        return changed

    def with_setting(self, name: str, value: Any) -> "Blueprint":
        """One of `SETTINGS`, as a user or a file gives it."""
        if name == "model_input_names":
            value = check_input_names(value)
        elif name in ("padding_side", "truncation_side"):
            check_choice(name, value, SIDES)
        elif isinstance(value, int | float) and value >= 2**31:
            value = NO_LENGTH_LIMIT
        else:
            value = check_int(name, value, 1)
        return self.with_settings(**{name: value})

    def with_role(self, role: str, token: str | None) -> "Blueprint":
        """One of `ROLES`, or else a role of the model's own."""
        roles = dict(self.roles if role in ROLES else self.named_tokens or {})
        roles.pop(role, None)
        if token is not None:
            if not isinstance(token, str) or not token or token not in self.vocabulary.ids:
                raise InputError(f"{role} must be a token of the vocabulary, and {token!r} is not")
            roles[role] = token
        if role in ROLES:
            return self.with_settings(roles=roles)
        return self.with_settings(named_tokens=roles)

    def with_added(self, tokens: Iterable[AddedEntry]) -> "Blueprint":
        """A copy with these tokens. A known one keeps its id, and takes the new flags."""
        own = self.model.vocabulary
        entries = {token.content: (token, id_) for token, id_ in self.added.items()}
        size = max(len(own), max(self.added.values(), default=0) + 1)
        for token in tokens:
            if token.content in entries:
                _, id_ = entries[token.content]
            elif token.content in own.ids:
                id_ = own.ids[token.content]
            else:
                id_ = size
                size += 1
            entries[token.content] = token, id_
        if size > len(own) > len(own.ids):  # tokenizers would give them ids that are taken
            raise InputError(
                "added tokens beyond a vocabulary with gaps in its ids are not implemented"
            )
        added = dict(entries.values())
        return self if added == self.added else replace(self, added=added)

    def with_entries(
        self, new_ids: Mapping[int, int], names: Mapping[str, str], model: Model | None = None
    ) -> "Blueprint":
        """A copy with only some entries, in their order, and with new spellings for some.

        `new_ids` is by old id, and must have all of `named_ids`. `names` is by old spelling.
        A `model` that has those entries takes the place of the old one.
        """
        old_tokens = self.vocabulary.tokens

        def name(token: str) -> str:
            return names.get(token, token)

        spelt = {old: (name(old_tokens[old]), new) for old, new in new_ids.items()}
        settings = dict(self.other_settings or {})
        for key, value in settings.items():
            if self._is_id_setting(key, value):
                settings[key] = new_ids[value]
        named = {role: name(token) for role, token in (self.named_tokens or {}).items()}
        return replace(
            self,
            model=model or _model_with(self.model, spelt, names),
            added={replace(t, content=name(t.content)): new_ids[i] for t, i in self.added.items()},
            post_processor=self.post_processor and with_tokens(self.post_processor, spelt),
            roles={role: name(token) for role, token in self.roles.items()},
            named_tokens=named or None,
            extra_tokens=self.extra_tokens and tuple(map(name, self.extra_tokens)),
            other_settings=settings or None,
        )

    def named_ids(self) -> list[int]:
        """Those of the added tokens, and all others that the template or a setting refers to."""
        tokens = [*self.all_roles.values(), *self.extra_special_tokens, self.model.unk_token]
        settings = (self.other_settings or {}).items()
        return [
            *self.added.values(),
            *template_ids(self.post_processor),
            *(self.vocabulary.ids[token] for token in tokens if token is not None),
            *(value for key, value in settings if self._is_id_setting(key, value)),
        ]

    def _is_id_setting(self, key: str, value: Any) -> bool:
        """Whether a key of the config that we only keep is one such as `image_token_id`."""
        is_id = type(value) is int and 0 <= value < len(self.vocabulary)
        return is_id and key.endswith("_token_id")

    def role_id(self, role: str) -> int | None:
        return self.vocabulary.ids[self.roles[role]] if role in self.roles else None

    def readable_ids(self, ids: list[Any], skip_special_tokens: bool) -> list[int]:
        """A caller's ids, checked against the vocabulary."""
        ids = checked_ids(ids, len(self.vocabulary))
        if not skip_special_tokens:
            return ids
        special = self.special_ids
        return [id_ for id_ in ids if id_ not in special]

    @property
    def added_by_id(self) -> list[tuple[AddedEntry, int]]:
        return sorted(self.added.items(), key=lambda item: item[1])

    @property
    def all_roles(self) -> dict[str, str]:
        """The seven roles in transformers' order, then the model's own."""
        usual = {role: self.roles[role] for role in ROLES if role in self.roles}
        return usual | dict(self.named_tokens or {})

    @property
    def extra_special_tokens(self) -> list[str]:
        """As listed or, where no list was given, all the special tokens without a role."""
        if self.extra_tokens is not None:
            return list(self.extra_tokens)
        named = set(self.all_roles.values())
        return [t.content for t in self.added if t.special and t.content not in named]

    @property
    def splitting(self) -> PreTokenizer:
        """All the steps that make the model's words."""
        return self.pre_tokenizer.with_stretches(self.stretch_length)

    @property
    def spelling(self) -> Spelling:
        return self.pre_tokenizer.spelling

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        """The model's, followed by the added tokens that it lacks."""
        own = self.model.vocabulary
        extra = {t.content: id_ for t, id_ in self.added.items() if t.content not in own.ids}
        return Vocabulary.from_ids(own.ids | extra, own.shadowed()) if extra else own

    @functools.cached_property
    def frozen_ids(self) -> FrozenIds:
        return FrozenIds(self.vocabulary.ids)

    @functools.cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(id_ for token, id_ in self.added.items() if token.special)

    @functools.cached_property
    def template(self) -> Template:
        return read_template(self.post_processor, len(self.vocabulary))

    @functools.cached_property
    def bare_template(self) -> Template:
        return self.template.without_specials()

    @functools.cached_property
    def decoder(self) -> Decoder:
        # A file may add "é" with the id of a byte, which must decode as that byte.
        own = self.model.vocabulary.ids
        kept_whole = set(self.pre_tokenizer.never_split)
        literal = {t.content for t in self.added if t.special or t.content not in own} | kept_whole
        return Decoder(self.decoder_json, self.vocabulary.tokens, literal)

    @functools.cached_property
    def _encoders(self) -> dict[bool, Encoder]:
        return {}

    def encoder(self, split_special_tokens: bool | None = None) -> Encoder:
        split = self.split_special_tokens
        if split_special_tokens is not None:
            split = bool(split_special_tokens)
        if split not in self._encoders:
            finder = word_finder(self.splitting, self.added, split)
            self._encoders[split] = Encoder(finder, self.model)
        return self._encoders[split]

    @functools.cached_property
    def plain_encoder(self) -> Encoder:
        """An encoder that reads every added token as ordinary text."""
        return Encoder(word_finder(self.splitting, {}), self.model)

    @functools.cached_property
    def token_spaces(self) -> TokenSpaces:
        swallowing = [id_ for token, id_ in self.added.items() if token.lstrip or token.rstrip]
        mark_id = self.vocabulary.ids.get(self.spelling.space, -1)
        return TokenSpaces(self.vocabulary.tokens, swallowing, mark_id)


def _model_with(
    model: Model, spelt: Mapping[int, tuple[str, int]], names: Mapping[str, str]
) -> Model:
    """The model's part of `with_entries`. A merge stays if its three tokens do, as they were."""
    file = model.to_json()
    old = model.vocabulary
    if isinstance(file["vocab"], list):
        entries = enumerate(file["vocab"])
        file["vocab"] = [[spelt[id_][0], score] for id_, (_, score) in entries if id_ in spelt]
    else:
        file["vocab"] = dict(spelt[id_] for id_ in old.ids.values() if id_ in spelt)
    if model.unk_token is not None:
        file["unk_token"], file["unk_id"] = spelt[old.ids[model.unk_token]]
    if "merges" in file:
        same = {token for token, id_ in old.ids.items() if id_ in spelt and token not in names}
        file["merges"] = [
            (left, right)
            for left, right in file["merges"]
            if same.issuperset((left, right, left + right.removeprefix(model.prefix)))
        ]
    shadowed = {spelt[id_][1]: spelt[id_][0] for id_ in old.shadowed() if id_ in spelt}
    return type(model).from_json(file, shadowed)


def check_input_names(names: Any) -> tuple[str, ...]:
    """Any names will do, since a model may take more than a tokenizer makes."""
    if not isinstance(names, list | tuple) or not names or set(map(type, names)) != {str}:
        raise InputTypeError(
            f"model_input_names must be a list of names, such as {list(WITHOUT_TYPE_IDS)}, not "
            f"{names!r}."
        )
    return tuple(names)
