"""Ids and tokens back to text."""

from collections.abc import Iterable
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.ids import listed
from subword.encoding.methods.settings import Settings
from subword.errors import warn
from subword.pipeline.decoders.by_token import clean_up


class Decoding(Settings):
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> Any:
        """The text of some ids, or a list of texts for rows of ids.

        Args:
            token_ids: An id, or a list, array or tensor of ids or of rows.
            skip_special_tokens: Leave the special tokens out, the unknown token among them.
            clean_up_tokenization_spaces: Remove the spaces before English punctuation and
                contractions. By default, as the tokenizer's files say. As in transformers, the
                text of a BPE tokenizer is never changed.
        """
        ids = listed(token_ids)
        if not isinstance(ids, list):
            ids = [ids]
        return _decode(self._blueprint, ids, skip_special_tokens, clean_up_tokenization_spaces)

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> list[str]:
        """A text for each row of ids.

        Args:
            sequences: Rows of ids. Ids that are not in rows count as one row.
            skip_special_tokens: As for `decode`.
            clean_up_tokenization_spaces: As for `decode`.
        """
        if (rows := listed(sequences)) == []:
            return []
        texts = self.decode(rows, skip_special_tokens, clean_up_tokenization_spaces)
        return [texts] if isinstance(texts, str) else texts

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """The text that some tokens stand for.

        Args:
            tokens: The tokens, as the vocabulary spells them.
        """
        return self._blueprint.decoder.join(list(tokens))


def _decode(blueprint: Blueprint, ids: list[Any], skip_special: bool, cleans: bool | None) -> Any:
    if ids and isinstance(listed(ids[0]), list):
        rows = (row if isinstance(row, list) else [row] for row in map(listed, ids))
        return [_decode(blueprint, row, skip_special, cleans) for row in rows]
    text = blueprint.decoder.decode(blueprint.readable_ids(ids, skip_special))
    if not (blueprint.clean_up_tokenization_spaces if cleans is None else cleans):
        return text
    if blueprint.model.file_type != "BPE":
        return clean_up(text)
    if cleans:
        warn(
            "clean_up_tokenization_spaces=True is not applied to a BPE tokenizer, as in "
            "transformers: it would remove spaces that the text had."
        )
    return text
