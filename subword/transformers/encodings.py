"""The examples behind transformers' `BatchEncoding`, which answer `word_ids` and its like."""

from collections.abc import Sequence
from typing import Any

from subword.encoding.calls.batch import BatchEncoding, Span
from subword.encoding.framing import PAD
from subword.native.arrays import Array
from subword.stored.pickles import Pickled, Values
from subword.transformers.unsupported import Substitute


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
