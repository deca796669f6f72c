"""The call of transformers' tokenizer, from where its own Python code has read the options."""

from typing import Any

import numpy as np
from transformers import BatchEncoding, TokenizersBackend

from subword.encoding.calls import tensors
from subword.encoding.calls.call import Call, truncation_strategy, wanted_fields
from subword.encoding.calls.samples import Samples, read_samples
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT, SIDES, plain
from subword.encoding.calls.truncation import Truncation
from subword.errors import check_choice, check_int
from subword.transformers.backend import Backend
from subword.transformers.encodings import Encodings
from subword.transformers.unsupported import UnsupportedError, unsupported, warn_of_unknown


class Calling(TokenizersBackend):
    """A call changes nothing, so threads can share a tokenizer, and its pickle stays the same."""

    _tokenizer: Backend

    def _encode_plus(
        self,
        text: Any,
        text_pair: Any = None,
        add_special_tokens: bool = True,
        padding_strategy: Any = False,
        truncation_strategy: Any = False,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: Any = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        split_special_tokens: bool | None = None,
        sanitize_control_tokens: bool = False,
        **unknown: Any,
    ) -> BatchEncoding:
        warn_of_unknown(unknown, "this call")
        blueprint, pads = self._tokenizer.core.blueprint, tensors.padding_strategy(padding_strategy)
        check_choice("padding_side", side := padding_side or self.padding_side, SIDES)
        if split_special_tokens is None:
            split_special_tokens = self.split_special_tokens
        call = Call(
            encoder=blueprint.encoder(bool(split_special_tokens)),
            template=blueprint.template if add_special_tokens else blueprint.bare_template,
            token_spaces=blueprint.token_spaces,
            pad_id=self.pad_token_id if pads else None,
            model_max_length=NO_LENGTH_LIMIT,  # the warning is transformers' own, below
            truncation=self._cut(
                truncation_strategy, max_length, stride, return_overflowing_tokens
            ),
            padding=pads,
            max_length=max_length,
            pad_to_multiple_of=pad_to_multiple_of,
            pad_left=side == "left",
            fields=wanted_fields(
                self.model_input_names,
                return_token_type_ids,
                return_attention_mask,
                return_special_tokens_mask,
                return_offsets_mapping,
                return_length,
                return_overflowing_tokens,
            ),
            tensors=return_tensors and ("pt" if plain(return_tensors) == "pt" else "np"),
            dtype=np.int64,
            verbose=False,
            lists_if_uneven=True,
        )
        samples = read_samples(text, text_pair, is_split_into_words)
        if sanitize_control_tokens:
            return self._encode_sanitized(call, samples, return_tensors)

        result = call(samples)
        ids = result["input_ids"]
        rows = ids if samples.is_batch or return_tensors or return_overflowing_tokens else [ids]
        if max_length is None and len(rows):
            longest = max(rows, key=len) if isinstance(rows, list) else rows[0]
            self._eventual_warn_about_too_long_sequence(longest, max_length, verbose)
        sequences = 2 if samples.paired[:1] == [0] else 1
        encodings: Any = Encodings(result, len(rows))
        return BatchEncoding(result, encodings, return_tensors, n_sequences=sequences)

    def _cut(self, strategy: Any, length: Any, stride: int, overflow: bool) -> Truncation | None:
        if not (name := truncation_strategy(strategy)) or length == NO_LENGTH_LIMIT:
            return None
        check_choice("truncation_side", self.truncation_side, SIDES)
        length, stride = check_int("max_length", length, 0), check_int("stride", stride, 0)
        return Truncation(name, length, stride, self.truncation_side == "left", overflow)

    def _encode_sanitized(self, call: Call, samples: Samples, return_tensors: Any) -> BatchEncoding:
        """Chats in which `apply_chat_template` has marked the control tokens that users typed."""
        from transformers.utils.chat_template_utils import encode_marked_chat

        if call.template.special_count(pair=False):
            raise UnsupportedError(
                unsupported("sanitize_control_tokens", "It needs add_special_tokens=False")
            )
        rows = [encode_marked_chat(self, chat) for chat in samples.texts]
        if cut := call.truncation:
            size = cut.max_length
            rows = [ids[max(len(ids) - size, 0) :] if cut.from_left else ids[:size] for ids in rows]
        return self.pad(
            {"input_ids": rows if samples.is_batch or return_tensors else rows[0]},
            padding=call.padding or False,
            max_length=call.max_length if call.padding == "max_length" else None,
            pad_to_multiple_of=call.pad_to_multiple_of,
            padding_side="left" if call.pad_left else "right",
            return_attention_mask="attention_mask" in call.fields,
            return_tensors=return_tensors,
        )

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        return self._tokenizer.core.blueprint.plain_encoder.encode_texts([text]).ids.tolist()

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **unknown: Any,
    ) -> str:
        warn_of_unknown(unknown, "decode")
        return super()._decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces)

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        """The tokens of a text, as the vocabulary spells them.

        Args:
            text: A string. Of a list of strings, only the first is tokenized, as in transformers.
            pair: The second text of a pair.
            add_special_tokens: Put the template's special tokens around it.
            **kwargs: `is_split_into_words` and `split_special_tokens`, as for a call.
        """
        result = self._encode_plus(text, pair, add_special_tokens, **kwargs)
        ids = result["input_ids"]
        if isinstance(ids, list) and not (ids and isinstance(ids[0], list)):
            return self._tokenizer.core.convert_ids_to_tokens(ids)  # this needs no offsets
        return result.tokens()
