"""Loading a tokenizer. What is not implemented is refused by name, never imitated.

The options are checked, the folder is found, and its config is read. The reader of the vocabulary's
format then gives `Parts`, the overrides change those, and the blueprint is built from them.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import SETTINGS, WITHOUT_TYPE_IDS, Blueprint
from subword.encoding.calls.call import INPUT_NAMES
from subword.errors import FileError, InputError, MissingExtraError, warn
from subword.files import families, overrides
from subword.files.config import (
    Config,
    read_chat_template,
    read_config,
    read_options,
    warn_of_rebuilding,
)
from subword.files.folder import (
    DAMAGE,
    MANIFEST_FILE,
    TokenizerFolder,
    collector_paused,
    find_folder,
    is_sentencepiece,
    read_json,
)
from subword.files.plain_files import (
    read_vocab_json,
    read_vocab_txt,
    refuse_other_formats,
    whole_beside,
)
from subword.files.sentencepiece import read_sentencepiece
from subword.files.tekken import is_tekken, read_tekken
from subword.files.tiktoken import is_rank_file, read_rank_file, splitting_by
from subword.files.tokenizer_json import Parts, is_tokenizer_json, read_whole
from subword.output import PathLike
from subword.pipeline.presets import PatternTokenizer

_NOT_APPLIED = {
    "never_split": "never_split, which transformers 5 does not apply either",
    "fix_mistral_regex": "fix_mistral_regex, and the pattern in tokenizer.json is followed",
    "auto_map": "code of its own (auto_map), which is never run",
}


def load_blueprint(
    source: PathLike,
    revision: str | None,
    options: Mapping[str, Any],
    lenient: bool = False,
    for_encoding: bool = True,
) -> Blueprint:
    """Load from a path or a Hub name. `options` are the other keywords of `load`.

    With `lenient`, an option that does not apply to this kind of tokenizer is a warning, and not an
    error. Without `for_encoding`, the encoder's tables are not built, and their kernels not
    compiled.
    """
    settings, hub_options = read_options(options)
    folder = find_folder(source, revision, hub_options)
    with _naming(source), collector_paused():
        config = read_config(folder, settings, lenient)
        path = folder.vocabulary_file(config.whole_file)
        file = read_json(path) if path.suffix.lower() == ".json" else None
        has_ranks = is_rank_file(path) if file is None else is_tekken(file)
        config = _with_pattern(config, has_ranks)
        if has_ranks:
            parts = _read_ranks(path, file, config)
        else:
            parts = _read_vocabulary(folder, path, file, config)
        config = _with_fitting_class(config, parts).over(parts.settings)

        overrides.set_pipeline(parts, config)
        overrides.set_special_tokens(parts, config)
        overrides.set_template(parts, config)
        overrides.set_trimming(parts, config)
        for name in filter(config.get, _NOT_APPLIED):
            warn(f"tokenizer_config.json asks for {_NOT_APPLIED[name]}.")

        blueprint = _build(parts, config, read_chat_template(folder, config))
        blueprint.decoder  # noqa: B018  (a fault in it is an error now, not at first use)
        if folder.find(MANIFEST_FILE):
            warn_of_rebuilding(folder.path, blueprint)
        if for_encoding:
            blueprint.encoder().prepare()
    return blueprint


def _with_pattern(config: Config, has_ranks: bool) -> Config:
    """The option `pattern` splits as tiktoken does for its ranks, and otherwise finds words."""
    if not config.is_option("pattern"):
        return config
    pattern = config.options["pattern"]
    if has_ranks:
        return replace(config, pre_tokenizer=splitting_by(pattern))
    return replace(config, pre_tokenizer=PatternTokenizer(pattern, do_lower_case=False))


def _read_ranks(path: Path, file: dict[str, Any] | None, config: Config) -> Parts:
    if file is not None:
        return read_tekken(file, config)
    if "ranks" not in config.family.older_files:
        raise InputError(
            f"{path.name} is a tiktoken file, and the class {config.get('tokenizer_class')} is not "
            "implemented for one. To load that file by itself, copy it to an empty folder"
        )
    return read_rank_file(path, config)


def _read_vocabulary(
    folder: TokenizerFolder, path: Path, file: dict[str, Any] | None, config: Config
) -> Parts:
    """Choose the reader of any other format. `file` is the contents, if they are JSON."""
    manifest = folder.manifest()
    if file is not None and is_tokenizer_json(file):
        return read_whole(file, manifest)
    if manifest and (whole := whole_beside(path)):  # a plain file alone would lose the pipeline
        return whole
    refuse_other_formats(path, file, config)
    if is_sentencepiece(path):
        _check_class(path, "sentencepiece", config)
        return read_sentencepiece(path, config)
    _check_class(path, "plain", config)
    if file is not None:
        return read_vocab_json(file, folder.path / "merges.txt", config)
    return read_vocab_txt(path, config)


def _with_fitting_class(config: Config, parts: Parts) -> Config:
    """transformers sets LlamaTokenizer aside for a byte-level file, which that class would ruin."""
    is_llama = families.is_llama(config.get("tokenizer_class", ""))
    if is_llama and parts.is_whole and parts.spelling.in_bytes:
        return replace(config, values=config.values | {"tokenizer_class": families.GENERIC_CLASS})
    return config


def _check_class(path: Path, kind: str, config: Config) -> None:
    """Without a tokenizer.json, the pipeline is whatever the class does."""
    if kind not in config.family.older_files:
        raise InputError(
            f"the class {config.get('tokenizer_class')} is not implemented for {path.name}, "
            "only for a tokenizer.json. To load that file by itself, copy it to an empty folder"
        )
    if config.get("do_basic_tokenize") is False:
        raise InputError("do_basic_tokenize=False is not implemented")
    if config.model_type and not config.get("tokenizer_class"):
        warn(
            f"The tokenizer of the model type {config.model_type!r} is not known here, so "
            f"{path.name} is loaded by itself. Check the special tokens that it adds."
        )


def _build(parts: Parts, config: Config, chat_template: str | dict[str, str] | None) -> Blueprint:
    """The blueprint, with the settings that do not change which tokens a text has."""
    guessed = WITHOUT_TYPE_IDS if parts.spelling.space else INPUT_NAMES
    blueprint = parts.build(
        model_input_names=config.family.inputs or guessed,
        padding_side=config.family.padding_side or "right",
        clean_up_tokenization_spaces=config.switch("clean_up_tokenization_spaces"),
        split_special_tokens=config.switch("split_special_tokens"),
        chat_template=chat_template,
        other_settings=config.others() or None,
    )
    for name in SETTINGS:  # checked as when a user assigns them
        if config.get(name) is not None:
            blueprint = blueprint.with_setting(name, config.get(name))
    return blueprint


@contextmanager
def _naming(source: PathLike) -> Iterator[None]:
    """Say in any error about the files' contents what was being loaded."""
    try:
        yield
    except (FileError, MissingExtraError):
        raise
    except InputError as error:
        raise type(error)(f"Cannot load {source}: {str(error).rstrip('.')}.") from error
    except DAMAGE as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot load {source}: its files are damaged ({problem}).") from error
