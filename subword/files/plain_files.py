"""BERT's vocab.txt, and GPT-2's vocab.json with merges.txt, in both directions.

They hold only a model. The rest comes from the config, or from the vocabulary itself.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.engine.model import Model
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.files.config import Config
from subword.files.folder import TokenizerFolder, read_bytes, read_json, read_text
from subword.files.tokenizer_json import Parts, read_whole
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
    r"([^\t\n]+\t-?[\d.e+-]+\n){3}": (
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


def refuse_other_lists(name: str, start: str) -> None:
    """Name the format of a file that starts like a list of tokens which we do not read."""
    for pattern, what in _OTHER_LISTS.items():
        if re.match(pattern, start, re.DOTALL | re.MULTILINE):
            raise InputError(f"{name} is {what}")


def refuse_other_formats(path: Path, file: dict[str, Any] | None, config: Config) -> None:
    """Name what no reader takes, whatever the class. `file` is the contents, if they are JSON."""
    if file is None:
        start = read_bytes(path, _START_BYTES).decode("utf-8-sig", errors="replace")
        refuse_other_lists(path.name, re.sub(r"\r\n?", "\n", start))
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


def _unknown_token(vocabulary: Vocabulary, config: Config) -> str:
    stated = config.roles().get("unk_token")
    return stated.content if stated else _spelt_roles(vocabulary.ids).get("unk_token", "[UNK]")


def _basic_tokenizer(vocabulary: Vocabulary, config: Config) -> BasicTokenizer:
    words = [token for token in vocabulary.ids if not _is_bracketed(token)]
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
    lines = _lines_of(path)
    refuse_other_lists(path.name, "\n".join(lines[:1000]) + "\n")
    vocabulary = Vocabulary(lines)
    if repeats := vocabulary.shadowed():
        listed = [
            f"{token!r} on lines {id_ + 1} and {vocabulary.ids[token] + 1}"
            for id_, token in list(repeats.items())[:10]
        ]
        warn(
            f"{path} has {len(repeats):,} duplicate entries: {'; '.join(listed)}. Every line keeps "
            "its id, and encoding gives the later one."
        )
    model = model_class_for_file("WordPiece")(vocabulary, _unknown_token(vocabulary, config))
    parts = _bare(config.pre_tokenizer or _basic_tokenizer(vocabulary, config), model)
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


def read_vocab_json(ids: dict[str, Any], folder: TokenizerFolder, config: Config) -> Parts:
    """A BPE vocabulary and the merges.txt beside it, over bytes or over characters."""
    path = folder.path / "merges.txt"
    vocabulary = Vocabulary.from_ids(ids)
    merges = read_merges(path)
    ordinary = (t for t in ids if not _is_bracketed(t) and not t.startswith(_PREFIX))
    if not merges and any(len(token) > 1 for token in ordinary):
        warn(f"{path} has no merges, so text is split into single characters.")
    if any(merge.endswith("</w>") for merge in merges):
        raise InputError("merges that end words in </w> are implemented only in a tokenizer.json")
    model: dict[str, Any] = {"vocab": ids, "merges": merges}
    pre_tokenizer = config.pre_tokenizer
    if pre_tokenizer is None:
        if _is_in_bytes(vocabulary):
            pre_tokenizer = ByteLevelTokenizer(pattern="gpt2")
        else:
            pre_tokenizer = _basic_tokenizer(vocabulary, config)
    if not pre_tokenizer.spelling.in_bytes:
        has_prefix = any(token.startswith(_PREFIX) for token in vocabulary.ids)
        model["continuing_subword_prefix"] = _PREFIX if has_prefix else ""
        model["unk_token"] = _unknown_token(vocabulary, config)
    return _bare(pre_tokenizer, model_class_for_file("BPE").from_json(model))


def _is_in_bytes(vocabulary: Vocabulary) -> bool:
    """It has all 256 stand-ins for bytes; or that for the space, and nothing but stand-ins."""
    if all(stand_in in vocabulary.ids for stand_in in STAND_INS):
        return True
    ordinary = "".join(token for token in vocabulary.ids if not _is_bracketed(token))
    return STAND_INS[ord(" ")] in vocabulary.ids and set(ordinary) <= set(STAND_INS)


def plain_files(model: Model) -> dict[str, str]:
    """The texts by name. There are none for a model, or a token, that these files cannot hold."""
    if model.plain_file == "vocab.txt":
        tokens = model.vocabulary.tokens
        text = "".join(f"{token}\n" for token in tokens)
        if text.count("\n") == len(tokens) and "\r" not in text:
            return {"vocab.txt": text}
    if model.plain_file == "merges.txt":
        merges = model.to_json()["merges"]
        text = "".join(f"{left} {right}\n" for left, right in merges)
        if text.count(" ") == text.count("\n") == len(merges) and "\r" not in text:
            return {
                "vocab.json": json.dumps(model.vocabulary.ids, ensure_ascii=False) + "\n",
                "merges.txt": "#version: 0.2\n" + text,
            }
    return {}


def whole_beside(path: Path) -> Parts | None:
    """The tokenizer.json that a plain file was saved from, if that lies beside it."""
    whole = path.with_name("tokenizer.json")
    if not whole.is_file():
        return None
    folder = TokenizerFolder(path.parent)
    parts = read_whole(read_json(whole), folder.shadowed() or {}, folder.has_python_pattern())
    saved = plain_files(parts.model).get(path.name)
    return parts if saved is not None and saved.encode() == read_bytes(path) else None
