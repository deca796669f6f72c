"""The tokenizer.json that tokenizers 1.0 saves, respelt as version 1.0 of that format."""

import dataclasses
from collections.abc import Iterable

from subword.errors import InputError
from subword.files.fancy_regex import for_oniguruma
from subword.pipeline.normalizers import NORMALIZERS
from subword.pipeline.splitters import SPLITTERS
from subword.pipeline.splitters.byte_level import PREFIX_SPACE
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.step import Json, as_one_entry

_FILE_KEYS = (
    "version added_tokens normalizer piece_normalizer pre_tokenizer model post_processor decoder "
    "padding truncation role_to_token"
)
_MODEL_KEYS = (
    "type vocab merges unk_token unk_id continuing_subword_prefix end_of_word_suffix dropout "
    "fuse_unk byte_fallback byte_level ignore_merges max_input_chars_per_word"
)
_TOKEN_KEYS = "id content single_word lstrip rstrip normalized special control"
_STEP_KEYS = {
    kind.file_type(): " ".join(field.name for field in dataclasses.fields(kind))
    for kind in (*NORMALIZERS, *SPLITTERS)
}
_STEP_KEYS["Metaspace"] += " add_prefix_space str_rep"


def as_version_1(file: Json) -> Json:
    """What is not known is refused, since it could change the ids."""
    _check_keys(file, _FILE_KEYS, "the file")
    _check_keys(file["model"], _MODEL_KEYS, "the model")
    for token in file.get("added_tokens") or ():
        _check_keys(token, _TOKEN_KEYS, "an added token")
    splitters = _steps(file.get("pre_tokenizer"), "pretokenizers")
    if file["model"].get("byte_level"):
        splitters = _in_bytes(splitters)
    if file.get("piece_normalizer"):
        splitters = _with_spaces(splitters, file["piece_normalizer"])
    return file | {
        "normalizer": as_one_entry(_steps(file.get("normalizer"), "normalizers"), "normalizers"),
        "pre_tokenizer": as_one_entry(splitters, "pretokenizers"),
        "post_processor": _processor(file),
        "decoder": as_one_entry(_steps(file.get("decoder"), "decoders"), "decoders"),
    }


def _check_keys(entry: Iterable[str], known: str, what: str) -> None:
    for key in entry:
        if key not in known.split():
            raise InputError(f"{what} has the key {key!r:.60}, which is not implemented")


def _steps(step: Json | None, key: str) -> list[Json]:
    """Those of one stage. A Sequence lists its own under `key`."""
    if step is None:
        return []
    kind = step["type"]
    if kind == "Sequence":
        return [inner for part in step[key] for inner in _steps(part, key)]
    if key != "decoders" and kind in _STEP_KEYS:
        _check_keys(step, f"type {_STEP_KEYS[kind]}", kind)
    if isinstance(step.get("pattern", {}).get("Regex"), dict):
        step = step | {"pattern": {"Regex": _for_oniguruma(step["pattern"]["Regex"])}}
    if kind == "Split":
        step = {"behavior": "Isolated", "invert": False} | step
    return [step]


def _for_oniguruma(regex: Json) -> str:
    _check_keys(regex, "pattern syntax", "a Regex")
    source = regex["pattern"]
    if regex["syntax"] == "oniguruma":
        return source
    if regex["syntax"] != "fancy_regex":
        raise InputError(f"the regex syntax {regex['syntax']!r:.60} is not implemented")
    return for_oniguruma(source)


def _split(pattern: Json, behavior: str) -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def _byte_level(use_regex: bool, add_prefix_space: bool = False) -> Json:
    return {"type": "ByteLevel", "add_prefix_space": add_prefix_space, "use_regex": use_regex}


def _in_bytes(splitters: list[Json]) -> list[Json]:
    if splitters[-1:] == [_split({"Regex": NAMED["gpt2"].source}, "Isolated")]:
        return [*splitters[:-1], _byte_level(use_regex=True)]
    return [*splitters, _byte_level(use_regex=False)]


def _with_spaces(splitters: list[Json], step: Json) -> list[Json]:
    """The splitters, after those that do the work of a `piece_normalizer`."""
    if step["type"] == "PrefixSpace":
        _check_keys(step, "type", "PrefixSpace")
        if splitters == [_byte_level(use_regex=True)]:
            return [_byte_level(use_regex=True, add_prefix_space=True)]
        return [PREFIX_SPACE.to_json(), *splitters]
    if step["type"] != "Metaspace":
        raise InputError(f"the {step['type']:.60} piece normalizer is not implemented")
    _check_keys(step, "type replacement prepend whitespace_match", "Metaspace")
    mark = step["replacement"]
    splits = splitters[:1] == [_split({"String": mark}, "MergedWithNext")]
    if splits:
        splitters = splitters[1:]
    scheme = step["prepend"]
    metaspace = {
        "type": "Metaspace",
        "replacement": mark,
        "prepend_scheme": scheme,
        "split": splits,
    }
    whitespace = step.get("whitespace_match", "only_space")
    if whitespace == "only_space":
        return [metaspace, *splitters]
    if whitespace == "any_unicode" and scheme == "always" and splits:
        return [{"type": "WhitespaceSplit"}, metaspace, *splitters]
    raise InputError(
        f"whitespace_match={whitespace!r:.60} is implemented only as 'only_space', or as "
        "'any_unicode' with prepend='always' and a Split at the replacement"
    )


def _processor(file: Json) -> Json | None:
    """Its templates hold ids, where those of version 1.0 name tokens."""
    processor = file.get("post_processor")
    if processor is None:
        return None
    if processor["type"] != "TemplateProcessing":
        raise InputError(f"the {processor['type']:.60} post-processor is not implemented")
    _check_keys(processor, "type single pair", "the post-processor")
    specials: Json = {}

    def respelt(pieces: list[Json]) -> list[Json]:
        found = []
        for piece in pieces:
            _check_keys(piece, "seq type_id" if "seq" in piece else "ids type_id", "a template")
            type_id = piece.get("type_id", 0)
            if "seq" in piece:
                found.append({"Sequence": {"id": piece["seq"], "type_id": type_id}})
                continue
            for id_ in piece["ids"]:
                token = _token_of(id_, file)
                specials[token] = {"id": token, "ids": [id_], "tokens": [token]}
                found.append({"SpecialToken": {"id": token, "type_id": type_id}})
        return found

    templates = {key: respelt(processor[key]) for key in ("single", "pair")}
    return processor | templates | {"special_tokens": specials}


def _token_of(id_: int, file: Json) -> str:
    for token in file.get("added_tokens") or ():
        if token["id"] == id_:
            return token["content"]
    vocab = file["model"]["vocab"]
    if isinstance(vocab, dict):
        for token, number in vocab.items():
            if number == id_:
                return token
    else:
        match vocab[id_ : id_ + 1]:
            case [[str(token), _]]:
                return token
    raise InputError(f"its template has the id {id_}, which no token has")
