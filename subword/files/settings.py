"""What the files beside a vocabulary say, merged as transformers merges them.

The later wins: the class's defaults, tokenizer_config.json, special_tokens_map.json, and the
options given to `load`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from subword.encoding.blueprint import SETTINGS
from subword.encoding.roles import ROLES
from subword.errors import InputError, InputTypeError, check_int, warn
from subword.files import families
from subword.files.locating import TokenizerFiles, read_text
from subword.files.tokenizer_json import read_added_token
from subword.pipeline.added import AddedEntry
from subword.pipeline.presets.pattern import PatternTokenizer
from subword.pipeline.pretokenizer import PreTokenizer

TEMPLATE_FILE, TEMPLATE_FOLDER = "chat_template.jinja", "additional_chat_templates"
PIPELINE_SETTINGS = ("do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space")
SWITCHES = ("clean_up_tokenization_spaces", "split_special_tokens")
FRAME_SETTINGS = ("add_bos_token", "add_eos_token", "trim_offsets")
TOKEN_LISTS = ("extra_special_tokens", "additional_special_tokens")
# What a save writes afresh, and what is true only of the files or the class that were loaded.
_NOT_KEPT = {
    *ROLES, *SETTINGS, *PIPELINE_SETTINGS, *SWITCHES, *FRAME_SETTINGS, *TOKEN_LISTS,
    "added_tokens_decoder", "auto_map", "backend", "chat_template", "do_basic_tokenize",
    "fast_tokenizer_files", "fix_mistral_regex", "init_inputs", "is_local", "local_files_only",
    "max_len", "model_specific_special_tokens", "name_or_path", "never_split", "pattern",
    "pre_tokenizer", "token", "use_auth_token",
}  # fmt: skip
_MOST_SENTINELS = 1 << 20


@dataclass(frozen=True)
class Settings:
    """`values` holds what the files and the options say; `options` what the caller said."""

    values: dict[str, Any]
    options: Mapping[str, Any]
    model_type: str | None
    lenient: bool = False

    def refuse(self, problem: str) -> None:
        """Of an option that does not apply. transformers' programs pass some to every tokenizer."""
        if not self.lenient:
            raise InputError(problem)
        warn(f"{problem}, so it has no effect.")

    def get(self, name: str, default: Any = None) -> Any:
        """A setting. Null in a file means that it is not set."""
        return default if self.values.get(name) is None else self.values[name]

    @property
    def family(self) -> families.Family:
        """The defaults of the class that the files name."""
        return families.family_of(self.get("tokenizer_class"))

    @property
    def pre_tokenizer(self) -> PreTokenizer | None:
        """The one that the caller gave, whole or as a pattern."""
        given = self.options.get("pre_tokenizer")
        if "pattern" in self.options:
            if given is not None:
                raise InputError("pass pattern or pre_tokenizer, not both")
            return PatternTokenizer(self.options["pattern"], do_lower_case=False)
        if not isinstance(given, PreTokenizer | None):
            raise InputTypeError(f"pre_tokenizer must be a PreTokenizer, not {given!r}")
        return given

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
        count = self.family.sentinels and self.get("extra_ids", self.family.sentinels)
        return [f"<extra_id_{n}>" for n in range(check_int("extra_ids", count, 0, _MOST_SENTINELS))]

    def roles(self) -> dict[str, AddedEntry | None]:
        """The roles that are stated. None states that no token has the role."""
        stated = {role: self.values[role] for role in ROLES if role in self.values}
        return {role: special_token(token) if token else None for role, token in stated.items()}

    def named_tokens(self) -> dict[str, AddedEntry]:
        """Special tokens with a name that is no role, such as `image_token`."""
        named = {name: value for name, value in self.values.items() if is_named_token(name, value)}
        for key in ("model_specific_special_tokens", "extra_special_tokens"):
            if isinstance(self.get(key), Mapping):
                named |= self.get(key)
        return {name: special_token(value) for name, value in named.items()}

    def unnamed_tokens(self) -> list[AddedEntry]:
        """The other special tokens."""
        for source in (self.options, self.values):
            for key in TOKEN_LISTS:
                if isinstance(source.get(key), str):
                    raise InputError(f"{key} must be a list of tokens, not one string")
                if source.get(key) and not isinstance(source[key], Mapping):
                    return [*map(special_token, [*source[key], *self.sentinels])]
        return [*map(special_token, self.sentinels)]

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


def is_named_token(name: str, value: Any) -> bool:
    """Whether a setting gives a special token a name that is not one of the seven roles."""
    is_other = name not in (*ROLES, *FRAME_SETTINGS, "use_auth_token")
    return name.endswith("_token") and is_other and _is_token(value)


def _is_token(value: Any) -> bool:
    is_object = "content" in value if isinstance(value, Mapping) else hasattr(value, "content")
    return is_object or (isinstance(value, str) and value != "")


def _with_flags(entry: Mapping[str, Any], special: bool) -> AddedEntry:
    defaults = vars(AddedEntry("", normalized=not special))
    return read_added_token({**defaults, **entry, "special": special})


def special_token(token: Any) -> AddedEntry:
    """A special token, from a string, a config's fields, or any library's `AddedToken`."""
    if not _is_token(token):
        raise InputError(f"a special token must be a non-empty string, and {token!r} is not")
    if isinstance(token, str):
        token = {"content": token}
    elif not isinstance(token, Mapping):
        token = {field.name: getattr(token, field.name) for field in fields(AddedEntry)}
    return _with_flags(token, special=True)


def read_settings(files: TokenizerFiles, options: Mapping[str, Any], lenient: bool) -> Settings:
    """Read the config, and those of the other side files that it leaves a part to."""
    config = files.json("tokenizer_config.json")
    name, model_type = config.get("tokenizer_class"), None
    if not name or families.short_name(name) == "Llama":
        model = files.json("config.json")
        model_type = model.get("model_type")
        name = name or model.get("tokenizer_class") or families.class_for_model(model_type)
        if name and families.short_name(name) == "Llama" and model_type in families.NOT_LLAMAS:
            name = families.GENERIC_CLASS
    if name:
        config["tokenizer_class"] = name
    if "added_tokens_decoder" not in config:  # which took the place of the two older files
        config = _with_token_map(config, files.json("special_tokens_map.json"))
    config.setdefault("model_max_length", config.get("max_len"))
    return Settings(config | dict(options), options, model_type, lenient)


def _with_token_map(config: dict[str, Any], token_map: dict[str, Any]) -> dict[str, Any]:
    """The map's roles replace the config's, and its lists add to the config's."""
    merged = config | token_map
    for key in TOKEN_LISTS:
        if isinstance(config.get(key), list) and isinstance(token_map.get(key), list):
            merged[key] = config[key] + token_map[key]
    return merged


def read_chat_template(files: TokenizerFiles, settings: Settings) -> str | dict[str, str] | None:
    """The chat template, or several by name. Files of their own beat the config's key."""
    template = settings.get("chat_template")
    if "chat_template" not in settings.options:
        template = _template_files(files) or template
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}
    texts = [*template, *template.values()] if isinstance(template, dict) else [template or ""]
    if not all(isinstance(text, str) for text in texts):
        raise InputError("chat_template must be a string, or several strings by name")
    return template


def _template_files(files: TokenizerFiles) -> str | dict[str, str]:
    paths = {"default": files.find(TEMPLATE_FILE)}
    if paths["default"] or not files.hub:  # listing a folder of the Hub costs a request
        for name in files.names(TEMPLATE_FOLDER):
            if name.endswith(".jinja"):
                paths[name.removesuffix(".jinja")] = files.find(f"{TEMPLATE_FOLDER}/{name}")
    found = {name: re.sub(r"\r\n?", "\n", read_text(path)) for name, path in paths.items() if path}
    return found["default"] if list(found) == ["default"] else found
