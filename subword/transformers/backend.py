"""What transformers' Python code asks of `backend_tokenizer`, answered by a subword tokenizer."""

import copy
import functools
import json
from dataclasses import asdict, replace
from typing import Any

from transformers import AddedToken

from subword.encoding.blueprint import Blueprint
from subword.encoding.vocabulary import whole_numbers
from subword.files.tokenizer_json import tokenizer_json
from subword.tokenizer import Tokenizer
from subword.transformers.unsupported import Substitute


class SubwordBackend(Substitute):
    """The vocabulary and the pipeline. Roles and settings are the adapter's own attributes."""

    _stands_for = "backend_tokenizer"
    core: Tokenizer

    def __init__(self, core: Tokenizer) -> None:
        vars(self)["core"] = core

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "post_processor":  # one of the Rust library's, whose state is its JSON
            self.set_post_processor(None if value is None else json.loads(value.__getstate__()))
        else:
            super().__setattr__(name, value)

    def set_post_processor(self, processor: dict[str, Any] | None) -> None:
        blueprint = replace(self.core.blueprint, post_processor=copy.deepcopy(processor))
        blueprint.template  # noqa: B018  (checked now)
        vars(self)["core"] = Tokenizer(blueprint)

    # The vocabulary

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return len(self.core) if with_added_tokens else self.core.vocab_size

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        blueprint = self.core.blueprint
        return dict((blueprint if with_added_tokens else blueprint.model).vocabulary.ids)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {id_: AddedToken(**asdict(token)) for token, id_ in self.core.blueprint.added_by_id}

    def token_to_id(self, token: str) -> int | None:
        return self.core.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        tokens = self.core.blueprint.vocabulary.tokens
        if 0 <= id < len(tokens):
            return tokens[id]
        return None if id >= 0 else self.core.id_to_token(id)  # which explains the mistake

    def add_tokens(self, tokens: list[Any]) -> int:
        return self.core.add_tokens(tokens)

    def add_special_tokens(self, tokens: list[Any]) -> int:
        return self.core.add_tokens(tokens, special_tokens=True)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return self.core.num_special_tokens_to_add(is_pair)

    def decode(self, ids: list[int], skip_special_tokens: bool = True) -> str:
        """Ids beyond the vocabulary are dropped: many models have spare rows, and can pick one."""
        blueprint = self.core.blueprint
        size = len(blueprint.vocabulary)
        known = [id_ for id_ in whole_numbers(ids) if id_ < size]
        return blueprint.decoder.decode(blueprint.readable_ids(known, skip_special_tokens))

    def to_str(self, pretty: bool = False) -> str:
        """The text of tokenizer.json."""
        file = tokenizer_json(self.core.blueprint)
        return json.dumps(file, ensure_ascii=False, indent=2 if pretty else None)

    # The steps

    @property
    def normalizer(self) -> "_BackendNormalizer":
        return _BackendNormalizer(self.core.blueprint)

    @property
    def model(self) -> "_BackendModel":
        blueprint = self.core.blueprint
        return _model_class(blueprint.model.file_type)(blueprint)

    @property
    def decoder(self) -> "_BackendDecoder | None":
        blueprint = self.core.blueprint
        return None if blueprint.decoder_json is None else _BackendDecoder(blueprint)


class _BackendStep(Substitute):
    _blueprint: Blueprint

    def __init__(self, blueprint: Blueprint) -> None:
        vars(self)["_blueprint"] = blueprint


class _BackendNormalizer(_BackendStep):
    _stands_for = "backend_tokenizer.normalizer"

    def normalize_str(self, sequence: str) -> str:
        return self._blueprint.pre_tokenizer.normalize(sequence)


class _BackendModel(_BackendStep):
    _stands_for = "backend_tokenizer.model"

    @property
    def continuing_subword_prefix(self) -> str:
        """The token-classification pipeline groups tokens into words by this."""
        return self._blueprint.model.prefix


@functools.cache
def _model_class(file_type: str) -> type[_BackendModel]:
    """transformers tells the algorithm by the name of the model's class."""
    return type(file_type, (_BackendModel,), {})


class _BackendDecoder(_BackendStep):
    _stands_for = "backend_tokenizer.decoder"

    def decode(self, tokens: list[str]) -> str:
        return self._blueprint.decoder.join(list(tokens))

    def __getstate__(self) -> bytes:
        """`generate` reads this to learn whether stop strings must be matched as bytes."""
        return json.dumps(self._blueprint.decoder_json).encode()
