"""BERT's vocab.txt, and GPT-2's vocab.json with merges.txt, in both directions.

They hold only a model. The rest comes from the config, or from the vocabulary itself.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.files.config import Config
from subword.files.folder import (
    PLAIN_FILES,
    TokenizerFolder,
    collector_paused,
    read_bytes,
    read_text,
)
from subword.files.tokenizer_json import Parts, read_whole, tokenizer_json
from subword.pipeline.presets import BasicTokenizer, ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import STAND_INS

_PREFIX = "##"
_CASED_SHARE = 0.005  # of tokens with a capital letter; lower-cased vocabularies have none
_START_BYTES = 1 << 14  # enough to tell a format by
# How other lists of tokens start, and what to tell someone who loads one.
_OTHER_LISTS = {
    r"#version: 0\.\d\n.*</w>$": "a subword-nmt codes file, which is not implemented",
    r"#version": "a list of merges: load it as merges.txt, beside its vocab.json",
    r"([^\t\n]+\t-?[\d.e+-]+[ \t]*\n){3}": (
        "a list of tokens with numbers, such as SentencePiece's .vocab: load its .model file"
    ),
    r"GGUF[\x00-\x09]": (
        "a GGUF file, which is not read: load the tokenizer that it was made from"
    ),
}


def _lines_of(path: Path) -> list[str]:
    """A file's lines. A CR inside a line is part of it, unless the file has no other line ends."""
    text = read_text(path)
    end = "\n" if "\n" in text else "\r"
    return [line.rstrip(" \t\r") for line in text.removesuffix(end).split(end)]


def refuse_other_formats(path: Path, file: dict[str, Any] | None, config: Config) -> None:
    """Name what no reader takes, whatever the class. `file` is the contents, if they are JSON."""
    if file is None:
        start = read_bytes(path, _START_BYTES).decode("utf-8-sig", errors="replace")
        start = re.sub(r"\r\n?", "\n", start)
        for pattern, what in _OTHER_LISTS.items():
            if re.match(pattern, start, re.DOTALL | re.MULTILINE):
                raise InputError(f"{path.name} is {what}")
    elif set(map(type, file.values())) != {int}:
        raise InputError(f"{path.name} is neither a tokenizer.json nor a map of tokens to ids")
    elif config.model_type == "marian" or path.with_name("source.spm").exists():
        raise InputError(
            "it is a Marian tokenizer, which splits by source.spm and takes its ids from "
            f"{path.name}. That is not implemented"
        )
    elif not path.with_name("merges.txt").is_file():
        raise InputError(
            f"{path.name} has no merges.txt beside it, which BPE needs. A vocabulary that has "
            "none, such as Wav2Vec2's, is not implemented"
        )


def _is_bracketed(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("[]", "<>")


def _spelt_roles(tokens: Iterable[str]) -> dict[str, str]:
    """The roles that a vocabulary's spellings imply."""
    bracketed = [token for token in tokens if _is_bracketed(token)]
    # BERT's own vocabularies hold look-alikes, such as <S>, and in chemistry [S] is sulphur.
    square = roles_from_spellings(t for t in bracketed if t[0] == "[" and t != "[S]")
    return square if "unk_token" in square else roles_from_spellings(bracketed)


def _unknown_token(tokens: Iterable[str], config: Config) -> str:
    stated = config.roles().get("unk_token")
    return stated.content if stated else _spelt_roles(tokens).get("unk_token", "[UNK]")


def _basic_tokenizer(tokens: Iterable[str], config: Config) -> BasicTokenizer:
    words = [token for token in tokens if not _is_bracketed(token)]
    capitals = sum(word != word.lower() for word in words)
    is_cased = capitals > _CASED_SHARE * len(words)
    lower = config.get("do_lower_case")
    if lower is None:
        lower = not is_cased
        if is_cased:
            warn(
                "The vocabulary has capital letters and no settings, so case is kept. "
                "Pass do_lower_case to subword.load to decide it yourself, and save the result."
            )
    elif lower and is_cased:
        warn(f"do_lower_case=True, but {capitals:,} tokens have capitals: they will never be used.")
    elif not lower and not capitals and any(word != word.upper() for word in words):
        warn("do_lower_case=False, but no token has a capital: words with one will be unknown.")
    return BasicTokenizer.bert(
        do_lower_case=lower,
        tokenize_chinese_chars=config.get("tokenize_chinese_chars", True),
        strip_accents=config.get("strip_accents"),
    )


def _bare(pre_tokenizer: PreTokenizer, model: Model) -> Parts:
    """No special tokens and no template yet, since a role's token may be an added one."""
    decoder = pre_tokenizer.decoder_json(model.prefix, model.byte_fallback)
    return Parts(pre_tokenizer, model, decoder, _spelt_roles(model.vocabulary.ids))


def read_vocab_txt(path: Path, config: Config) -> Parts:
    """A WordPiece vocabulary, in which a token's id is the number of its line."""
    vocabulary = Vocabulary(_lines_of(path))
    if repeats := vocabulary.shadowed():
        listed = [
            f"{token!r} on lines {id_ + 1} and {vocabulary.ids[token] + 1}"
            for id_, token in list(repeats.items())[:10]
        ]
        warn(
            f"{path} has {len(repeats):,} duplicate entries: {'; '.join(listed)}. Every line keeps "
            "its id, and encoding gives the later one."
        )
    model = model_class_for_file("WordPiece")(vocabulary, _unknown_token(vocabulary.ids, config))
    parts = _bare(config.pre_tokenizer or _basic_tokenizer(vocabulary.ids, config), model)
    if not config.get("tokenizer_class"):  # nothing more is known of it, so it is BERT's
        parts.settings["model_max_length"] = 512
    return parts


def read_merges(path: Path) -> list[str]:
    """The merges of a merges.txt, each as two tokens with a space between."""
    merges = [line for line in _lines_of(path) if line and not line.startswith("#version")]
    for merge in merges:
        if merge.count(" ") != 1:
            raise InputError(f"{path.name} has {merge[:100]!r}, which is not a pair of tokens")
    return merges


def read_vocab_json(ids: dict[str, int], merges_path: Path, config: Config) -> Parts:
    """A BPE vocabulary, over bytes or over characters."""
    merges = read_merges(merges_path)
    ordinary = (t for t in ids if not _is_bracketed(t) and not t.startswith(_PREFIX))
    if not merges and any(len(token) > 1 for token in ordinary):
        warn(f"{merges_path} has no merges, so text is split into single characters.")
    if any(merge.endswith("</w>") for merge in merges):
        raise InputError("merges that end words in </w> are implemented only in a tokenizer.json")
    model: dict[str, Any] = {"vocab": ids, "merges": merges}
    if config.pre_tokenizer:
        pre_tokenizer = config.pre_tokenizer
    elif _is_in_bytes(ids):
        pre_tokenizer = ByteLevelTokenizer(pattern="gpt2")
    else:
        pre_tokenizer = _basic_tokenizer(ids, config)
    if not pre_tokenizer.spelling.in_bytes:
        has_prefix = any(token.startswith(_PREFIX) for token in ids)
        model["continuing_subword_prefix"] = _PREFIX if has_prefix else ""
        model["unk_token"] = _unknown_token(ids, config)
    return _bare(pre_tokenizer, model_class_for_file("BPE").from_json(model))


def _is_in_bytes(ids: Mapping[str, int]) -> bool:
    """It has all 256 stand-ins for bytes; or that for the space, and nothing but stand-ins."""
    if all(stand_in in ids for stand_in in STAND_INS):
        return True
    ordinary = "".join(token for token in ids if not _is_bracketed(token))
    return STAND_INS[ord(" ")] in ids and set(ordinary) <= set(STAND_INS)


# Writing


@collector_paused()
def vocabulary_files(blueprint: Blueprint) -> dict[str, bytes]:
    """tokenizer.json and, if they can hold the model and each of its tokens, the plain files.

    Spelling the vocabulary and the merges is nearly all of a save, so each is done once for both.
    """
    whole = tokenizer_json(blueprint)
    model = whole.pop("model")
    merges = list(map(" ".join, model.get("merges", ())))
    joined = "".join(merges)
    # tokenizers takes a string that starts with "#version" for the header of a merges.txt.
    has_header = "#version" in joined and any(merge.startswith("#version") for merge in merges)
    are_pairs = joined.count(" ") == len(merges) and not has_header
    if merges and are_pairs:  # before 0.20, it reads only this form
        model = model | {"merges": merges}
    members = _json_members(model)
    files = {
        "tokenizer.json": _json_object(_json_members(whole) | {"model": _json_object(members)})
    }

    kind = blueprint.model.plain_file
    if kind == "vocab.txt" and (lines := _as_lines(blueprint.model.vocabulary.tokens)):
        files["vocab.txt"] = lines
    if kind == "merges.txt" and are_pairs and (lines := _as_lines(["#version: 0.2", *merges])):
        files["merges.txt"] = lines
        files["vocab.json"] = members["vocab"] + b"\n"
    return files


def _json_members(values: Mapping[str, Any]) -> dict[str, bytes]:
    return {key: json.dumps(value, ensure_ascii=False).encode() for key, value in values.items()}


def _json_object(members: Mapping[str, bytes]) -> bytes:
    """As `json.dumps` writes one, from values that are JSON already."""
    return b"{%s}" % b", ".join(b'"%s": %s' % (key.encode(), text) for key, text in members.items())


def _as_lines(entries: list[str]) -> bytes | None:
    """None if an entry holds a line end."""
    text = "\n".join(entries) + "\n"
    if text.count("\n") > len(entries) or "\r" in text:
        return None
    return text.encode()


def whole_beside(path: Path) -> Parts | None:
    """The tokenizer.json that a plain file was saved from, if that lies beside it."""
    folder = TokenizerFolder(path.parent)
    if path.name not in PLAIN_FILES or not folder.find("tokenizer.json"):
        return None
    parts = read_whole(folder.json("tokenizer.json"), folder.manifest())
    saved = vocabulary_files(parts.build())
    return parts if saved.get(path.name) == read_bytes(path) else None
