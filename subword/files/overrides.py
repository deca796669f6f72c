"""Applying the class, the side files and the options to the parts that a reader gave.

Each public function changes the parts in place. `loading.py` calls them in the order of this file.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from subword.encoding.calls.template import processor_for, read_template, template_json
from subword.encoding.roles import ROLES
from subword.errors import InputError, check_switch, warn
from subword.files.config import ENDS, SPLITTING, Config
from subword.files.tokenizer_json import Parts
from subword.pipeline.added import AddedEntry
from subword.pipeline.normalizers import Prepend
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import BYTE_LEVEL_JSON


def set_pipeline(parts: Parts, config: Config) -> None:
    """Obey the options. Of the config, obey what its class would, and report other conflicts."""
    given = config.pre_tokenizer
    if given:
        if given.spelling != parts.spelling:
            raise InputError("that pre_tokenizer does not spell words as its vocabulary does")
        parts.pre_tokenizer = given
        parts.add(map(AddedEntry.never_split, given.never_split))

    prefix = config.options.get("add_prefix_space")
    if prefix is not None and parts.spelling.space and not parts.spelling.in_bytes:
        check_switch("add_prefix_space", prefix)
        if not config.family.keeps_prefix:
            _set_prefix_mark(parts, prefix)

    actual = parts.pre_tokenizer.effective_settings
    changes = {}
    for name in SPLITTING:
        wanted = config.get(name)
        if wanted is None:
            continue
        if name not in actual:
            _check_without_switch(name, parts, config)
        elif config.is_option(name):
            changes[name] = wanted
        elif not given and wanted != actual[name]:
            if _class_obeys(name, parts, config):
                changes[name] = wanted
            else:
                warn(f"{_conflict(name, wanted, actual[name])} {_how_to_decide(name)}")
    parts.pre_tokenizer = parts.pre_tokenizer.with_settings(**changes)
    if parts.is_whole and not given:
        _warn_of_legacy(parts.pre_tokenizer, config)


def _warn_of_legacy(pre_tokenizer: PreTokenizer, config: Config) -> None:
    """Llama's class puts no mark after a special token, unless `legacy` asks for one."""
    if config.family.legacy or config.get("legacy"):
        return
    pipeline = pre_tokenizer.pipeline
    schemes = [getattr(step, "prepend_scheme", None) for step in pipeline.splitters]
    if "always" in schemes or any(isinstance(step, Prepend) for step in pipeline.normalizers):
        warn(
            "With legacy=False, transformers' LlamaTokenizer puts no ▁ after a special token, but "
            "tokenizer.json, which is followed, does. The ids of the word after one differ."
        )


def _class_obeys(name: str, parts: Parts, config: Config) -> bool:
    """Whether transformers would take a setting of the pipeline from the config."""
    if not parts.is_whole:
        return True
    return name == "add_prefix_space" and parts.spelling.in_bytes and not config.family.follows_file


def _has_prefix_space(pre_tokenizer: PreTokenizer) -> bool:
    words = pre_tokenizer.tokenize("a")
    return bool(words) and pre_tokenizer.spelling.starts_with_space(words[0])


def _set_prefix_mark(parts: Parts, wanted: bool) -> None:
    """Set Metaspace's scheme as transformers does, if that is what decides it."""
    scheme = "always" if wanted else "never"
    old = parts.pre_tokenizer
    new = old.with_prepend_scheme(scheme)
    if _has_prefix_space(old) == wanted or _has_prefix_space(new) != wanted:
        return
    if not any(new.spelling.space in word for word in new.tokenize("a b")):
        warn(
            f"With add_prefix_space=False no word gets a {new.spelling.space}, since this "
            "tokenizer drops the spaces first. As in transformers, decoding runs words together."
        )
    parts.pre_tokenizer = new
    model = parts.model
    if parts.decoder_json == old.decoder_json(model.prefix, model.byte_fallback):
        parts.decoder_json = new.decoder_json(model.prefix, model.byte_fallback)
    elif parts.decoder_json and parts.decoder_json["type"] == "Metaspace":
        parts.decoder_json = parts.decoder_json | {"prepend_scheme": scheme}
        parts.decoder_json.pop("add_prefix_space", None)  # the older spelling would disagree


def _check_without_switch(name: str, parts: Parts, config: Config) -> None:
    """A setting that the pipeline has no switch for, though it may do as asked anyway."""
    if name == "add_prefix_space" and parts.spelling.space:
        has_prefix = _has_prefix_space(parts.pre_tokenizer)
        if has_prefix == config.get(name):
            return
        if not config.is_option(name):
            warn(_conflict(name, config.get(name), has_prefix))
    if config.is_option(name):
        config.refuse(f"{name} does not apply to its pre-tokenizer, {parts.pre_tokenizer!r:.200}")


def _how_to_decide(name: str) -> str:
    return f"Pass {name} to subword.load to decide it yourself, and save the result."


def _conflict(name: str, wanted: Any, actual: Any) -> str:
    return (
        f"tokenizer_config.json says {name}={wanted}, but tokenizer.json, which is followed, says "
        f"{actual}."
    )


def set_special_tokens(parts: Parts, config: Config) -> None:
    """Give the roles, and add the tokens that only the side files and the options know of.

    A token's flags come from the config's `added_tokens_decoder`, else from tokenizer.json, else
    from where a role or a list names it.
    """
    roles = _roles(parts, config)
    named = config.named_tokens()
    unnamed = config.unnamed_tokens()
    specials: dict[str, AddedEntry] = {}
    for token in [*roles.values(), *named.values(), *unnamed]:
        specials.setdefault(token.content, token)

    stated_ids = _add_listed_tokens(parts, config, specials)
    _warn_of_new_ids(parts, config, roles | named)
    for content, token in specials.items():
        parts.added[content] = replace(parts.added.get(content, token), special=True)
    _warn_of_moved_ids(parts, stated_ids)

    parts.roles = {role: token.content for role, token in roles.items()}
    if named:
        parts.named_tokens = {name: token.content for name, token in named.items()}
    if unnamed or config.get("tokenizer_class"):
        parts.extra_tokens = tuple(dict.fromkeys(token.content for token in unnamed))


def _roles(parts: Parts, config: Config) -> dict[str, AddedEntry]:
    """Those stated, over the class's defaults. Without a class, over those that spellings imply."""
    stated = config.roles()
    defaults = config.family.roles
    files_state_none = all(map(config.is_option, stated))
    if defaults is None or (not defaults and files_state_none):
        defaults = parts.roles
    elif not parts.is_whole:  # these files are also used with a class whose tokens they lack
        ids = parts.ids()
        defaults = {
            role: content if content in ids else parts.roles.get(role, content)
            for role, content in defaults.items()
        }
    found = {role: AddedEntry(content) for role, content in defaults.items()} | stated
    roles = {role: token for role in ROLES if (token := found.get(role))}
    is_roberta = not parts.is_whole and _frame(parts, config) == "roberta"
    if is_roberta and "mask_token" in roles and isinstance(config.get("mask_token", ""), str):
        roles["mask_token"] = replace(roles["mask_token"], lstrip=True)
    return roles


def _add_listed_tokens(
    parts: Parts, config: Config, specials: Mapping[str, AddedEntry]
) -> dict[str, int]:
    """Add those that the side files list with ids, in that order, and return the stated ids."""
    if "added_tokens_decoder" in config.values:
        listed = config.decoder_tokens()
        parts.add(listed)
        return {token.content: id_ for token, id_ in listed.items()}
    ids = config.added_ids
    for content in sorted(ids, key=ids.__getitem__):
        if content:
            ordinary = AddedEntry(content, normalized=True, special=False)
            parts.added.setdefault(content, specials.get(content, ordinary))
    return ids


def _warn_of_new_ids(parts: Parts, config: Config, by_name: Mapping[str, AddedEntry]) -> None:
    """A slip in an option would otherwise add a token that the model has no row for."""
    ids = parts.ids()
    for name, token in by_name.items():
        if config.is_option(name) and token.content not in ids:
            warn(
                f"{name}={token.content!r} is not in the vocabulary, so it is added with a new id. "
                "A model's embeddings must grow to match."
            )


def _warn_of_moved_ids(parts: Parts, stated: Mapping[str, int]) -> None:
    """Often the vocabulary has lost or gained a line, and the model's rows no longer fit."""
    ids = parts.ids()
    moved = [token for token, id_ in stated.items() if ids.get(token, id_) != id_]
    if moved:
        warn(
            f"The added token {moved[0]!r} is listed with the id {stated[moved[0]]}, but gets "
            f"{ids[moved[0]]}, as in transformers. Check that the files belong together."
        )


def set_template(parts: Parts, config: Config) -> None:
    """A tokenizer.json keeps its own template, unless the caller asks for other ends."""
    if any(map(config.is_option, ENDS)):
        parts.post_processor = _ends(parts, config)
    elif parts.is_whole:
        _warn_of_missing_ends(parts, config)
    else:
        parts.post_processor = _template_of_class(parts, config)


def _warn_of_missing_ends(parts: Parts, config: Config) -> None:
    size = len(parts.model.vocabulary) + len(parts.added)  # an upper bound will do
    for name in filter(config.get, ENDS):
        if not read_template(parts.post_processor, size).special_count(pair=False):
            warn(
                f"tokenizer_config.json says {name}=True, but tokenizer.json, which is "
                f"followed, adds no token. {_how_to_decide(name)}"
            )


def _template_of_class(parts: Parts, config: Config) -> dict[str, Any]:
    ids = parts.ids()
    match _frame(parts, config):
        case "bert":
            return processor_for(parts.roles, ids)
        case "end":
            return template_json([], [_needed(parts, "eos_token")], ids)
        case "roberta":
            cls = _needed(parts, "cls_token")
            sep = _needed(parts, "sep_token")
            return {
                "type": "RobertaProcessing",
                "cls": [cls, ids[cls]],
                "sep": [sep, ids[sep]],
                "trim_offsets": not config.family.fairseq_ids,
                "add_prefix_space": False,
            }
    return _ends(parts, config)


def _frame(parts: Parts, config: Config) -> str:
    """The kind of template for files that hold none: the class's, or else a guess."""
    if config.family.frame:
        return config.family.frame
    if not parts.spelling.space:
        return "bert"
    if not parts.spelling.in_bytes or any(map(config.get, ENDS)):
        return "ends"
    stated = {role: token.content if token else None for role, token in config.roles().items()}
    roles = {**parts.roles, **stated}
    if roles.get("cls_token") == "<s>" and roles.get("sep_token") == "</s>":
        return "roberta"
    return "bert" if roles.get("cls_token") else "ends"


def _ends(parts: Parts, config: Config) -> dict[str, Any]:
    """The template that `add_bos_token` and `add_eos_token` describe."""
    before = [_needed(parts, "bos_token")] if config.switch("add_bos_token") else []
    after = [_needed(parts, "eos_token")] if config.switch("add_eos_token") else []
    if parts.spelling.in_bytes and not before and not after:
        return BYTE_LEVEL_JSON
    return template_json(before, after, parts.ids())


def _needed(parts: Parts, role: str) -> str:
    if role not in parts.roles:
        raise InputError(f"its template needs a {role}, and it has none")
    return parts.roles[role]


def set_trimming(parts: Parts, config: Config) -> None:
    """RoBERTa's post-processor has two settings of the config, which decide its offsets."""
    if not parts.post_processor or parts.post_processor.get("type") != "RobertaProcessing":
        if config.is_option("trim_offsets"):
            config.refuse("trim_offsets applies only to RoBERTa's post-processor")
        return
    for name in ("trim_offsets", "add_prefix_space"):
        is_obeyed = config.is_option(name) or not config.family.follows_file
        if is_obeyed and config.get(name) is not None:
            parts.post_processor = parts.post_processor | {name: config.switch(name)}
