"""What stands where transformers' Python code expects an object of the Rust library."""

import copy
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NoReturn

from transformers import AddedToken

from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.batch import BatchEncoding, Span
from subword.encoding.framing import PAD
from subword.encoding.vocabulary import whole_numbers
from subword.errors import SubwordError, warn
from subword.files.tokenizer_json import tokenizer_json
from subword.native.arrays import Array
from subword.stored.pickles import Pickled, Values
from subword.tokenizer import Tokenizer


class UnsupportedError(SubwordError, NotImplementedError):
    """The adapter does not have this part of transformers' tokenizer."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """The same for an attribute, so that `hasattr` and `getattr` can ask for it."""


def unsupported(
    what: str,
    instead: str = "Use transformers' own AutoTokenizer for that",
    kind: type[UnsupportedError] = UnsupportedError,
) -> UnsupportedError:
    return kind(f"{what} is not supported by subword's adapter. {instead}.")


def warn_of_unknown(options: Mapping[str, Any], where: str) -> None:
    """transformers passes over an unknown keyword, so an error would stop programs that work."""
    for name, value in options.items():
        if value is not None:
            warn(f"{name} is not an option of {where}, and has no effect.")


class Substitute:
    """Stands where transformers keeps an object of the Rust library, and names what it lacks."""

    _stands_for = ""

    def __getattr__(self, name: str) -> NoReturn:
        raise unsupported(f"{self._stands_for}.{name}", kind=UnsupportedAttributeError)

    def __setattr__(self, name: str, value: Any) -> None:
        raise unsupported(f"Assigning {self._stands_for}.{name}", kind=UnsupportedAttributeError)


# `backend_tokenizer`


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


# The examples behind transformers' `BatchEncoding`, which answer `word_ids` and its like


class Encodings(Pickled, Sequence[Any]):
    """One for each example of a result. Nothing is worked out until one is asked something."""

    def __init__(self, result: BatchEncoding, count: int) -> None:
        self.result = result
        self._examples = range(count)

    def plain_values(self) -> Values:
        return {"result": self.result, "count": len(self)}

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, examples: Any) -> Any:
        if isinstance(examples, slice):
            return [Encoding(self.result, example) for example in self._examples[examples]]
        return Encoding(self.result, self._examples[examples])


class Encoding(Pickled, Substitute):
    """One example, with the names of the Rust library's class."""

    _stands_for = "Encoding"
    _result: BatchEncoding
    _example: int

    def __init__(self, result: BatchEncoding, example: int) -> None:
        vars(self).update(_result=result, _example=example)

    def plain_values(self) -> Values:
        return {"result": self._result, "example": self._example}

    def _own(self, values: Array) -> Array:
        return values[self._result.places.of_example(self._example)]

    def __len__(self) -> int:
        return len(self._own(self._result.places.ids))

    @property
    def n_sequences(self) -> int:
        places = self._result.places
        return int((places.text_lengths[places.samples[self._example]] >= 0).sum())

    @property
    def ids(self) -> list[int]:
        return self._own(self._result.places.ids).tolist()

    @property
    def type_ids(self) -> list[int]:
        return self._own(self._result.places.type_ids).tolist()

    @property
    def attention_mask(self) -> list[int]:
        return (self._own(self._result.places.sources) != PAD).astype(int).tolist()

    @property
    def special_tokens_mask(self) -> list[int]:
        return (self._own(self._result.places.sources) < 0).astype(int).tolist()

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return list(map(tuple, self._own(self._result.places.offsets).tolist()))

    @property
    def tokens(self) -> list[str]:
        return self._result.tokens(self._example)

    @property
    def word_ids(self) -> list[int | None]:
        return self._result.word_ids(self._example)

    @property
    def sequence_ids(self) -> list[int | None]:
        return self._result.sequence_ids(self._example)

    def token_to_word(self, token_index: int) -> int | None:
        is_there = token_index < len(self)
        return self._result.token_to_word(self._example, token_index) if is_there else None

    def token_to_sequence(self, token_index: int) -> int | None:
        is_there = token_index < len(self)
        return self._result.token_to_sequence(self._example, token_index) if is_there else None

    def token_to_chars(self, token_index: int) -> Span | None:
        is_there = token_index < len(self)
        return self._result.token_to_chars(self._example, token_index) if is_there else None

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> Span | None:
        return self._result.word_to_tokens(self._example, word_index, sequence_index)

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        return self._result.word_to_chars(self._example, word_index, sequence_index)

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._result.char_to_token(self._example, char_pos, sequence_index)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._result.char_to_word(self._example, char_pos, sequence_index)
