"""The rows behind transformers' `BatchEncoding`, which answer `word_ids` and its like."""

from collections.abc import Sequence
from typing import Any

from subword.encoding.calls.batch import BatchEncoding, Span
from subword.encoding.framing import PAD
from subword.native.arrays import Array
from subword.transformers.unsupported import StandIn


class Encodings(Sequence[Any]):
    """A row for each row of a result. Nothing is worked out until one is asked something."""

    def __init__(self, result: BatchEncoding, count: int) -> None:
        self.result, self._rows = result, range(count)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return [Encoding(self.result, row) for row in self._rows[rows]]
        return Encoding(self.result, self._rows[rows])


class Encoding(StandIn):
    """One row, with the names of the Rust library's class."""

    _stands_for = "Encoding"
    _result: BatchEncoding
    _row: int

    def __init__(self, result: BatchEncoding, row: int) -> None:
        vars(self).update(_result=result, _row=row)

    def _own(self, values: Array) -> Array:
        return values[self._result.places.of_row(self._row)]

    def __len__(self) -> int:
        return len(self._own(self._result.places.rows.ids))

    @property
    def n_sequences(self) -> int:
        places = self._result.places
        return int((places.text_lengths[places.samples[self._row]] >= 0).sum())

    @property
    def ids(self) -> list[int]:
        return self._own(self._result.places.rows.ids).tolist()

    @property
    def type_ids(self) -> list[int]:
        return self._own(self._result.places.rows.type_ids).tolist()

    @property
    def attention_mask(self) -> list[int]:
        return (self._own(self._result.places.rows.sources) != PAD).astype(int).tolist()

    @property
    def special_tokens_mask(self) -> list[int]:
        return (self._own(self._result.places.rows.sources) < 0).astype(int).tolist()

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return list(map(tuple, self._own(self._result.places.spans).tolist()))

    @property
    def tokens(self) -> list[str]:
        return self._result.tokens(self._row)

    @property
    def word_ids(self) -> list[int | None]:
        return self._result.word_ids(self._row)

    @property
    def sequence_ids(self) -> list[int | None]:
        return self._result.sequence_ids(self._row)

    def token_to_word(self, token_index: int) -> int | None:
        is_there = token_index < len(self)
        return self._result.token_to_word(self._row, token_index) if is_there else None

    def token_to_sequence(self, token_index: int) -> int | None:
        is_there = token_index < len(self)
        return self._result.token_to_sequence(self._row, token_index) if is_there else None

    def token_to_chars(self, token_index: int) -> Span | None:
        is_there = token_index < len(self)
        return self._result.token_to_chars(self._row, token_index) if is_there else None

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> Span | None:
        return self._result.word_to_tokens(self._row, word_index, sequence_index)

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        return self._result.word_to_chars(self._row, word_index, sequence_index)

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._result.char_to_token(self._row, char_pos, sequence_index)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._result.char_to_word(self._row, char_pos, sequence_index)
