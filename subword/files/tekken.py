"""Mistral's tekken.json: tiktoken's ranks and pattern, with the special tokens before the ranks."""

from collections.abc import Mapping
from typing import Any

from subword.encoding.calls.template import template_json
from subword.errors import InputError, check_int
from subword.files import shapes
from subword.files.config import Config
from subword.files.tiktoken import from_base64, parts_from_ranks, splitting_by
from subword.files.tokenizer_json import Parts

_MOST_SPECIALS = 1 << 16
# The files of version 7 and earlier may list none, and then have these.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIALS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}


def is_tekken(file: Mapping[str, Any]) -> bool:
    """A vocab.json may have these keys too, as tokens, but their values are ids."""
    return isinstance(file.get("config"), dict) and isinstance(file.get("vocab"), list)


def read_tekken(file: dict[str, Any], config: Config) -> Parts:
    """The file lists more ranks than its models use: the size in its `config` decides."""
    shapes.check_shape(file, shapes.TEKKEN, "tekken.json")
    specials = _special_tokens(file)
    size = check_int("default_vocab_size", file["config"]["default_vocab_size"], len(specials))
    entries = file["vocab"][: size - len(specials)]
    if [entry["rank"] for entry in entries] != list(range(size - len(specials))):
        raise InputError(f"its vocab does not list the ranks from 0 to {size - len(specials) - 1}")
    encoded = [entry["token_bytes"] for entry in entries]
    shapes.check_shape(encoded, [str], "token_bytes")
    ranks = {from_base64(text): id_ for id_, text in enumerate(encoded, len(specials))}
    if len(ranks) < len(entries):
        raise InputError("its vocab lists a token twice")
    pre_tokenizer = config.pre_tokenizer or splitting_by(file["config"]["pattern"])
    parts = parts_from_ranks(pre_tokenizer, ranks, specials, unused={})
    parts.roles = {role: token for role, token in _ROLES.items() if token in specials}
    if "<s>" in specials:
        parts.post_processor = template_json(["<s>"], [], specials)
    return parts


def _special_tokens(file: dict[str, Any]) -> dict[str, int]:
    """Those that have a name, and then fillers up to their number."""
    settings = file["config"]
    if file.get("special_tokens") is not None:
        listed = sorted(file["special_tokens"], key=lambda entry: entry["rank"])
        if [entry["rank"] for entry in listed] != list(range(len(listed))):
            raise InputError("the ranks of its special tokens do not count from 0")
        tokens = [entry["token_str"] for entry in listed]
    elif settings["version"] in _EARLY_VERSIONS:
        tokens = _EARLY_SPECIALS.split()
    else:
        raise InputError(f"it lists no special_tokens, which version {settings['version']} needs")
    name = "default_num_special_tokens"
    count = check_int(name, settings[name], len(tokens), _MOST_SPECIALS)
    tokens += [f"<SPECIAL_{id_}>" for id_ in range(len(tokens), count)]
    if len(set(tokens)) < count:
        raise InputError("it lists a special token twice")
    return {token: id_ for id_, token in enumerate(tokens)}
