"""The tokenizer that users hold: a facade with transformers' names over a `Blueprint`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.call import Call, truncation_strategy
from subword.encoding.calls.padding import pad_encoded
from subword.encoding.calls.samples import read_samples
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT, SIDES, padding_strategy, tensor_kind
from subword.encoding.calls.truncation import Truncation
from subword.encoding.corpus import CorpusEncoder
from subword.encoding.decoding import clean_up
from subword.encoding.engine.ragged import RaggedIds
from subword.encoding.files.loading import load_blueprint
from subword.encoding.files.saving import save
from subword.encoding.roles import ROLES
from subword.errors import (
    InputError,
    InputTypeError,
    ReadOnlyError,
    check_choice,
    check_int,
    check_keywords,
    keywords_of,
)
from subword.output import PathLike
from subword.pipeline.pretokenizer import PreTokenizer
from subword.reading.corpus import CorpusLike, as_corpus


def _role(role: str) -> Any:
    return property(lambda self: self._blueprint.roles.get(role))


def _role_id(role: str) -> Any:
    return property(lambda self: self._blueprint.role_id(role))


def _setting(name: str) -> Any:
    return property(lambda self: getattr(self._blueprint, name))


class Tokenizer:
    """Made by a trainer or by `load`.

    Threads can share one, since options are given with each call. Only the special-token roles,
    `padding_side`, `truncation_side` and `model_max_length` can be assigned.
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

    def __setattr__(self, name: str, value: Any) -> None:
        blueprint = self._blueprint
        if name.removesuffix("_id") in ROLES:
            by_id = name not in ROLES and value is not None
            token = self.id_to_token(value) if by_id else value
            blueprint = blueprint.with_role(name.removesuffix("_id"), token)
        elif name in SETTINGS:
            blueprint = blueprint.with_setting(name, value)
        else:
            raise ReadOnlyError(f"{name} cannot be assigned: only the roles and {SETTINGS} can.")
        vars(self)["_blueprint"] = blueprint

    @property
    def blueprint(self) -> Blueprint:
        """All that it is made of, as of now. For subword's own modules: not part of the API."""
        return self._blueprint

    def __repr__(self) -> str:
        return f"<Tokenizer: {self.algorithm}, {len(self):,} entries, {self.pre_tokenizer!r}>"

    # The vocabulary

    def __len__(self) -> int:
        return len(self._blueprint.vocabulary)

    @property
    def algorithm(self) -> str:
        return self._blueprint.model.algorithm

    @property
    def pre_tokenizer(self) -> PreTokenizer:
        return self._blueprint.pre_tokenizer

    @property
    def vocab_size(self) -> int:
        """As in transformers, this leaves out tokens that were added after training."""
        return len(self._blueprint.model.vocabulary)

    @property
    def vocab(self) -> Mapping[str, int]:
        return self._blueprint.frozen_ids

    def get_vocab(self) -> dict[str, int]:
        return dict(self._blueprint.vocabulary.ids)

    @property
    def model_input_names(self) -> list[str]:
        return list(self._blueprint.model_input_names)

    @property
    def special_tokens_map(self) -> dict[str, str]:
        return {
            role: self._blueprint.roles[role] for role in ROLES if role in self._blueprint.roles
        }

    @property
    def all_special_tokens(self) -> list[str]:
        others = (token.content for token in self._blueprint.added if token.special)
        return list(dict.fromkeys([*self.special_tokens_map.values(), *others]))

    @property
    def all_special_ids(self) -> list[int]:
        return [self._blueprint.vocabulary.ids[token] for token in self.all_special_tokens]

    def token_to_id(self, token: str) -> int | None:
        return self._blueprint.vocabulary.ids.get(token)

    def id_to_token(self, id: int) -> str:
        return self._blueprint.vocabulary.tokens[self._checked_ids([id], False)[0]]

    def convert_tokens_to_ids(self, tokens: str | Iterable[str] | None) -> Any:
        """A token that is not in the vocabulary gives the unknown token's id."""
        ids = self._blueprint.vocabulary.ids
        unknown = ids.get(self._blueprint.model.unk_token or self.unk_token)
        if tokens is None or isinstance(tokens, str):
            return None if tokens is None else ids.get(tokens, unknown)
        return [ids.get(token, unknown) for token in tokens]

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        if not isinstance(ids := _listed(ids), list):
            return self.id_to_token(ids)
        tokens = self._blueprint.vocabulary.tokens
        return [tokens[id_] for id_ in self._checked_ids(ids, skip_special_tokens)]

    def _checked_ids(self, ids: list[Any], skip_special_tokens: bool) -> list[int]:
        if not set(map(type, ids)) <= {int}:
            ids = [check_int("An id", _listed(id_), -(2**63), 2**63) for id_ in ids]
        if ids and (min(ids) < 0 or max(ids) >= len(self)):
            wrong = next(id_ for id_ in ids if not 0 <= id_ < len(self))
            hint = " It marks positions without a label: remove those first." * (wrong == -100)
            raise InputError(
                f"The id {wrong} is not in the vocabulary (0 to {len(self) - 1}).{hint}"
            )
        if not skip_special_tokens:
            return ids
        special = set(self._blueprint.special_ids.tolist())
        return [id_ for id_ in ids if id_ not in special]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self._blueprint.template.special_count(pair)

    def get_special_tokens_mask(
        self, token_ids_0: Any, token_ids_1: Any = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        """1 for each special token that the ids have or, if they have none yet, would be given."""
        if already_has_special_tokens:
            if token_ids_1 is not None:
                raise InputError("Ids that already have special tokens are one sequence, not two.")
            special = set(self.all_special_ids)
            return [int(id_ in special) for id_ in _listed(token_ids_0)]
        template, sequences = self._blueprint.template, (token_ids_1, token_ids_0)
        parts = (template.single if token_ids_1 is None else template.pair)[:, 0].tolist()
        return [bit for part in parts for bit in ([1] if part >= 0 else [0] * len(sequences[part]))]

    # Encoding

    def encode_batch(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
    ) -> RaggedIds:
        """A row of ids for each text."""
        encoder = self._blueprint.encoder(split_special_tokens)
        frame = self._blueprint.template.frame if add_special_tokens else None
        return encoder.encode_texts(texts, threads, frame)

    def encode_array(
        self,
        text: str,
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
    ) -> Any:
        """The ids of one text, as an int32 array."""
        rows = self.encode_batch(
            [text], add_special_tokens, split_special_tokens=split_special_tokens
        )
        return rows.ids

    def encode_corpus(
        self,
        corpus: CorpusLike,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
        client: Any = None,
    ) -> RaggedIds:
        """A row for each non-blank line, without special tokens. `client` is a Dask client."""
        job = CorpusEncoder(self._blueprint, split_special_tokens, threads)
        return job.in_memory(as_corpus(corpus), progress, client)

    def encode(
        self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any
    ) -> Any:
        """The `input_ids` of a call with the same options: a list, unless tensors are asked for."""
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)["input_ids"]

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        ids = self.encode(text, pair, add_special_tokens, **{"verbose": False, **options})
        if ids and isinstance(ids[0], list):
            raise InputTypeError("tokenize takes one text. For several, call the tokenizer.")
        return self.convert_ids_to_tokens(ids)

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        add_special_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: str | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        *,
        split_special_tokens: bool | None = None,
        dtype: Any = None,
        **unknown: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch of either, as a transformers tokenizer does."""
        if unknown:
            check_keywords(unknown, keywords_of(Tokenizer.__call__))
        blueprint, pads = self._blueprint, padding_strategy(padding)
        if max_length is not None and truncation is None and padding is False:
            truncation = True
        limit, cut = self._length_limit(max_length), None
        if (strategy := truncation_strategy(truncation)) and limit is not None:
            from_left = blueprint.truncation_side == "left"
            overlap = check_int("stride", stride, 0)
            cut = Truncation(strategy, limit, overlap, from_left, return_overflowing_tokens)
            if pads and pad_to_multiple_of and limit % pad_to_multiple_of:
                raise InputError(f"max_length={limit} is not a multiple of pad_to_multiple_of.")
        wanted = {
            "input_ids": True,
            "token_type_ids": self._is_wanted("token_type_ids", return_token_type_ids),
            "attention_mask": self._is_wanted("attention_mask", return_attention_mask),
            "special_tokens_mask": return_special_tokens_mask,
            "offset_mapping": return_offsets_mapping,
            "length": return_length,
            "overflow_to_sample_mapping": return_overflowing_tokens,
        }
        call = Call(
            encoder=blueprint.encoder(split_special_tokens),
            template=blueprint.template if add_special_tokens else blueprint.bare_template,
            token_spaces=blueprint.token_spaces,
            pad_id=blueprint.role_id("pad_token"),
            model_max_length=blueprint.model_max_length,
            truncation=cut,
            padding=pads,
            max_length=limit,
            pad_to_multiple_of=pad_to_multiple_of,
            pad_left=self._side(padding_side) == "left",
            fields=[name for name, is_wanted in wanted.items() if is_wanted],
            tensors=tensor_kind(return_tensors),
            dtype=dtype,
            verbose=verbose,
        )
        if text_target is None:
            return call(read_samples(text, text_pair, is_split_into_words))
        targets = call(read_samples(text_target, text_pair_target, is_split_into_words))
        if text is None:
            return targets
        result = call(read_samples(text, text_pair, is_split_into_words))
        labels = targets["input_ids"]
        result["labels"] = labels.astype(np.int64) if call.tensors == "np" else labels
        return result

    def _length_limit(self, max_length: int | None) -> int | None:
        if max_length is None or max_length == NO_LENGTH_LIMIT:
            limit = max_length or self._blueprint.model_max_length
            return None if limit == NO_LENGTH_LIMIT else limit
        return check_int("max_length", max_length, 0)

    def _is_wanted(self, name: str, asked: bool | None) -> bool:
        return name in self._blueprint.model_input_names if asked is None else asked

    def _side(self, padding_side: str | None) -> str:
        if padding_side is not None:
            check_choice("padding_side", padding_side, SIDES)
        return padding_side or self._blueprint.padding_side

    def pad(
        self,
        encoded_inputs: Any,
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad a list of encoded rows, or a mapping of lists. `verbose` has no warning to mute."""
        return pad_encoded(
            self.pad_token_id,
            encoded_inputs,
            padding_strategy(padding),
            self._length_limit(max_length),
            pad_to_multiple_of,
            self._side(padding_side),
            self._is_wanted("attention_mask", return_attention_mask),
            tensor_kind(return_tensors),
        )

    # Decoding and saving

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> Any:
        """The text of some ids, or a list of texts for rows of ids."""
        ids, blueprint = _listed(token_ids), self._blueprint
        if not isinstance(ids, list):
            ids = [ids]
        if ids and isinstance(_listed(ids[0]), list):
            return self.batch_decode(ids, skip_special_tokens, clean_up_tokenization_spaces)
        text = blueprint.decoder.decode(self._checked_ids(ids, skip_special_tokens))
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = blueprint.clean_up_tokenization_spaces
        is_bpe = blueprint.model.file_type == "BPE"  # whose spaces transformers leaves alone
        return clean_up(text) if clean_up_tokenization_spaces and not is_bpe else text

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> list[str]:
        options = (skip_special_tokens, clean_up_tokenization_spaces)
        rows = _listed(sequences)
        if rows and not isinstance(_listed(rows[0]), list):
            rows = [rows]
        return [self.decode(ids, *options) for ids in rows]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        return self._blueprint.decoder.join(list(tokens))

    def save_pretrained(self, save_directory: PathLike) -> tuple[str, ...]:
        """Write the files that `load` and transformers read. Other files there are left alone."""
        return save(self._blueprint, save_directory)


def load(source: PathLike, *, revision: str | None = None, **options: Any) -> Tokenizer:
    """Load a folder, a tokenizer.json, vocab.txt or vocab.json, or a model on the Hub by name.

    The options override the files: the seven roles (`pad_token=...`), `model_max_length`,
    `padding_side`, `truncation_side`, `do_lower_case`, `strip_accents`, `tokenize_chinese_chars`
    and, for byte-level tokenizers, `add_prefix_space`.
    """
    return Tokenizer(load_blueprint(source, revision, options))


def check_tokenizer(tokenizer: Any) -> Blueprint:
    if not isinstance(tokenizer, Tokenizer):
        raise InputTypeError(
            f"Expected a subword Tokenizer, not {type(tokenizer).__name__}: load the same folder "
            "or name with subword.load."
        )
    return tokenizer._blueprint


def _listed(value: Any) -> Any:
    """Arrays, tensors and other iterables as lists; their scalars as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str | bytes | Mapping):
        raise InputTypeError(f"Expected ids, not {type(value).__name__}.")
    return list(value) if isinstance(value, Iterable) and not isinstance(value, list) else value
