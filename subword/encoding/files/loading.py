"""Loading a tokenizer. What is not implemented is refused by name, never imitated."""

from dataclasses import replace
from typing import Any

from subword.encoding.blueprint import SETTINGS, Blueprint
from subword.encoding.calls.call import INPUT_NAMES
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT
from subword.encoding.files.locating import TokenizerFiles, read_json
from subword.encoding.files.plain_files import read_vocab_json, read_vocab_txt
from subword.encoding.files.saving import FORMAT, VERSION
from subword.encoding.files.tokenizer_json import read_added_token, read_tokenizer_json, with_ids
from subword.encoding.roles import ROLES
from subword.errors import FileError, InputError, MissingExtraError, check_keywords, warn
from subword.output import PathLike, check_format
from subword.pipeline.added import AddedToken

_PIPELINE_OPTIONS = ("do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space")
# Classes whose vocab.txt or vocab.json means what BERT's or GPT-2's does.
_KNOWN_CLASSES = (
    "PreTrained",
    "Bert",
    "DistilBert",
    "Electra",
    "MobileBert",
    "GPT2",
    "Roberta",
    "Bart",
)


def load_blueprint(source: PathLike, revision: str | None, options: dict[str, Any]) -> Blueprint:
    check_keywords(options, (*ROLES, *SETTINGS, *_PIPELINE_OPTIONS))
    options = {name: value for name, value in options.items() if value is not None or name in ROLES}
    files = TokenizerFiles(source, revision)
    try:
        return _load(files, options)
    except (FileError, MissingExtraError):
        raise
    except InputError as error:
        raise InputError(f"Cannot load {source}: {str(error).rstrip('.')}.") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot load {source}: its files are damaged ({problem}).") from error


def _content(token: Any) -> str | None:
    """A config gives a token as a string, or as an added token's fields."""
    return token["content"] if isinstance(token, dict) else token


def _load(files: TokenizerFiles, options: dict[str, Any]) -> Blueprint:
    config = files.json("tokenizer_config.json")
    if "tokenizer_class" not in config:  # the model's own config then picks the class
        model = files.json("config.json")
        implied = "DistilBertTokenizer" if model.get("model_type") == "distilbert" else None
        config["tokenizer_class"] = model.get("tokenizer_class") or implied
    if own := files.json("subword.json"):
        check_format(own, FORMAT, VERSION)
    if not config.keys() & set(ROLES):
        config = files.json("special_tokens_map.json") | config
    settings = config | options
    roles = {role: _content(settings[role]) for role in ROLES if role in settings}

    shadowed = {int(id_): token for id_, token in own.get("shadowed", {}).items()}
    file = read_json(files.main) if files.main.suffix.lower() == ".json" else None
    if file is not None and isinstance(file.get("model"), dict):
        blueprint = read_tokenizer_json(file, shadowed)
        _report_conflicts(blueprint, config, options)
    else:
        blueprint = _from_plain_files(file, files, settings, roles, shadowed if own else None)
    blueprint = _with_pipeline_options(
        _with_listed_tokens(blueprint, files, config), config, options
    )

    extras = config.get("additional_special_tokens") or config.get("extra_special_tokens") or []
    token: Any
    for token in map(_content, extras.values() if isinstance(extras, dict) else extras):
        blueprint = blueprint.with_special(token)
    for role, token in roles.items():
        blueprint = blueprint.with_role(role, token)
        blueprint = blueprint if token is None else blueprint.with_special(token)
    blueprint.decoder  # noqa: B018  (an unknown decoder is an error now, not at first use)
    if (config.get("add_bos_token") or config.get("add_eos_token")) and (
        not blueprint.template.special_count(False)
    ):
        raise InputError("add_bos_token and add_eos_token are not implemented")

    names: tuple[str, ...] = INPUT_NAMES
    if blueprint.spelling.in_bytes or str(config["tokenizer_class"]).startswith("DistilBert"):
        names = tuple(name for name in names if name != "token_type_ids")
    blueprint = blueprint.with_settings(
        model_input_names=tuple(name + "" for name in config.get("model_input_names", names)),
        clean_up_tokenization_spaces=bool(config.get("clean_up_tokenization_spaces")),
        split_special_tokens=bool(config.get("split_special_tokens")),
    )
    blueprint.encoder().prepare()
    for name in SETTINGS:
        if settings.get(name) is not None:
            blueprint = blueprint.with_setting(name, settings[name])
    return blueprint


def _from_plain_files(
    ids: dict[str, Any] | None,
    files: TokenizerFiles,
    settings: dict[str, Any],
    roles: dict[str, str | None],
    shadowed: dict[int, str] | None,  # None unless we saved the folder
) -> Blueprint:
    if shadowed is not None and (whole := files.find("tokenizer.json")):
        # Our own save: the plain file alone would lose never_split, NFC, the prefix and the limit.
        blueprint = read_tokenizer_json(read_json(whole), shadowed)
        saved = blueprint.model.plain_files().get(files.main.name, "")
        if saved.encode() == files.main.read_bytes():
            return blueprint
    name = settings.get("tokenizer_class") or "PreTrained"
    if name.removesuffix("Fast").removesuffix("Tokenizer") not in _KNOWN_CLASSES:
        raise InputError(f"the class {name} is not implemented")
    if settings.get("do_basic_tokenize") is False:
        raise InputError("do_basic_tokenize=False is not implemented")
    if ids is None:
        return read_vocab_txt(files.main, settings, roles)
    return replace(read_vocab_json(ids, files, settings, roles), model_max_length=NO_LENGTH_LIMIT)


def _with_listed_tokens(
    blueprint: Blueprint, files: TokenizerFiles, config: dict[str, Any]
) -> Blueprint:
    """Add the tokens that only the config or added_tokens.json knows of."""
    listed = {
        id_: AddedToken(content + "", normalized=True, special=False)
        for content, id_ in files.json("added_tokens.json").items()
    }
    for id_, entry in config.get("added_tokens_decoder", {}).items():
        listed[int(id_)] = read_added_token(entry)
    known = {"", *(token.content for token in blueprint.added)}
    if not (more := [listed[id_] for id_ in sorted(listed) if listed[id_].content not in known]):
        return blueprint
    return replace(blueprint, added=with_ids([*blueprint.added, *more], blueprint.model.vocabulary))


def _report_conflicts(
    blueprint: Blueprint, config: dict[str, Any], options: dict[str, Any]
) -> None:
    actual = blueprint.pre_tokenizer.effective_settings
    actual.pop("add_prefix_space", None)
    for name, value in actual.items():
        if config.get(name) not in (None, value) and name not in options:
            warn(
                f"tokenizer_config.json says {name}={config[name]}, but tokenizer.json, which is "
                f"followed, says {value}. Pass {name} to decide it yourself."
            )


def _with_pipeline_options(
    blueprint: Blueprint, config: dict[str, Any], options: dict[str, Any]
) -> Blueprint:
    changes = {name: options[name] for name in _PIPELINE_OPTIONS if name in options}
    if blueprint.spelling.in_bytes and config.get("add_prefix_space"):
        changes.setdefault("add_prefix_space", True)
    pre_tokenizer = blueprint.pre_tokenizer.with_settings(**changes)
    if pre_tokenizer is blueprint.pre_tokenizer:
        return blueprint
    processor = blueprint.post_processor
    if processor and processor["type"] == "RobertaProcessing" and "add_prefix_space" in changes:
        processor = processor | {"add_prefix_space": bool(changes["add_prefix_space"])}
    return replace(blueprint, pre_tokenizer=pre_tokenizer, post_processor=processor)
