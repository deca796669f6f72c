"""The options of `load`, which documents them. None leaves a setting to the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from subword.encoding.roles import ROLES
from subword.errors import InputError, InputTypeError, check_keywords, check_switch, warn
from subword.output import PathLike
from subword.pipeline.presets import PatternTokenizer
from subword.pipeline.pretokenizer import PreTokenizer


@dataclass(frozen=True)
class SpecialTokenOptions:
    extra_special_tokens: Any = None
    additional_special_tokens: Any = None
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None


@dataclass(frozen=True)
class CallDefaults:
    """What a call of the tokenizer does unless it is told otherwise."""

    model_max_length: int | None = None
    padding_side: str | None = None
    truncation_side: str | None = None
    model_input_names: Sequence[str] | None = None
    split_special_tokens: bool | None = None
    clean_up_tokenization_spaces: bool | None = None
    trim_offsets: bool | None = None
    chat_template: str | Mapping[str, str] | None = None


@dataclass(frozen=True)
class SplittingOptions:
    do_lower_case: bool | None = None
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool | None = None
    add_prefix_space: bool | None = None
    pre_tokenizer: PreTokenizer | None = None
    pattern: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.pre_tokenizer, PreTokenizer | None):
            raise InputTypeError(
                f"pre_tokenizer must be a PreTokenizer, not {self.pre_tokenizer!r}."
            )
        if self.pattern is not None and self.pre_tokenizer is not None:
            raise InputError("Pass pattern or pre_tokenizer, not both.")

    def replacement(self) -> PreTokenizer | None:
        """The pre-tokenizer that takes the place of the files' own, if one was given."""
        if self.pattern is not None:
            return PatternTokenizer(self.pattern, do_lower_case=False)
        return self.pre_tokenizer


@dataclass(frozen=True)
class HubOptions:
    token: str | bool | None = None
    cache_dir: PathLike | None = None
    subfolder: PathLike = ""
    local_files_only: bool = False
    force_download: bool = False

    def __post_init__(self) -> None:
        check_switch("local_files_only", self.local_files_only)
        check_switch("force_download", self.force_download)
        if self.force_download and self.local_files_only:
            raise InputError("force_download needs the Hub, which local_files_only forbids.")


def _names(*groups: Any) -> tuple[str, ...]:
    return tuple(option.name for group in groups for option in fields(group))


# Those that override a setting of the files.
SETTING_OPTIONS = (*ROLES, *_names(SpecialTokenOptions, CallDefaults, SplittingOptions))
# transformers' programs pass the last two. There is one engine here, and it runs no model's code.
OPTIONS = (*SETTING_OPTIONS, *_names(HubOptions), "use_auth_token", "use_fast", "trust_remote_code")


@dataclass(frozen=True)
class LoadOptions:
    # By a role, or by a name of the model's own. A role that is None has no token.
    tokens_by_name: Mapping[str, Any] = field(default_factory=dict)
    special_tokens: SpecialTokenOptions = SpecialTokenOptions()
    calls: CallDefaults = CallDefaults()
    splitting: SplittingOptions = SplittingOptions()
    hub: HubOptions = HubOptions()
    lenient: bool = False  # transformers' programs pass some options to every tokenizer

    def settings(self) -> dict[str, Any]:
        """Those that were given, under the names that tokenizer_config.json has for them too."""
        every = vars(self.special_tokens) | vars(self.calls) | vars(self.splitting)
        given = {name: value for name, value in every.items() if value is not None}
        return {**self.tokens_by_name, **given}

    def refuse(self, problem: str) -> None:
        """Of an option that does not apply to this kind of tokenizer."""
        if not self.lenient:
            raise InputError(problem)
        warn(f"{problem}, so it has no effect.")


def keywords_given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """All the options of a call, from the `locals()` of a function with `load`'s signature."""
    named = {name: arguments[name] for name in OPTIONS if name in arguments}
    return named | arguments["options"]


def read_options(keywords: Mapping[str, Any], lenient: bool) -> LoadOptions:
    """Sort keywords into their groups. They are any of `OPTIONS`, and tokens by their own names."""
    tokens = {
        name: value
        for name, value in keywords.items()
        if name in ROLES or is_named_token(name, value)
    }
    check_keywords([name for name in keywords if name not in tokens], OPTIONS)
    given = {name: value for name, value in keywords.items() if value is not None}
    if "use_auth_token" in given:
        given.setdefault("token", given["use_auth_token"])

    def group(kind: Any) -> Any:
        return kind(**{name: given[name] for name in _names(kind) if name in given})

    return LoadOptions(
        tokens_by_name=tokens,
        special_tokens=group(SpecialTokenOptions),
        calls=group(CallDefaults),
        splitting=group(SplittingOptions),
        hub=group(HubOptions),
        lenient=lenient,
    )


def is_named_token(name: str, value: Any) -> bool:
    """Whether a setting gives a special token a name of its own, such as `image_token`."""
    return name.endswith("_token") and name not in OPTIONS and is_token(value)


def is_token(value: Any) -> bool:
    """A non-empty string, a config's fields of a token, or any library's `AddedToken`."""
    if isinstance(value, str):
        return value != ""
    if isinstance(value, Mapping):
        return "content" in value
    return hasattr(value, "content")
