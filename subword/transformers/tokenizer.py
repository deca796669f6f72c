"""The adapter: transformers' fast tokenizer, with subword's engine in place of the Rust one.

It inherits all that transformers does in Python. That code talks to `self._tokenizer`, which here
is a `Backend`; only making, calling, training and saving a tokenizer are replaced.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from transformers import PreTrainedTokenizerBase

from subword.encoding.added_token import read_tokens
from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.template import template_json
from subword.errors import InputTypeError, check_int, warn
from subword.files.loading import OPTIONS, load_blueprint
from subword.files.saving import save
from subword.output import PathLike
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.transformers.backend import Backend
from subword.transformers.calling import Calling
from subword.transformers.settings import KEYWORDS, keywords_for, with_settings_of
from subword.transformers.unsupported import UnsupportedError, unsupported, warn_of_unknown

_BYTES = 256
_DECODE_FIRST = "Decode the ids, and parse the text"


class SubwordTokenizer(Calling):
    """A `PreTrainedTokenizerFast` that runs on subword's engine.

    Args:
        tokenizer: A trained or loaded `subword.Tokenizer`. Later changes to either one do not
            reach the other.
        **kwargs: Roles and settings in place of its own, as for transformers' class.
    """

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012

    def __init__(self, tokenizer: Tokenizer | None = None, **kwargs: Any) -> None:
        if tokenizer is None:
            what = f"Making a tokenizer from {', '.join(kwargs) or 'nothing'}"
            raise UnsupportedError(unsupported(what, "Pass a Tokenizer, or use from_pretrained"))
        blueprint = check_tokenizer(tokenizer)
        self._tokenizer = Backend(blueprint)
        if "additional_special_tokens" in kwargs:
            kwargs["extra_special_tokens"] = kwargs.pop("additional_special_tokens")
        # Not the fast class's constructor, which would build the Rust object.
        PreTrainedTokenizerBase.__init__(self, **keywords_for(blueprint) | kwargs)
        unknown = [name for name in kwargs if name not in KEYWORDS and not name.endswith("_token")]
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
        """Load whatever `subword.load` does.

        Args:
            pretrained_model_name_or_path: A folder, a file, or the name of a model on the Hub.
            revision: The branch, tag or commit of a model on the Hub.
            **kwargs: The options of `subword.load`, and the settings of transformers' class.
        """
        source = pretrained_model_name_or_path
        for name in ("gguf_file", "tokenizer_type", "tokenizer_file", "vocab_file", "proxies"):
            if kwargs.pop(name, None):
                raise UnsupportedError(unsupported(name))
        if revision == "main" or os.path.exists(source):  # noqa: PTH110
            revision = None  # callers pass the model's along, even with a folder
        options, settings = {}, {"name_or_path": str(source)}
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
        return with_settings_of(self, self._tokenizer.core.blueprint)

    def to_subword(self) -> Tokenizer:
        """A `subword.Tokenizer` with the vocabulary, roles and settings that this one has now."""
        return Tokenizer(self.blueprint)

    def update_post_processor(self) -> None:
        """Frame each text as `add_bos_token` and `add_eos_token` say. Assigning them calls it."""
        self._add_bos_token = bool(self.add_bos_token and self.bos_token)
        self._add_eos_token = bool(self.add_eos_token and self.eos_token)
        before, after = [self.bos_token] * self.add_bos_token, [self.eos_token] * self.add_eos_token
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
        """Train a new tokenizer like this one.

        Args:
            text_iterator: Texts, or lists of texts.
            vocab_size: The size of the new vocabulary. As in transformers, a byte-level one has
                at least its 256 bytes and its added tokens.
            length: Not needed, since all the texts are read.
            new_special_tokens: More special tokens.
            special_tokens_map: New spellings for special tokens, by their old ones.
            **kwargs: Options of the algorithm's trainer. `show_progress` is its `progress`.
        """
        if "show_progress" in kwargs:
            kwargs["progress"] = kwargs.pop("show_progress")
        core, more = self.to_subword(), read_tokens(new_special_tokens, special=True)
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
            raise UnsupportedError(
                unsupported("filename_prefix" if filename_prefix else "save_format")
            )
        blueprint = self.blueprint
        if not save_jinja_files and (template := blueprint.chat_template):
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
        raise UnsupportedError(unsupported("save_vocabulary", "Use save_pretrained"))

    def parse_response(self, response: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, but only for text: it reads ids with the Rust library's stream.

        Args:
            response: A string, or a list of strings.
            *args: As in transformers.
            **kwargs: As in transformers.
        """
        if not all(isinstance(part, str) for part in response):
            raise UnsupportedError(unsupported("parse_response on ids", _DECODE_FIRST))
        return super().parse_response(response, *args, **kwargs)

    def get_response_parser(self, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, but only for text, like `parse_response`.

        Args:
            *args: As in transformers.
            **kwargs: As in transformers, without `token_ids=True`.
        """
        if kwargs.get("token_ids"):
            raise UnsupportedError(unsupported("token_ids=True", _DECODE_FIRST))
        return super().get_response_parser(*args, **kwargs)


class AutoTokenizer:
    """Stands in for `transformers.AutoTokenizer`. One class serves every model."""

    def __init__(self) -> None:
        raise InputTypeError("Use AutoTokenizer.from_pretrained(name), or SubwordTokenizer(tok).")

    from_pretrained = SubwordTokenizer.from_pretrained
