"""Loading a tokenizer. What is not implemented is refused by name, never imitated."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.roles import ROLES
from subword.errors import (
    FileError,
    InputError,
    MissingExtraError,
    check_keywords,
    check_switch,
    warn,
)
from subword.files import families
from subword.files.hub import HubOptions
from subword.files.locating import TokenizerFiles, read_bytes, read_json
from subword.files.plain_files import read_vocab_json, read_vocab_txt
from subword.files.prefix_space import has_prefix_space, with_prefix_space
from subword.files.replaceable import FORMAT, VERSION
from subword.files.sentencepiece import read_sentencepiece
from subword.files.settings import (
    FRAME_SETTINGS,
    PIPELINE_SETTINGS,
    SWITCHES,
    TOKEN_LISTS,
    Settings,
    is_named_token,
    read_chat_template,
    read_settings,
)
from subword.files.special_tokens import with_template, with_tokens
from subword.files.tokenizer_json import read_tokenizer_json
from subword.output import PathLike, check_format
from subword.pipeline.added import AddedEntry

_HUB_OPTIONS = tuple(field.name for field in fields(HubOptions))
# transformers' programs pass these. There is one engine here, and it runs no model's code.
_WITHOUT_EFFECT = ("use_fast", "trust_remote_code")
OPTIONS = (
    *(*ROLES, *TOKEN_LISTS, *SETTINGS, *SWITCHES, *FRAME_SETTINGS, *PIPELINE_SETTINGS),
    *("chat_template", "pre_tokenizer", "pattern", "subfolder", "use_auth_token"),
    *(*_HUB_OPTIONS, *_WITHOUT_EFFECT),
)
_NOT_APPLIED = {
    "never_split": "never_split, which transformers 5 does not apply either",
    "fix_mistral_regex": "fix_mistral_regex, and the pattern in tokenizer.json is followed",
    "auto_map": "code of its own (auto_map), which is never run",
}


def load_blueprint(
    source: PathLike,
    revision: str | None,
    options: dict[str, Any],
    lenient: bool = False,
    for_encoding: bool = True,
) -> Blueprint:
    """Load from a path or a Hub name.

    `options` are any of `OPTIONS`, and tokens by a name of their own. With `lenient`, an option
    that does not apply to this kind of tokenizer is a warning, and not an error. Without
    `for_encoding`, the encoder's tables are not built, and their kernels not compiled.
    """
    check_keywords([name for name in options if not is_named_token(name, options[name])], OPTIONS)
    given = {name: value for name, value in options.items() if value is not None or name in ROLES}
    if "use_auth_token" in given:  # the older name. Taken for a special token, it would be saved
        given.setdefault("token", given.pop("use_auth_token"))
    for name in _WITHOUT_EFFECT:
        given.pop(name, None)
    hub_options = HubOptions(**{name: given.pop(name) for name in _HUB_OPTIONS if name in given})
    files = TokenizerFiles(source, revision, given.pop("subfolder", ""), hub_options)
    try:
        with _collector_paused():
            blueprint = _load(files, read_settings(files, given, lenient))
            if for_encoding:
                blueprint.encoder().prepare()
    except (FileError, MissingExtraError):
        raise
    except InputError as error:
        raise type(error)(f"Cannot load {source}: {str(error).rstrip('.')}.") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot load {source}: its files are damaged ({problem}).") from error
    if files.hub:
        files.hub.warn_of_unknown()
    return blueprint


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes a list for each entry, and the collector would keep visiting them all."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _load(files: TokenizerFiles, settings: Settings) -> Blueprint:
    blueprint, is_whole = _read_main(files, settings)
    blueprint = _with_pipeline(blueprint, settings, is_whole)
    blueprint = with_tokens(blueprint, files, settings, is_whole)
    blueprint = _with_trimming(with_template(blueprint, settings, is_whole), settings)
    blueprint = _with_settings(blueprint, settings)
    blueprint = blueprint.with_settings(chat_template=read_chat_template(files, settings))
    for name in filter(settings.get, _NOT_APPLIED):
        warn(f"tokenizer_config.json asks for {_NOT_APPLIED[name]}.")
    # Whatever is wrong with these is an error now, not at first use.
    blueprint.decoder, blueprint.template  # noqa: B018
    return blueprint


def _read_main(files: TokenizerFiles, settings: Settings) -> tuple[Blueprint, bool]:
    """What the file with the vocabulary holds, and whether that is a whole pipeline."""
    main, shadowed = files.main(settings.whole_file), _shadowed_ids(files, settings)
    suffix = main.suffix.lower()
    file = read_json(main) if suffix == ".json" else None
    if file is not None and isinstance(file.get("model"), dict):
        return _read_whole(file, shadowed or {}, settings), True
    if shadowed is not None and (ours := _saved_with(main, files, shadowed)):
        return ours, True

    kind = "sentencepiece" if suffix == ".model" else "plain"
    _check_class(main, kind, settings)
    if kind == "sentencepiece":
        return read_sentencepiece(main, settings), False
    if file is not None:
        return read_vocab_json(file, files, settings), False
    blueprint = read_vocab_txt(main, settings)
    if not settings.get("tokenizer_class"):  # nothing more is known of it, so it is BERT's
        blueprint = replace(blueprint, model_max_length=512)
    return blueprint, False


def _read_whole(file: dict[str, Any], shadowed: dict[int, str], settings: Settings) -> Blueprint:
    """A tokenizer.json. The padding that it stores ranks between the config and the class."""
    blueprint = read_tokenizer_json(file, shadowed)
    padding = file.get("padding") or {}
    if "pad_token" in padding and "pad_token" not in settings.values:
        settings.values["pad_token"] = padding["pad_token"]
    if padding and not settings.get("padding_side"):
        settings.values["padding_side"] = blueprint.padding_side
    return blueprint


def _shadowed_ids(files: TokenizerFiles, settings: Settings) -> dict[int, str] | None:
    """What subword.json says of repeated tokens. None unless we saved the folder."""
    may_be_ours = not files.hub or settings.get("tokenizer_class") == families.GENERIC_CLASS
    if not may_be_ours or not (own := files.json("subword.json")):
        return None
    check_format(own, FORMAT, VERSION)
    return {int(id_): token for id_, token in own.get("shadowed", {}).items()}


def _saved_with(main: Path, files: TokenizerFiles, shadowed: dict[int, str]) -> Blueprint | None:
    """The tokenizer.json that we saved with a plain file, which alone would lose the pipeline."""
    if not (whole := files.find("tokenizer.json")):
        return None
    blueprint = read_tokenizer_json(read_json(whole), shadowed)
    saved = blueprint.model.plain_files().get(main.name)
    return blueprint if saved is not None and saved.encode() == read_bytes(main) else None


def _check_class(main: Path, kind: str, settings: Settings) -> None:
    """Without a tokenizer.json, the pipeline is whatever the class does."""
    if kind not in settings.family.older_files:
        raise InputError(
            f"the class {settings.get('tokenizer_class')} is not implemented for {main.name}, "
            "only for a tokenizer.json. To load that file by itself, copy it to an empty folder"
        )
    if settings.get("do_basic_tokenize") is False:
        raise InputError("do_basic_tokenize=False is not implemented")
    if settings.model_type and not settings.get("tokenizer_class"):
        warn(
            f"The tokenizer of the model type {settings.model_type!r} is not known here, so "
            f"{main.name} is loaded by itself. Check the special tokens that it adds."
        )


def _with_pipeline(blueprint: Blueprint, settings: Settings, is_whole: bool) -> Blueprint:
    """Obey the options. Of the config, obey what its class would, and report other conflicts."""
    if given := settings.pre_tokenizer:
        if given.spelling != blueprint.spelling:
            raise InputError("that pre_tokenizer does not spell words as its vocabulary does")
        blueprint = replace(blueprint, pre_tokenizer=given)
        blueprint = blueprint.with_added([*map(AddedEntry.never_split, given.never_split)])
    prefix = settings.options.get("add_prefix_space")
    if prefix is not None and blueprint.spelling.space and not blueprint.spelling.in_bytes:
        check_switch("add_prefix_space", prefix)
        if not settings.family.keeps_prefix:
            blueprint = with_prefix_space(blueprint, prefix)
    actual = blueprint.pre_tokenizer.effective_settings
    changes = {name: value for name, value in settings.options.items() if name in actual}
    for name in PIPELINE_SETTINGS:
        if name not in actual and settings.get(name) is not None:
            _check_without_switch(name, blueprint, settings)
    for name, value in actual.items():
        if given or name in changes or settings.get(name, value) == value:
            continue
        is_obeyed = name == "add_prefix_space" and blueprint.spelling.in_bytes
        if not is_whole or (is_obeyed and not settings.family.follows_file):
            changes[name] = settings.get(name)
        else:
            warn(f"{_conflict(name, settings, value)} Pass {name} to decide it yourself.")
    changed = blueprint.pre_tokenizer.with_settings(**changes)
    if changed is blueprint.pre_tokenizer:
        return blueprint
    return replace(blueprint, pre_tokenizer=changed)


def _check_without_switch(name: str, blueprint: Blueprint, settings: Settings) -> None:
    """A setting that the pipeline has no switch for, though it may do as asked anyway."""
    pre_tokenizer, spelling = blueprint.pre_tokenizer, blueprint.spelling
    if name == "add_prefix_space" and spelling.space:
        has_prefix = has_prefix_space(pre_tokenizer)
        if has_prefix == settings.get(name):
            return
        if name not in settings.options:
            warn(_conflict(name, settings, has_prefix))
    if name in settings.options:
        settings.refuse(f"{name} does not apply to its pre-tokenizer, {pre_tokenizer!r:.200}")


def _conflict(name: str, settings: Settings, actual: Any) -> str:
    return (
        f"tokenizer_config.json says {name}={settings.get(name)}, but tokenizer.json, which is "
        f"followed, says {actual}."
    )


def _with_trimming(blueprint: Blueprint, settings: Settings) -> Blueprint:
    """RoBERTa's post-processor has two settings of the config, which decide its offsets."""
    said = settings.options if settings.family.follows_file else settings.values
    processor = blueprint.post_processor or {}
    if processor.get("type") != "RobertaProcessing":
        if "trim_offsets" in settings.options:
            settings.refuse("trim_offsets applies only to RoBERTa's post-processor")
        return blueprint
    names = [name for name in ("trim_offsets", "add_prefix_space") if said.get(name) is not None]
    changed = processor | {name: check_switch(name, said[name]) for name in names}
    return blueprint if changed == processor else replace(blueprint, post_processor=changed)


def _with_settings(blueprint: Blueprint, settings: Settings) -> Blueprint:
    """The settings that do not change which tokens a text has."""
    guessed = families.WITHOUT_TYPES if blueprint.spelling.space else families.WITH_TYPES
    blueprint = blueprint.with_settings(
        model_input_names=settings.family.inputs or guessed,
        padding_side=settings.family.padding_side or blueprint.padding_side,
        other_settings=settings.others() or None,
        **{name: check_switch(name, settings.get(name, False)) for name in SWITCHES},
    )
    for name in SETTINGS:
        if settings.get(name) is not None:
            blueprint = blueprint.with_setting(name, settings.get(name))
    return blueprint
