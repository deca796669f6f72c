"""The adapter: transformers' fast tokenizer, with subword's engine in place of the Rust one.

It inherits all that transformers does in Python. That code talks to `self._tokenizer`, which here
is a `SubwordBackend`; only making, calling, training and saving a tokenizer are replaced.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
from transformers import AddedToken, BatchEncoding, PreTrainedTokenizerBase, TokenizersBackend

from subword.encoding.added_token import read_tokens
from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.calls import padding
from subword.encoding.calls.call import Call, wanted_fields
from subword.encoding.calls.padding import NO_LENGTH_LIMIT, SIDES, PaddingRule, pad_encoded, plain
from subword.encoding.calls.samples import Samples, Truncation, read_samples, truncation_strategy
from subword.encoding.calls.template import template_json
from subword.encoding.roles import ROLES
from subword.errors import InputTypeError, check_choice, check_int, warn
from subword.files.config import OPTIONS
from subword.files.loading import load_blueprint
from subword.files.saving import save
from subword.output import PathLike
from subword.stored.pickles import Pickled, Values, reduced
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.transformers.backend import Encodings, SubwordBackend, unsupported, warn_of_unknown

_BYTES = 256
_DECODE_FIRST = "Decode the ids, and parse the text"
_SWITCHES = ("clean_up_tokenization_spaces", "split_special_tokens")
# Settings that only transformers' class uses, each with its attribute. A blueprint just keeps them.
_THEIRS = {"processor_class": "_processor_class"} | {
    name: name
    for name in (
        "response_template",
        "chat_control_tokens",
        "sanitize_control_tokens",
        "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output",
    )
}
# What the constructor of transformers' base class obeys, beside any name that ends in `_token`.
_KEYWORDS = (
    *SETTINGS,
    *_SWITCHES,
    *_THEIRS,
    "chat_template",
    "name_or_path",
    "verbose",
    "extra_special_tokens",
    "model_specific_special_tokens",
)


class SubwordTokenizer(Pickled, TokenizersBackend):
    """A `PreTrainedTokenizerFast` that runs on subword's engine.

    Args:
        tokenizer: A trained or loaded `subword.Tokenizer`. Later changes to either one do not
            reach the other.
        **kwargs: Roles and settings in place of its own, as for transformers' class.
    """

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012
    _tokenizer: SubwordBackend

    def __init__(self, tokenizer: Tokenizer | None = None, **kwargs: Any) -> None:
        if tokenizer is None:
            what = f"Making a tokenizer from {', '.join(kwargs) or 'nothing'}"
            raise unsupported(what, "Pass a Tokenizer, or use from_pretrained")
        blueprint = check_tokenizer(tokenizer)
        self._tokenizer = SubwordBackend(Tokenizer(blueprint))
        if "additional_special_tokens" in kwargs:
            kwargs["extra_special_tokens"] = kwargs.pop("additional_special_tokens")
        # Not the fast class's constructor, which would build the Rust object.
        PreTrainedTokenizerBase.__init__(self, **_keywords_for(blueprint) | kwargs)
        unknown = [name for name in kwargs if name not in _KEYWORDS and not name.endswith("_token")]
        warn_of_unknown({name: kwargs[name] for name in unknown}, "this tokenizer")
        for name, value in (blueprint.other_settings or {}).items():
            self.init_kwargs.setdefault(name, value)
        self.backend = "tokenizers"  # how transformers' code asks whether there are offsets
        for name in ("add_prefix_space", "do_lower_case"):
            setattr(self, name, blueprint.pre_tokenizer.effective_settings.get(name, False))

        known = {*blueprint.all_roles.values(), *blueprint.extra_special_tokens}
        known |= {token.content for token in blueprint.added}
        given = [*self._special_tokens_map.values(), *self._extra_special_tokens]
        self.add_tokens([t for t in given if t and str(t) not in known], special_tokens=True)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: PathLike, *, revision: str | None = None, **kwargs: Any
    ) -> "SubwordTokenizer":
        """Load with arguments as for `subword.load`, and any settings of transformers' class."""
        source = pretrained_model_name_or_path
        for name in ("gguf_file", "tokenizer_type", "tokenizer_file", "vocab_file", "proxies"):
            if kwargs.pop(name, None):
                raise unsupported(name)
        if revision == "main" or os.path.exists(source):  # noqa: PTH110
            revision = None  # callers pass the model's along, even with a folder
        options = {}
        settings = {"name_or_path": str(source)}
        for name, value in kwargs.items():
            if name in OPTIONS or name.endswith("_token"):
                options[name] = value
            elif name == "max_len":
                options.setdefault("model_max_length", value)
            elif not name.startswith("_"):  # those are transformers' notes to itself
                settings[name] = value
        blueprint = load_blueprint(source, revision, options, lenient=True)
        adapter = cls(Tokenizer(blueprint), **settings)
        adapter._add_bos_token = bool(options.get("add_bos_token"))
        adapter._add_eos_token = bool(options.get("add_eos_token"))
        return adapter

    @property
    def blueprint(self) -> Blueprint:
        """All that it is made of, as of now. For subword's own modules: not part of the API."""
        return _with_settings_of(self, self._tokenizer.core.blueprint)

    def to_subword(self) -> Tokenizer:
        """A `subword.Tokenizer` with the vocabulary, roles and settings that this one has now."""
        return Tokenizer(self.blueprint)

    def plain_values(self) -> Values:
        """The attributes are transformers' own, and any that a user has set."""
        attributes = dict(vars(self))
        return {"tokenizer": attributes.pop("_tokenizer").core, "attributes": attributes}

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        restored = cls.__new__(cls)
        restored.__dict__.update(
            values["attributes"], _tokenizer=SubwordBackend(values["tokenizer"])
        )
        return restored

    def __reduce__(self) -> tuple[Any, ...]:
        """The attributes are set once it is made, since one of them may refer back to it."""
        values = self.plain_values()
        return (*reduced(self, values | {"attributes": {}}), values["attributes"])

    def __setstate__(self, attributes: Values) -> None:
        if "_tokenizer" in vars(self):  # `restore` has made it
            self.__dict__.update(attributes)
        else:
            super().__setstate__(attributes)

    # Calling, from where transformers' own code has read the options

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
        """A call changes nothing, so threads can share a tokenizer, and its pickle is stable."""
        warn_of_unknown(unknown, "this call")
        blueprint = self._tokenizer.core.blueprint
        pads = padding.padding_strategy(padding_strategy)
        side = padding_side or self.padding_side
        check_choice("padding_side", side, SIDES)
        rule = None
        if pads:
            rule = PaddingRule(pads, max_length, pad_to_multiple_of, side, self.pad_token_id)
        kind = None
        if return_tensors:
            kind = "pt" if plain(return_tensors) == "pt" else "np"
        if split_special_tokens is None:
            split_special_tokens = self.split_special_tokens
        call = Call(
            encoder=blueprint.encoder(bool(split_special_tokens)),
            template=blueprint.template if add_special_tokens else blueprint.bare_template,
            token_spaces=blueprint.token_spaces,
            truncation=self._cut(
                truncation_strategy, max_length, stride, return_overflowing_tokens
            ),
            padding=rule,
            fields=wanted_fields(
                self.model_input_names,
                return_token_type_ids,
                return_attention_mask,
                return_special_tokens_mask,
                return_offsets_mapping,
                return_length,
                return_overflowing_tokens,
            ),
            tensors=kind,
            dtype=np.int64,
            lists_if_uneven=True,
        )
        samples = read_samples(text, text_pair, is_split_into_words)
        if sanitize_control_tokens:
            return self._encode_sanitized(call, samples, return_tensors)

        result = call(samples)
        ids = result["input_ids"]
        examples = ids if samples.is_batch or return_tensors or return_overflowing_tokens else [ids]
        if max_length is None and len(examples):
            longest = max(examples, key=len) if isinstance(examples, list) else examples[0]
            self._eventual_warn_about_too_long_sequence(longest, max_length, verbose)
        sequences = 2 if samples.paired[:1] == [0] else 1
        encodings: Any = Encodings(result, len(examples))
        return BatchEncoding(result, encodings, return_tensors, n_sequences=sequences)

    def _cut(self, strategy: Any, length: Any, stride: int, overflow: bool) -> Truncation | None:
        name = truncation_strategy(strategy)
        if not name or length == NO_LENGTH_LIMIT:
            return None
        check_choice("truncation_side", self.truncation_side, SIDES)
        length = check_int("max_length", length, 0)
        stride = check_int("stride", stride, 0)
        return Truncation(name, length, stride, self.truncation_side == "left", overflow)

    def _encode_sanitized(self, call: Call, samples: Samples, return_tensors: Any) -> BatchEncoding:
        """Chats in which `apply_chat_template` has marked the control tokens that users typed."""
        from transformers.utils.chat_template_utils import encode_marked_chat

        if call.template.special_count(pair=False):
            raise unsupported("sanitize_control_tokens", "It needs add_special_tokens=False")
        examples = [encode_marked_chat(self, chat) for chat in samples.texts]
        if cut := call.truncation:
            size = cut.max_length
            examples = [
                ids[max(len(ids) - size, 0) :] if cut.from_left else ids[:size] for ids in examples
            ]
        given = {"input_ids": examples if samples.is_batch or return_tensors else examples[0]}
        padded = pad_encoded(given, call.padding, "attention_mask" in call.fields)
        return BatchEncoding(padded, tensor_type=return_tensors)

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
        """As in `Tokenizer.tokenize`. Of a list it takes the first text, as transformers does."""
        result = self._encode_plus(text, pair, add_special_tokens, **kwargs)
        ids = result["input_ids"]
        if isinstance(ids, list) and not (ids and isinstance(ids[0], list)):
            return self._tokenizer.core.convert_ids_to_tokens(ids)  # this needs no offsets
        return result.tokens()

    # Changing, training and saving

    def update_post_processor(self) -> None:
        """Frame each text as `add_bos_token` and `add_eos_token` say. Assigning them calls it."""
        self._add_bos_token = bool(self.add_bos_token and self.bos_token)
        self._add_eos_token = bool(self.add_eos_token and self.eos_token)
        before = [self.bos_token] if self.add_bos_token else []
        after = [self.eos_token] if self.add_eos_token else []
        ids = {token: self.convert_tokens_to_ids(token) for token in before + after}
        self._tokenizer.set_post_processor(template_json(before, after, ids))

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[str] | Iterable[list[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[Any] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> "SubwordTokenizer":
        """Train a new tokenizer like this one, as in `Tokenizer.train_new_from_iterator`.

        As in transformers, a byte-level vocabulary has at least its 256 bytes and its added
        tokens, and `show_progress` is the trainer's `progress`.
        """
        if "show_progress" in kwargs:
            kwargs["progress"] = kwargs.pop("show_progress")
        core = self.to_subword()
        more = read_tokens(new_special_tokens, special=True)
        least = _BYTES + len({token.content for token in (*core.blueprint.added, *more)})
        if core.blueprint.spelling.in_bytes and check_int("vocab_size", vocab_size, 1) < least:
            warn(f"vocab_size={vocab_size} is raised to {least}, for the bytes and added tokens.")
            vocab_size = least
        new = core.train_new_from_iterator(
            text_iterator, vocab_size, length, more, special_tokens_map, **kwargs
        )
        return type(self)(new)

    def save_pretrained(
        self,
        save_directory: PathLike,
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        save_format: str | None = None,
        save_jinja_files: bool = True,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Write subword's files, which transformers loads without subword. Return their paths.

        Args:
            save_directory: The folder, which is made if need be.
            legacy_format: The older vocabulary files are written beside tokenizer.json anyway.
            filename_prefix: Not supported.
            push_to_hub: Also upload the tokenizer, to `repo_id` or else to the folder's name.
            save_format: Only "hf".
            save_jinja_files: Put chat templates in files of their own, and not in the config.
            **kwargs: `repo_id`, and the other arguments of `push_to_hub`.
        """
        if filename_prefix or save_format not in (None, "hf"):
            raise unsupported("filename_prefix" if filename_prefix else "save_format")
        blueprint = self.blueprint
        template = blueprint.chat_template
        if template and not save_jinja_files:
            inline: Any = template
            if isinstance(template, Mapping):
                inline = [{"name": name, "template": text} for name, text in template.items()]
            config = {**(blueprint.other_settings or {}), "chat_template": inline}
            blueprint = blueprint.with_settings(chat_template=None, other_settings=config)
        files = save(blueprint, save_directory)
        if push_to_hub:
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)
        else:
            kwargs.pop("max_shard_size", None)  # `push_to_hub` passes it to whatever it saves
            warn_of_unknown(kwargs, "save_pretrained without push_to_hub=True")
        return files

    def save_vocabulary(self, *_: Any, **__: Any) -> NoReturn:
        """Not supported: `save_pretrained` writes the vocabulary's files too."""
        raise unsupported("save_vocabulary", "Use save_pretrained")

    def parse_response(self, response: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, but only for text: it reads ids with the Rust library's stream."""
        if not all(isinstance(part, str) for part in response):
            raise unsupported("parse_response on ids", _DECODE_FIRST)
        return super().parse_response(response, *args, **kwargs)

    def get_response_parser(self, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, but only for text, like `parse_response`."""
        if kwargs.get("token_ids"):
            raise unsupported("token_ids=True", _DECODE_FIRST)
        return super().get_response_parser(*args, **kwargs)


class AutoTokenizer:
    """Stands in for `transformers.AutoTokenizer`. One class serves every model."""

    def __init__(self) -> None:
        raise InputTypeError("Use AutoTokenizer.from_pretrained(name), or SubwordTokenizer(tok).")

    from_pretrained = SubwordTokenizer.from_pretrained


# Carrying roles and settings between a blueprint and the attributes of transformers' class


def _keywords_for(blueprint: Blueprint) -> dict[str, Any]:
    """The keywords that give transformers' base class a blueprint's roles and settings."""
    added = {token.content: token for token in blueprint.added}
    kept = blueprint.other_settings or {}
    return {
        **{
            role: AddedToken(**asdict(added[token])) if token in added else token
            for role, token in blueprint.all_roles.items()
            if role in ROLES
        },
        "model_specific_special_tokens": dict(blueprint.named_tokens or {}),
        "extra_special_tokens": blueprint.extra_special_tokens,
        **{name: getattr(blueprint, name) for name in (*SETTINGS, *_SWITCHES, "chat_template")},
        **{name: kept[name] for name in _THEIRS if name in kept},
    }


def _with_settings_of(adapter: Any, blueprint: Blueprint) -> Blueprint:
    """The blueprint with the roles and settings that the adapter has now."""
    # A role can be assigned any string. transformers adds such a token on loading what it saved.
    missing = [t for t in adapter.all_special_tokens if t not in blueprint.vocabulary.ids]
    blueprint = blueprint.with_added(read_tokens(missing, special=True))
    roles = adapter.special_tokens_map
    kept = {k: v for k, v in (blueprint.other_settings or {}).items() if k not in _THEIRS}
    for key, attribute in _THEIRS.items():
        if value := getattr(adapter, attribute, None):
            kept[key] = value
    blueprint = blueprint.with_settings(
        roles={role: token for role, token in roles.items() if role in ROLES},
        named_tokens={role: token for role, token in roles.items() if role not in ROLES} or None,
        extra_tokens=tuple(adapter.extra_special_tokens),
        chat_template=adapter.chat_template,
        other_settings=kept or None,
        **{name: bool(getattr(adapter, name)) for name in _SWITCHES},
    )
    for name in SETTINGS:
        blueprint = blueprint.with_setting(name, getattr(adapter, name))
    return blueprint
