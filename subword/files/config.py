"""The options of `load`, and tokenizer_config.json and the other files beside a vocabulary.

They are merged as transformers merges them. The later wins: the class's defaults, the vocabulary's
own file, tokenizer_config.json, special_tokens_map.json, and the options given to `load`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import ROLES
from subword.errors import InputError, InputTypeError, check_int, check_keywords, check_switch, warn
from subword.files import families, shapes
from subword.files.folder import (
    CONFIG_FILE,
    TEMPLATE_FILE,
    TEMPLATE_FOLDER,
    TokenizerFolder,
    read_json,
    read_text,
)
from subword.files.hub import HubOptions
from subword.files.tokenizer_json import read_added_token
from subword.pipeline.added import AddedEntry
from subword.pipeline.presets import ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer

_TOKEN_LISTS = ("extra_special_tokens", "additional_special_tokens")
ENDS = ("add_bos_token", "add_eos_token")
SPLITTING = ("do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space")
# The options that override a setting of the files. `load` documents them.
_SETTING_OPTIONS = (
    *ROLES,
    *_TOKEN_LISTS,
    *ENDS,
    "model_max_length",
    "padding_side",
    "truncation_side",
    "model_input_names",
    "split_special_tokens",
    "clean_up_tokenization_spaces",
    "trim_offsets",
    "chat_template",
    *SPLITTING,
    "pre_tokenizer",
    "pattern",
)
_HUB_OPTIONS = tuple(option.name for option in fields(HubOptions))
# transformers' programs pass the last two. There is one engine here, and it runs no model's code.
OPTIONS = (*_SETTING_OPTIONS, *_HUB_OPTIONS, "use_auth_token", "use_fast", "trust_remote_code")
# What a save writes afresh, and what is true only of the files or the class that were loaded.
_NOT_KEPT = {
    *_SETTING_OPTIONS, "added_tokens_decoder", "auto_map", "backend", "do_basic_tokenize",
    "fast_tokenizer_files", "fix_mistral_regex", "init_inputs", "is_local", "local_files_only",
    "max_len", "model_specific_special_tokens", "name_or_path", "never_split", "token",
    "use_auth_token",
}  # fmt: skip
_MOST_SENTINELS = 1 << 20


def keywords_given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """All the options of a call, from the `locals()` of a function with `load`'s signature."""
    named = {name: arguments[name] for name in OPTIONS if name in arguments}
    return named | arguments["options"]


def read_options(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], HubOptions]:
    """The settings that are given, and the Hub's options. None gives nothing, except to a role."""
    tokens = {name: keywords[name] for name in ROLES if name in keywords} | _named_among(keywords)
    check_keywords([name for name in keywords if name not in tokens], OPTIONS)
    given = {name: value for name, value in keywords.items() if value is not None}
    if not isinstance(given.get("pre_tokenizer"), PreTokenizer | None):
        raise InputTypeError(
            f"pre_tokenizer must be a PreTokenizer, not {given['pre_tokenizer']!r}."
        )
    if "pattern" in given and "pre_tokenizer" in given:
        raise InputError("Pass pattern or pre_tokenizer, not both.")
    given.setdefault("token", given.get("use_auth_token"))
    settings = tokens | {name: given[name] for name in _SETTING_OPTIONS if name in given}
    return settings, HubOptions(**{name: given[name] for name in _HUB_OPTIONS if name in given})


def _named_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that give a special token a name of its own, such as `image_token`."""
    return {
        name: value
        for name, value in settings.items()
        if name.endswith("_token") and name not in OPTIONS and _is_token(value)
    }


def _is_token(value: Any) -> bool:
    """A non-empty string, a config's fields of a token, or any library's `AddedToken`."""
    if isinstance(value, str):
        return value != ""
    if isinstance(value, Mapping):
        return "content" in value
    return all(hasattr(value, flag.name) for flag in fields(AddedEntry))


@dataclass(frozen=True)
class Config:
    """All that is said of a tokenizer outside its vocabulary's file."""

    values: dict[str, Any] = field(default_factory=dict)  # of the files, with the options on top
    options: dict[str, Any] = field(default_factory=dict)  # the settings that the caller gave
    lenient: bool = False  # transformers' programs pass some options to every tokenizer
    pre_tokenizer: PreTokenizer | None = None  # one that the caller gave
    model_type: str | None = None  # of config.json
    added_ids: dict[str, int] = field(default_factory=dict)  # of added_tokens.json

    def get(self, name: str, default: Any = None) -> Any:
        """A setting. Null in a file means that it is not set."""
        return default if self.values.get(name) is None else self.values[name]

    def switch(self, name: str) -> bool:
        """A setting that is off unless it is set."""
        return check_switch(name, self.get(name, False))

    def is_option(self, name: str) -> bool:
        """Whether the caller gave a setting, and not the files."""
        return name in self.options

    def refuse(self, problem: str) -> None:
        """Of an option that does not apply to this kind of tokenizer."""
        if not self.lenient:
            raise InputError(problem)
        warn(f"{problem}, so it has no effect.")

    def over(self, defaults: Mapping[str, Any]) -> "Config":
        """A copy with these in place of what is not set. A role that is null is set."""
        values = dict(self.values)
        for name, default in defaults.items():
            is_set = name in values if name in ROLES else values.get(name) is not None
            if not is_set:
                values[name] = default
        return replace(self, values=values)

    @property
    def family(self) -> families.Family:
        """The defaults of the class that the files name."""
        return families.family_of(self.get("tokenizer_class"))

    @property
    def whole_file(self) -> str:
        """The name of the tokenizer.json. A config may list versions of it: take the newest."""
        versions = {"tokenizer.json": [0]}
        for name in self.get("fast_tokenizer_files", ()):
            if match := re.fullmatch(r"tokenizer\.(\d+(?:\.\d+)*)\.json", name):
                versions[name] = list(map(int, match[1].split(".")))
        return max(versions, key=versions.__getitem__)

    @property
    def sentinels(self) -> list[str]:
        """T5's `<extra_id_0>`, `<extra_id_1>` and so on."""
        if not self.family.sentinels:
            return []
        count = self.get("extra_ids", self.family.sentinels)
        return [f"<extra_id_{n}>" for n in range(check_int("extra_ids", count, 0, _MOST_SENTINELS))]

    def roles(self) -> dict[str, AddedEntry | None]:
        """The roles that are stated. None states that no token has the role."""
        stated = {role: self.values[role] for role in ROLES if role in self.values}
        return {role: _special_token(token) if token else None for role, token in stated.items()}

    def named_tokens(self) -> dict[str, AddedEntry]:
        """Special tokens with a name that is no role, such as `image_token`."""
        named = _named_among(self.values)
        for key in ("model_specific_special_tokens", "extra_special_tokens"):
            if isinstance(self.get(key), Mapping):
                named |= self.get(key)
        named |= _named_among(self.options)
        return {name: _special_token(value) for name, value in named.items()}

    def unnamed_tokens(self) -> list[AddedEntry]:
        """The other special tokens."""
        return [_special_token(token) for token in [*self._token_list(), *self.sentinels]]

    def _token_list(self) -> Any:
        """It has two keys. An option by either beats the files by both."""
        for source in (self.options, self.values):
            for key in _TOKEN_LISTS:
                tokens = source.get(key)
                if isinstance(tokens, str):
                    raise InputError(f"{key} must be a list of tokens, not one string")
                if tokens and not isinstance(tokens, Iterable):
                    raise InputError(f"{key} must be a list of tokens, not {tokens!r}")
                if tokens and not isinstance(tokens, Mapping):
                    return tokens
        return []

    def decoder_tokens(self) -> dict[AddedEntry, int]:
        """The config's own list of added tokens, with the ids that it states, in their order."""
        listed = {int(id_): entry for id_, entry in self.get("added_tokens_decoder", {}).items()}
        return {
            _with_flags(listed[id_], special=listed[id_].get("special", False)): id_
            for id_ in sorted(listed)
        }

    def others(self) -> dict[str, Any]:
        """What we do not use, and a save should keep."""
        dropped = _NOT_KEPT | self.named_tokens().keys()
        return {
            name: value
            for name, value in self.values.items()
            if name not in dropped and not name.endswith("_file")
        }


def _with_flags(entry: Mapping[str, Any], special: bool) -> AddedEntry:
    defaults = vars(AddedEntry("", normalized=not special))
    return read_added_token({**defaults, **entry, "special": special})


def _special_token(token: Any) -> AddedEntry:
    """A special token, from a string, a config's fields, or any library's `AddedToken`."""
    if not _is_token(token):
        raise InputError(f"a special token must be a non-empty string, and {token!r} is not")
    if isinstance(token, str):
        token = {"content": token}
    elif not isinstance(token, Mapping):
        token = {flag.name: getattr(token, flag.name) for flag in fields(AddedEntry)}
    return _with_flags(token, special=True)


def read_config(folder: TokenizerFolder, options: dict[str, Any], lenient: bool) -> Config:
    """Read the config, and those of the other side files that it leaves a part to."""
    values = folder.settings(CONFIG_FILE)
    name = values.get("tokenizer_class")
    model_type = None
    if not name or families.is_llama(name):
        model = folder.settings("config.json")
        model_type = model.get("model_type")
        name = families.class_for_model(name or model.get("tokenizer_class"), model_type)
    if name:
        values["tokenizer_class"] = name
    added_ids = {}
    if "added_tokens_decoder" not in values:  # which took the place of the two older files
        values = _with_token_map(values, folder.settings("special_tokens_map.json"))
        if path := folder.find("added_tokens.json"):
            added_ids = read_added_ids(path)
    values.setdefault("model_max_length", values.get("max_len"))
    pre_tokenizer = options.get("pre_tokenizer")
    return Config(values | options, options, lenient, pre_tokenizer, model_type, added_ids)


def read_added_ids(path: Path) -> dict[str, int]:
    ids = read_json(path)
    if not all(type(id_) is int for id_ in ids.values()):
        raise InputError(f"{path.name} is not a mapping from tokens to whole numbers")
    return ids


def _with_token_map(config: dict[str, Any], token_map: dict[str, Any]) -> dict[str, Any]:
    """The map's roles replace the config's, and its lists add to the config's."""
    merged = config | token_map
    for key in _TOKEN_LISTS:
        if isinstance(config.get(key), list) and isinstance(token_map.get(key), list):
            merged[key] = config[key] + token_map[key]
    return merged


def config_json(blueprint: Blueprint) -> dict[str, Any]:
    """What a save writes as tokenizer_config.json."""
    config: dict[str, Any] = {
        # Any other class would rebuild the pipeline its own way, and ignore tokenizer.json's.
        "tokenizer_class": families.GENERIC_CLASS,
        **{role: blueprint.roles.get(role) for role in ROLES},
        "model_input_names": blueprint.model_input_names,
        "model_max_length": blueprint.model_max_length,
        "padding_side": blueprint.padding_side,
        "truncation_side": blueprint.truncation_side,
        "clean_up_tokenization_spaces": blueprint.clean_up_tokenization_spaces,
        "split_special_tokens": blueprint.split_special_tokens,
    }
    if others := blueprint.extra_special_tokens:
        config["additional_special_tokens"] = others
    if blueprint.named_tokens:
        config["extra_special_tokens"] = dict(blueprint.named_tokens)
    config |= blueprint.pre_tokenizer.settings
    kept = blueprint.other_settings or {}
    return config | {name: value for name, value in kept.items() if name not in config}


def warn_of_rebuilding(folder: Path, blueprint: Blueprint) -> None:
    """Beside some models, AutoTokenizer ignores the class that a save names."""
    try:
        model_type = TokenizerFolder(folder).settings("config.json").get("model_type")
    except (InputError, OSError):  # it is the model's file, and the tokenizer does not need it
        return
    if model_type not in families.FORCED_SPLITTING:
        return
    options = families.FORCED_SPLITTING[model_type]
    if not options or not blueprint.pre_tokenizer.splits_like(ByteLevelTokenizer(**options)):
        warn(
            f"{folder} has a config.json of the model type {model_type!r}, so transformers' "
            "AutoTokenizer builds that model's own pipeline, and gives other ids. There, call "
            "PreTrainedTokenizerFast.from_pretrained."
        )


# Chat templates


def chat_template_paths(folder: Path) -> dict[str, Path]:
    """The files of chat templates that a folder has, by their paths from there."""
    paths = [folder / TEMPLATE_FILE, *sorted(folder.glob(f"{TEMPLATE_FOLDER}/[!.]*.jinja"))]
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def read_chat_template(folder: TokenizerFolder, config: Config) -> str | dict[str, str] | None:
    """The chat template, or several by name. Files of their own beat the config's key."""
    template = config.get("chat_template")
    if not config.is_option("chat_template"):
        template = _templates_in_files(folder.path) or template
    if isinstance(template, list):
        shapes.check_shape(template, shapes.CHAT_TEMPLATES, "chat_template")
        template = {entry["name"]: entry["template"] for entry in template}
    texts = [*template, *template.values()] if isinstance(template, dict) else [template or ""]
    if not all(isinstance(text, str) for text in texts):
        raise InputError("chat_template must be a string, or several strings by name")
    return template


def _templates_in_files(folder: Path) -> str | dict[str, str]:
    found = {}
    for inner_path, path in chat_template_paths(folder).items():
        name = "default" if inner_path == TEMPLATE_FILE else path.stem
        found[name] = re.sub(r"\r\n?", "\n", read_text(path))
    return found["default"] if list(found) == ["default"] else found


def chat_template_files(template: str | Mapping[str, str] | None) -> dict[str, bytes]:
    """The texts, by their files' paths in a tokenizer's folder."""
    by_name = {"default": template} if isinstance(template, str) else template or {}
    for name in by_name:
        if not name or name.startswith(".") or not set(name).isdisjoint("/\\:\0"):
            raise InputError(f"The name of the chat template {name!r} cannot be that of a file.")
    return {
        TEMPLATE_FILE if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja": text.encode()
        for name, text in by_name.items()
    }
