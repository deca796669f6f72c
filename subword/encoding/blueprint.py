"""Everything that makes a tokenizer, as plain data, and the tables derived from it."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from subword.encoding.calls.call import INPUT_NAMES
from subword.encoding.calls.template import Template, processor_for, read_template
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT, SIDES
from subword.encoding.calls.trimming import TokenSpaces
from subword.encoding.decoding import Decoder
from subword.encoding.engine.encoder import Encoder
from subword.encoding.engine.model import Model
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_choice, check_int
from subword.frozen import Frozen, FrozenIds
from subword.native.arrays import Array
from subword.pipeline.added import AddedToken
from subword.pipeline.pretokenizer import PreTokenizer, WordFinder, added_tokens_for
from subword.pipeline.spelling import Spelling

SETTINGS = ("model_max_length", "padding_side", "truncation_side")


@dataclass(frozen=True, eq=False)
class Blueprint(Frozen):
    pre_tokenizer: PreTokenizer
    model: Model
    added: Mapping[AddedToken, int]
    post_processor: dict[str, Any] | None  # as in tokenizer.json
    decoder_json: dict[str, Any] | None
    roles: Mapping[str, str] = field(default_factory=dict)
    model_max_length: int = 512
    padding_side: str = "right"
    truncation_side: str = "right"
    model_input_names: tuple[str, ...] = INPUT_NAMES
    clean_up_tokenization_spaces: bool = False
    split_special_tokens: bool = False
    chat_template: str | Mapping[str, str] | None = None  # one, or several by name
    other_settings: Mapping[str, Any] | None = None  # of tokenizer_config.json, kept for saving

    @classmethod
    def assemble(
        cls,
        pre_tokenizer: PreTokenizer,
        model: Model,
        specials: Iterable[str],
        roles: Mapping[str, str],
    ) -> "Blueprint":
        """The usual surroundings for a model whose vocabulary has the special tokens."""
        ids = model.vocabulary.ids
        added = {t: ids[t.content] for t in added_tokens_for(specials, pre_tokenizer.never_split)}
        decoder = pre_tokenizer.decoder_json(model.prefix, model.byte_fallback)
        return cls(pre_tokenizer, model, added, processor_for(roles, ids), decoder, roles)

    def with_settings(self, **settings: Any) -> "Blueprint":
        """A copy with settings that do not change the ids, so it shares the compiled tables."""
        changed = replace(self, **settings)
        vars(changed).update(vars(self) | settings)
        return changed

    def with_setting(self, name: str, value: Any) -> "Blueprint":
        """One of `SETTINGS`, as a user or a file gives it."""
        if name != "model_max_length":
            check_choice(name, value, SIDES)
        elif isinstance(value, int | float) and value >= 2**31:
            value = NO_LENGTH_LIMIT
        else:
            value = check_int(name, value, 1)
        return self.with_settings(**{name: value})

    def _check_known(self, name: str, token: str) -> None:
        if not isinstance(token, str) or not token or token not in self.vocabulary.ids:
            raise InputError(f"{name} must be a token of the vocabulary, and {token!r} is not")

    def with_role(self, role: str, token: str | None) -> "Blueprint":
        roles = {key: value for key, value in self.roles.items() if key != role}
        if token is not None:
            self._check_known(role, token)
            roles[role] = token
        return self.with_settings(roles=roles)

    def with_special(self, content: str) -> "Blueprint":
        """A copy in which a token of the vocabulary is special, and so is found in any text."""
        self._check_known("a special token", content)
        token = next((old for old in self.added if old.content == content), AddedToken(content))
        if token.special and token in self.added:
            return self
        added = {other: id_ for other, id_ in self.added.items() if other != token}
        added[replace(token, special=True)] = self.vocabulary.ids[content]
        return replace(self, added=added)

    def role_id(self, role: str) -> int | None:
        return self.vocabulary.ids[self.roles[role]] if role in self.roles else None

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
    def special_ids(self) -> Array:
        return np.array(sorted(id_ for token, id_ in self.added.items() if token.special), np.int32)

    @functools.cached_property
    def template(self) -> Template:
        return read_template(self.post_processor, len(self.vocabulary))

    @functools.cached_property
    def bare_template(self) -> Template:
        return self.template.without_specials()

    @functools.cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.decoder_json, self.vocabulary.tokens, {t.content for t in self.added})

    @functools.cached_property
    def _encoders(self) -> dict[bool, Encoder]:
        return {}

    def encoder(self, split_special_tokens: bool | None = None) -> Encoder:
        split = (
            self.split_special_tokens
            if split_special_tokens is None
            else bool(split_special_tokens)
        )
        if split not in self._encoders:
            finder = WordFinder(self.pre_tokenizer, self.added, split)
            self._encoders[split] = Encoder(finder, self.model)
        return self._encoders[split]

    @functools.cached_property
    def token_spaces(self) -> TokenSpaces:
        swallowing = [id_ for token, id_ in self.added.items() if token.lstrip or token.rstrip]
        return TokenSpaces(self.vocabulary.tokens, swallowing)
