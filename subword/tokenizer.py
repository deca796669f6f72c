"""The tokenizer that users hold: a facade with transformers' names over a `Blueprint`."""

import io
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

from subword import algorithms
from subword.cluster import map_in_order
from subword.encoding.added_token import addable, count_changes, read_specials, read_tokens, renamed
from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.call import SHORT_TEXT, Call, wanted_fields
from subword.encoding.calls.padding import (
    NO_LENGTH_LIMIT,
    SIDES,
    PaddingRule,
    pad_encoded,
    padding_strategy,
    tensor_kind,
)
from subword.encoding.calls.samples import Truncation, read_samples, truncation_strategy
from subword.encoding.decoding import DecodeStream
from subword.encoding.engine.ragged import RaggedIds, join_parts
from subword.encoding.roles import ROLES
from subword.encoding.vocabulary import checked_ids, listed
from subword.errors import (
    InputError,
    InputTypeError,
    ReadOnlyError,
    check_choice,
    check_int,
    check_keywords,
    collecting_warnings,
    keywords_of,
    warn,
)
from subword.files.config import keywords_given
from subword.files.saving import save
from subword.files.tokenizer_json import read_tokenizer_json, tokenizer_json
from subword.native.arrays import Array
from subword.output import PathLike
from subword.pipeline.added import AddedEntry
from subword.pipeline.decoders import clean_up
from subword.pipeline.pretokenizer import PreTokenizer
from subword.progress import Advance
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.stored.pickles import Pickled, Values
from subword.workers import Workers

# The options of a call that add a field beside `input_ids`, and change nothing else.
_BESIDE_THE_IDS = (
    "text_target",
    "return_token_type_ids",
    "return_attention_mask",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
)
# The fields of a blueprint that a pickle holds beside its tokenizer.json.
_PICKLED_SETTINGS = (
    *SETTINGS,
    "roles",
    "named_tokens",
    "extra_tokens",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    "chat_template",
    "other_settings",
    "stretch_length",
)


def _role(role: str) -> Any:
    return property(lambda self: self.blueprint.roles.get(role))


def _role_id(role: str) -> Any:
    return property(lambda self: self.blueprint.role_id(role))


def _setting(name: str) -> Any:
    return property(lambda self: getattr(self.blueprint, name))


class Tokenizer(Pickled):
    """Turns text into ids, and ids into text. It is made by a trainer or by `load`.

    Threads can share one, since options are given with each call, and a change replaces its state
    in one step. The roles of the special tokens, `model_max_length`, `padding_side`,
    `truncation_side`, `model_input_names` and `chat_template` can be assigned.
    """

    # All the state is one blueprint, which a change replaces whole. A method reads it once, so a
    # call on another thread sees the old state or the new. It is not part of the API.
    blueprint: Blueprint
    is_fast = True
    pad_token_type_id = 0

    bos_token = _role("bos_token")
    eos_token = _role("eos_token")
    unk_token = _role("unk_token")
    sep_token = _role("sep_token")
    pad_token = _role("pad_token")
    cls_token = _role("cls_token")
    mask_token = _role("mask_token")
    bos_token_id = _role_id("bos_token")
    eos_token_id = _role_id("eos_token")
    unk_token_id = _role_id("unk_token")
    sep_token_id = _role_id("sep_token")
    pad_token_id = _role_id("pad_token")
    cls_token_id = _role_id("cls_token")
    mask_token_id = _role_id("mask_token")
    model_max_length = _setting("model_max_length")
    padding_side = _setting("padding_side")
    truncation_side = _setting("truncation_side")

    def __init__(self, blueprint: Blueprint) -> None:
        vars(self)["blueprint"] = blueprint

    def __repr__(self) -> str:
        return f"<Tokenizer: {self.algorithm}, {len(self):,} entries, {self.pre_tokenizer!r}>"

    # Encoding, with transformers' arguments and results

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
        """Encode a text, a pair or a batch of either, as a transformers tokenizer does.

        Args:
            text: A string, or a list of strings or of pairs.
            text_pair: The second text of a pair, or one for each text of a batch.
            text_target: Texts whose ids are returned as `labels`.
            text_pair_target: The second texts of those.
            add_special_tokens: Put the template's special tokens around each row.
            padding: True or "longest" pads to the longest row, and "max_length" to `max_length`.
            truncation: True or "longest_first", "only_first" or "only_second": which text of a
                pair to cut.
            max_length: The length to cut or pad to; by default, `model_max_length`. Given alone,
                it switches truncation on.
            stride: How many tokens each overflowing window shares with the one before.
            is_split_into_words: Each text is a list of words.
            pad_to_multiple_of: Round the padded width up to a multiple of this.
            padding_side: "right" or "left", in place of the tokenizer's own.
            return_tensors: "np" for NumPy arrays, or "pt" for torch tensors. By default, lists.
            return_token_type_ids: Return them or not. By default, as `model_input_names` says.
            return_attention_mask: Return it or not. By default, as `model_input_names` says.
            return_overflowing_tokens: Return what truncation cuts off, as further rows.
            return_special_tokens_mask: Return a 1 for each inserted token and for padding.
            return_offsets_mapping: Return each token's start and end, in characters.
            return_length: Return each row's length, with its padding.
            verbose: Log a warning for a row that is longer than `model_max_length`.
            split_special_tokens: Read a special token that a text holds as ordinary text.
            dtype: The type of the arrays. By default, int32 in NumPy and int64 in torch. NumPy
                `labels` are always int64.
            **unknown: Any other keyword is an error that suggests the right one.
        """
        if unknown:
            check_keywords(unknown, keywords_of(Tokenizer.__call__))
        blueprint = self.blueprint
        fields = wanted_fields(
            blueprint.model_input_names,
            return_token_type_ids,
            return_attention_mask,
            return_special_tokens_mask,
            return_offsets_mapping,
            return_length,
            return_overflowing_tokens,
        )
        if max_length is not None and truncation is None and padding is False:
            truncation = True
        limit = _length_limit(blueprint, max_length)
        pads = _padding_rule(blueprint, padding, limit, pad_to_multiple_of, padding_side)
        strategy = truncation_strategy(truncation)
        cut = None
        if strategy and limit is not None:
            from_left = blueprint.truncation_side == "left"
            shared = check_int("stride", stride, 0)
            cut = Truncation(strategy, limit, shared, from_left, return_overflowing_tokens)
            if pads and limit % pads.multiple:
                raise InputError(f"max_length={limit} is not a multiple of pad_to_multiple_of.")
        elif strategy and max_length is None:
            _without_effect("truncation", "max_length, since this tokenizer has no limit")
        elif not strategy and max_length is not None and (not pads or pads.length is None):
            _without_effect("max_length", 'truncation=True or padding="max_length"')
        if stride and not (cut and return_overflowing_tokens):
            _without_effect("stride", "truncation and return_overflowing_tokens=True")
        if dtype is not None and return_tensors is None:
            _without_effect("dtype", "return_tensors")
        call = Call(
            encoder=blueprint.encoder(split_special_tokens),
            template=blueprint.template if add_special_tokens else blueprint.bare_template,
            token_spaces=blueprint.token_spaces,
            truncation=cut,
            padding=pads,
            fields=fields,
            tensors=tensor_kind(return_tensors),
            dtype=dtype,
            logs_above=blueprint.model_max_length if verbose else NO_LENGTH_LIMIT,
        )
        if text_target is None and text_pair_target is None:
            return call(read_samples(text, text_pair, is_split_into_words))
        return call.with_targets(
            text, text_pair, text_target, text_pair_target, is_split_into_words
        )

    def encode(
        self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any
    ) -> Any:
        """The `input_ids` of a call, as a list or a tensor. The arguments are as for `__call__`."""
        for name in options:
            if name in _BESIDE_THE_IDS and options[name]:
                warn(f"{name} has no effect on encode or tokenize. Call the tokenizer itself.")
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)["input_ids"]

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """The tokens of one text or pair, as the vocabulary spells them.

        The arguments are as for `__call__`, where `pair` is `text_pair`.
        """
        for name in ("return_tensors", "return_overflowing_tokens"):
            if options.get(name):
                raise InputError(f"tokenize gives one list of strings, so it takes no {name}.")
        options.setdefault("verbose", False)
        ids = self.encode(text, pair, add_special_tokens, **options)
        if ids and isinstance(ids[0], list):
            raise InputTypeError("tokenize takes one text. For several, call the tokenizer.")
        tokens = self.blueprint.vocabulary.tokens
        return [tokens[id_] for id_ in ids]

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
        """Pad rows that are already encoded. It never cuts one. Options are as for `__call__`.

        Args:
            encoded_inputs: A list of results of calls, or a mapping of lists, with `input_ids`.
            max_length: Only the width for `padding="max_length"`.
            return_attention_mask: Add one, if there is none.
            return_tensors: By default, the kind that the rows are.
            verbose: Warn of an option that has no effect.
        """
        blueprint = self.blueprint
        limit = _length_limit(blueprint, max_length)
        pads = _padding_rule(blueprint, padding, limit, pad_to_multiple_of, padding_side, verbose)
        if verbose and max_length is not None and (not pads or pads.length is None):
            _without_effect("max_length", 'padding="max_length"')
        if return_attention_mask is None:
            return_attention_mask = "attention_mask" in blueprint.model_input_names
        tensors = tensor_kind(return_tensors)
        return BatchEncoding(pad_encoded(encoded_inputs, pads, return_attention_mask, tensors))

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """How many special tokens a call puts in a row.

        Args:
            pair: Count them for a pair of texts.
        """
        return self.blueprint.template.special_count(pair)

    def get_special_tokens_mask(
        self, token_ids_0: Any, token_ids_1: Any = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        """1 for each special token that the ids have or, if they have none yet, would be given.

        Args:
            token_ids_0: The ids of a text.
            token_ids_1: The ids of the second text of a pair.
            already_has_special_tokens: Whether the ids are a finished row.
        """
        if not already_has_special_tokens:
            return self.blueprint.template.special_mask(token_ids_0, token_ids_1)
        if token_ids_1 is not None:
            raise InputError("Ids that already have special tokens are one sequence, not two.")
        special = set(self.all_special_ids)
        return [int(id_ in special) for id_ in listed(token_ids_0)]

    # Encoding straight to arrays of ids, which is the fastest way

    def encode_batch(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        dropout: float | None = None,
        alpha: float | None = None,
        seed: int | None = None,
    ) -> RaggedIds:
        """A row of ids for each text.

        Args:
            texts: Any iterable of strings.
            add_special_tokens: Put the template's special tokens around each row.
            split_special_tokens: Read a special token that a text holds as ordinary text. By
                default, as the tokenizer's files say.
            threads: How many threads to use. By default, one for each core, up to 16.
            dropout: For BPE, sample the tokens: skip each merge with this probability.
            alpha: For Unigram, sample the tokens: draw a word's split in proportion to its
                probability to this power.
            seed: Makes the sample repeatable.
        """
        workers = Workers(threads)
        blueprint = self.blueprint
        encoder = blueprint.encoder(split_special_tokens)
        frame = blueprint.template.frame if add_special_tokens else None
        if dropout is None and alpha is None:
            if seed is not None:
                raise InputError("seed is for sampling: pass dropout (BPE) or alpha (Unigram) too.")
            return encoder.encode_texts(texts, workers, frame)
        from subword.encoding.engine.sampling import sample_texts

        return sample_texts(
            encoder, texts, dropout=dropout, alpha=alpha, seed=seed, workers=workers, frame=frame
        )

    def encode_array(
        self,
        text: str,
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
    ) -> Array:
        """The ids of one text of any length, as int32. The options are as for `encode_batch`."""
        blueprint = self.blueprint
        encoder = blueprint.encoder(split_special_tokens)
        frame = blueprint.template.frame if add_special_tokens else None
        if not isinstance(text, str) or len(text) >= SHORT_TEXT:
            return encoder.encode_texts([text], frame=frame).ids
        return encoder.encode_short([text], frame)

    def encode_corpus(
        self,
        corpus: CorpusLike,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
        client: Any = None,
    ) -> RaggedIds:
        """A row of ids for each non-blank row of a corpus, without special tokens.

        Args:
            corpus: A `Corpus`, or the paths, globs or URLs of one.
            split_special_tokens: As for `encode_batch`.
            threads: As for `encode_batch`.
            progress: Show a progress bar on standard error.
            client: A Dask client, to share the work among its workers.
        """
        rows = as_corpus(corpus)
        workers = Workers(threads, progress, client)
        return _encode_corpus(self.blueprint, split_special_tokens, rows, workers)

    # Decoding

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
        return _decode(self.blueprint, token_ids, skip_special_tokens, clean_up_tokenization_spaces)

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> list[str]:
        """A text for each row of ids, as in `decode`. Ids that are not in rows count as one row."""
        examples = listed(sequences)
        if examples == []:
            return []
        texts = self.decode(examples, skip_special_tokens, clean_up_tokenization_spaces)
        return [texts] if isinstance(texts, str) else texts

    def decode_stream(
        self, skip_special_tokens: bool = False, clean_up_tokenization_spaces: bool | None = None
    ) -> DecodeStream:
        """A decoder for ids that come one at a time. The options are as for `decode`.

        Give each id to its `step`, and call its `finish` at the end. The texts that they return
        join to what `decode` gives, and none holds half a character.
        """
        blueprint = self.blueprint

        def tokens_of(id_: Any) -> list[str]:
            ids = blueprint.readable_ids([id_], skip_special_tokens)
            return [blueprint.vocabulary.tokens[kept] for kept in ids]

        cleans_up = _cleans_up(blueprint, clean_up_tokenization_spaces)
        return DecodeStream(blueprint.decoder, tokens_of, cleans_up)

    def token_bytes(self, id: int) -> bytes:
        """The UTF-8 that a token adds in the middle of a text. It may be part of a character.

        Args:
            id: From 0 to `len(tokenizer) - 1`.
        """
        blueprint = self.blueprint
        return blueprint.decoder.token_bytes(checked_ids([id], len(blueprint.vocabulary))[0])

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """The text that some tokens stand for. They are spelt as in `vocab`."""
        return self.blueprint.decoder.join(list(tokens))

    # The vocabulary

    def __len__(self) -> int:
        """The number of ids, added tokens included."""
        return len(self.blueprint.vocabulary)

    @property
    def vocab_size(self) -> int:
        """As in transformers, this leaves out tokens that were added after training."""
        return len(self.blueprint.model.vocabulary)

    @property
    def vocab(self) -> Mapping[str, int]:
        """The id of each token, read-only."""
        return self.blueprint.frozen_ids

    def get_vocab(self) -> dict[str, int]:
        """The id of each token, in a new dict."""
        return dict(self.blueprint.vocabulary.ids)

    def get_added_vocab(self) -> dict[str, int]:
        """The id of each token that is found in a text before it is split, special ones too."""
        return {token.content: id_ for token, id_ in self.blueprint.added_by_id}

    def token_to_id(self, token: str) -> int | None:
        """The id of a token that is spelt as in `vocab`, or None if the vocabulary lacks it."""
        return self.blueprint.vocabulary.ids.get(token)

    def id_to_token(self, id: int) -> str:
        """The token with an id.

        Args:
            id: From 0 to `len(tokenizer) - 1`.
        """
        tokens = self.blueprint.vocabulary.tokens
        return tokens[checked_ids([id], len(tokens))[0]]

    def convert_tokens_to_ids(self, tokens: str | Iterable[str] | None) -> Any:
        """The id of a token, or a list of ids. An unknown token gives the unknown token's id.

        Args:
            tokens: One token or several.
        """
        blueprint = self.blueprint
        ids = blueprint.vocabulary.ids
        unk_token = blueprint.model.unk_token or blueprint.roles.get("unk_token")
        unknown = None if unk_token is None else ids.get(unk_token)
        if tokens is None:
            return None
        if isinstance(tokens, str):
            return ids.get(tokens, unknown)
        return [ids.get(token, unknown) for token in tokens]

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """The token with an id, or a list of tokens.

        Args:
            ids: One id, or a list, array or tensor of them.
            skip_special_tokens: Leave the special tokens out of a list.
        """
        ids = listed(ids)
        if not isinstance(ids, list):
            if skip_special_tokens and not self.blueprint.readable_ids([ids], True):
                warn("skip_special_tokens has no effect on a single id. Pass a list.")
            return self.id_to_token(ids)
        blueprint = self.blueprint
        tokens = blueprint.vocabulary.tokens
        return [tokens[id_] for id_ in blueprint.readable_ids(ids, skip_special_tokens)]

    def add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        """Add tokens that are found in a text before it is split, even inside words.

        A token that the vocabulary has keeps its id, and the others take the next ones.

        Args:
            new_tokens: A string or an `AddedToken`, or a list of those.
            special_tokens: Make them special, so that `skip_special_tokens` leaves them out.

        Returns:
            As in transformers, how many were not added tokens with these flags already. To resize
            a model's embeddings, use `len(tokenizer)`.
        """
        tokens = addable(read_tokens(new_tokens, bool(special_tokens)), self.blueprint)
        old = self._change(lambda blueprint: blueprint.with_added(tokens))
        return count_changes(old.added, tokens)

    def add_special_tokens(
        self, special_tokens_dict: Mapping[str, Any], replace_extra_special_tokens: bool = True
    ) -> int:
        """Add special tokens, and give them their roles.

        Args:
            special_tokens_dict: A token for each role, as in `{"pad_token": "<pad>"}`. The key
                `extra_special_tokens`, or `additional_special_tokens`, takes a list.
            replace_extra_special_tokens: Whether that list replaces `extra_special_tokens` or
                lengthens it. The tokens that it replaces keep their ids, and stay special. As in
                transformers, an empty list replaces nothing.

        Returns:
            What `add_tokens` does.
        """
        tokens, change = read_specials(
            special_tokens_dict, replace_extra_special_tokens, self.blueprint
        )
        old = self._change(change)
        return count_changes(old.added, tokens)

    def rename_tokens(self, names: Mapping[str, str]) -> None:
        """Give spare, special or added tokens new spellings at the same ids, to be found in text.

        The roles, the template and the chat template follow. If one is refused, none is renamed.

        Args:
            names: The new spelling for each old one, as in `{"[unused2]": "<think>"}`.
        """
        self._change(lambda blueprint: renamed(blueprint, names))

    # Roles and settings

    def _change(self, change: Callable[[Blueprint], Blueprint]) -> Blueprint:
        """Replace the blueprint, and return the one that was changed.

        If another thread got there first, its change is built on. A lock would do the same, but
        could be neither pickled nor safely forked.
        """
        state = vars(self)
        while True:
            old = state["blueprint"]
            new = change(old)
            if state["blueprint"] is old:
                state["blueprint"] = new
                return old

    def __setattr__(self, name: str, value: Any) -> None:
        self._change(lambda blueprint: _assigned(blueprint, name, value))

    def __getattr__(self, name: str) -> Any:
        """A model's own roles, such as `image_token` and `image_token_id`."""
        if not name.startswith("_") and name != "blueprint":
            blueprint = self.blueprint
            role = name.removesuffix("_id")
            token = (blueprint.named_tokens or {}).get(role)
            if token:
                return token if name == role else blueprint.vocabulary.ids[token]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def algorithm(self) -> str:
        """The name of the model's algorithm, such as "wordpiece"."""
        return self.blueprint.model.algorithm

    @property
    def pre_tokenizer(self) -> PreTokenizer:
        """What normalizes a text and splits it into words."""
        return self.blueprint.pre_tokenizer

    @property
    def model_input_names(self) -> list[str]:
        """The fields that a call returns by default. To change them, assign a new list."""
        return list(self.blueprint.model_input_names)

    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """The Jinja template for chats, or several by name. It can be assigned, and is saved."""
        template = self.blueprint.chat_template
        return dict(template) if isinstance(template, Mapping) else template

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """The token of each role that has one."""
        return self.blueprint.all_roles

    @property
    def extra_special_tokens(self) -> list[str]:
        """The special tokens that are listed beside the roles."""
        return self.blueprint.extra_special_tokens

    @property
    def all_special_tokens(self) -> list[str]:
        """The roles' tokens, then every other special token."""
        return list(_special_ids(self.blueprint))

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return list(_special_ids(self.blueprint).values())

    # Loading, saving, training and copying

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: PathLike, **options: Any) -> Self:
        """`load`, under transformers' name. The source and the options are as for `load`."""
        return cls(load(pretrained_model_name_or_path, **options).blueprint)

    def save_pretrained(self, save_directory: PathLike) -> tuple[str, ...]:
        """Write the files that `load` and transformers read, and return their paths.

        Args:
            save_directory: The folder, which is made if need be. Other files there are left alone.
        """
        return save(self.blueprint, save_directory)

    def export(self, folder: PathLike, to: str) -> tuple[str, ...]:
        """Write the vocabulary in another library's format, and return the files' paths.

        An export that would give other ids in that library is refused, with the reason.

        Args:
            folder: The folder, which is made if need be. Other files there are left alone.
            to: "tiktoken", "sentencepiece", or "gguf" for llama.cpp.
        """
        from subword.files import exporting

        return exporting.export(self.blueprint, folder, to)

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[str] | Iterable[list[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[Any] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "Tokenizer":
        """Train a new tokenizer with this one's algorithm, pipeline, special tokens and template.

        Args:
            text_iterator: Texts, or lists of texts.
            vocab_size: The size of the new vocabulary.
            length: How many texts there are. transformers sizes its progress bar by it; here it is
                not needed, and all the texts are read in any case.
            new_special_tokens: More special tokens, as strings or `AddedToken`s.
            special_tokens_map: New spellings for special tokens, by their old ones.
            **options: Options of the algorithm's trainer, such as `min_frequency`.
        """
        if length is not None:
            check_int("length", length, 0, 2**63)
        return algorithms.train_like(
            self,
            text_iterator,
            vocab_size,
            new_special_tokens=new_special_tokens,
            special_tokens_map=special_tokens_map,
            **options,
        )

    def plain_values(self) -> Values:
        """What tokenizer.json holds, and what it cannot say.

        The file cannot hold a Python regex, so the pre-tokenizer stands beside it. So do the added
        tokens, whose order the file loses.
        """
        blueprint = self.blueprint
        apart: Values = {"normalizer": None, "pre_tokenizer": None, "added_tokens": []}
        return {
            "tokenizer_json": _packed(tokenizer_json(blueprint) | apart),
            "shadowed": blueprint.model.vocabulary.shadowed(),
            "pre_tokenizer": blueprint.pre_tokenizer,
            "added_tokens": [(dict(vars(token)), id_) for token, id_ in blueprint.added.items()],
            "settings": {name: getattr(blueprint, name) for name in _PICKLED_SETTINGS},
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        file = pickle.loads(values["tokenizer_json"])
        # The template may name added tokens, so it can only be read once they are there.
        post_processor = file["post_processor"]
        with collecting_warnings():  # what was worth saying was said when it was made
            bare = read_tokenizer_json(file | {"post_processor": None}, values["shadowed"])
        blueprint = replace(
            bare,
            pre_tokenizer=values["pre_tokenizer"],
            added={AddedEntry(**token): id_ for token, id_ in values["added_tokens"]},
            post_processor=post_processor,
            **values["settings"],
        )
        return cls(blueprint)

    def __copy__(self) -> Self:
        """It shares the blueprint, which never changes, and so the compiled tables."""
        return type(self)(self.blueprint)

    def __deepcopy__(self, _: Any) -> Self:
        return self.__copy__()


def load(
    source: PathLike,
    *,
    revision: str | None = None,
    extra_special_tokens: Iterable[Any] | None = None,
    add_bos_token: bool | None = None,
    add_eos_token: bool | None = None,
    model_max_length: int | None = None,
    padding_side: str | None = None,
    truncation_side: str | None = None,
    model_input_names: list[str] | None = None,
    split_special_tokens: bool | None = None,
    clean_up_tokenization_spaces: bool | None = None,
    trim_offsets: bool | None = None,
    chat_template: str | Mapping[str, str] | None = None,
    do_lower_case: bool | None = None,
    strip_accents: bool | None = None,
    tokenize_chinese_chars: bool | None = None,
    add_prefix_space: bool | None = None,
    pre_tokenizer: PreTokenizer | None = None,
    pattern: str | None = None,
    token: str | bool | None = None,
    cache_dir: PathLike | None = None,
    subfolder: PathLike = "",
    local_files_only: bool = False,
    force_download: bool = False,
    **options: Any,
) -> Tokenizer:
    """Load a tokenizer from files, or from the Hugging Face Hub.

    Options override the files, and None leaves a setting to them.

    Args:
        source: A folder, a tokenizer.json, vocab.txt, vocab.json, SentencePiece model, rank file
            of tiktoken's or tekken.json, or the name of a model on the Hub.
        revision: The branch, tag or commit of a model on the Hub.
        extra_special_tokens: Further special tokens, as a list, or as a dict by their names.
        add_bos_token: Replace the template by one that starts with `bos_token`, or does not.
        add_eos_token: The same for `eos_token`, at the end.
        model_max_length: The length to which a call truncates or pads, unless it gives one.
        padding_side: "left" or "right".
        truncation_side: "left" or "right".
        model_input_names: The fields that a call returns.
        split_special_tokens: Read a special token that a text spells as ordinary text.
        clean_up_tokenization_spaces: Take out the space before punctuation when decoding.
        trim_offsets: Whether RoBERTa's offsets leave out a token's space.
        chat_template: One template, or several by name.
        do_lower_case: Whether BERT's normalizer lower-cases.
        strip_accents: Whether it strips accents.
        tokenize_chinese_chars: Whether it makes each CJK character a word.
        add_prefix_space: Whether a space is put before the text, where tokens hold spaces.
        pre_tokenizer: Split text with this, in place of the files' own.
        pattern: Split text into this regex's matches, with case kept. For a rank file, which does
            not say how to split, it is tiktoken's regex or a name such as "llama3".
        token: An access token for the Hub.
        cache_dir: The folder of the Hub's cache.
        subfolder: The folder inside `source` that has the files.
        local_files_only: Use the cache, and do not ask the Hub.
        force_download: Fetch the files again, even if they are cached.
        **options: Special tokens by their roles, such as `pad_token`, or by names of the model's
            own, such as `image_token`. A role that is given as None has no token. transformers'
            `additional_special_tokens`, `use_auth_token`, `use_fast` and `trust_remote_code` are
            accepted too: there is one implementation, and no remote code ever runs.
    """
    from subword.files.loading import load_blueprint  # with every reader, which training can spare

    keywords = keywords_given(locals())
    return Tokenizer(load_blueprint(source, revision, keywords))


def check_tokenizer(tokenizer: Any) -> Blueprint:
    """The blueprint of a `Tokenizer`, or of the adapter for transformers."""
    blueprint = getattr(tokenizer, "blueprint", None)
    if not isinstance(blueprint, Blueprint):
        raise InputTypeError(
            f"Expected a subword Tokenizer, not {type(tokenizer).__name__}: load the same folder "
            "or name with subword.load."
        )
    return blueprint


def _length_limit(blueprint: Blueprint, max_length: int | None) -> int | None:
    if max_length is None:
        limit = blueprint.model_max_length
        return None if limit == NO_LENGTH_LIMIT else limit
    if max_length == NO_LENGTH_LIMIT:
        return None
    return check_int("max_length", max_length, 0)


def _padding_rule(
    blueprint: Blueprint,
    padding: Any,
    limit: int | None,
    multiple: int | None,
    side: str | None,
    verbose: bool = True,
) -> PaddingRule | None:
    if side is not None:
        check_choice("padding_side", side, SIDES)
    if strategy := padding_strategy(padding):
        side = side or blueprint.padding_side
        return PaddingRule(strategy, limit, multiple, side, blueprint.role_id("pad_token"))
    if verbose and (multiple or side):
        _without_effect("pad_to_multiple_of" if multiple else "padding_side", "padding=True")
    return None


def _without_effect(option: str, needed: str) -> None:
    """A warning and not an error, since programs written for transformers pass such options."""
    warn(f"{option} has no effect without {needed}.")


def _encode_corpus(
    blueprint: Blueprint, split_special_tokens: bool | None, corpus: Corpus, workers: Workers
) -> RaggedIds:
    def on_cluster(advance: Advance) -> Iterator[tuple[Array, Array]]:
        parts = corpus.parts()
        shared = (blueprint, split_special_tokens, workers.in_task)
        results = map_in_order(workers.client, _encode_part, shared, parts)
        for part, rows in zip(parts, results, strict=True):
            advance(part.size or 0)
            yield rows.ids, rows.row_offsets[1:]

    with workers.track("Encoding", corpus.size, "MB") as advance:
        if workers.client is not None:
            return join_parts(on_cluster(advance), corpus.size or 0)
        encoder = blueprint.encoder(split_special_tokens)
        blocks = encoder.encode_lines(corpus.chunks(advance), workers)
        return join_parts((lines[:2] for lines in blocks), corpus.size or 0)


def _encode_part(shared: tuple[Blueprint, bool | None, Workers], part: Corpus, _: int) -> RaggedIds:
    blueprint, split_special_tokens, workers = shared
    return _encode_corpus(blueprint, split_special_tokens, part, workers)


def _decode(blueprint: Blueprint, given: Any, skip_special: bool, cleans: bool | None) -> Any:
    ids = listed(given)
    if not isinstance(ids, list):
        ids = [ids]
    if ids and isinstance(listed(ids[0]), list):
        return [_decode(blueprint, example, skip_special, cleans) for example in ids]
    text = blueprint.decoder.decode(blueprint.readable_ids(ids, skip_special))
    return clean_up(text) if _cleans_up(blueprint, cleans) else text


def _cleans_up(blueprint: Blueprint, cleans: bool | None) -> bool:
    is_wanted = blueprint.clean_up_tokenization_spaces if cleans is None else cleans
    if is_wanted and blueprint.model.allows_clean_up:
        return True
    if cleans:
        warn(
            f"clean_up_tokenization_spaces=True is not applied to a {blueprint.model.file_type} "
            "tokenizer, as in transformers: it would remove spaces that the text had."
        )
    return False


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


def _packed(file: Values) -> bytes:
    """One string of bytes, which `datasets` hashes quickly. JSON's text would take much longer.

    Without pickle's memo it depends on values alone, not on which strings are one object.
    """
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, protocol=5)
    pickler.fast = True
    pickler.dump(file)
    return buffer.getvalue()
