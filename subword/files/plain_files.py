"""Reading the older files: BERT's vocab.txt, and GPT-2's vocab.json with merges.txt.

They hold only a model. The rest comes from the settings, or from the vocabulary itself.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.files.locating import TokenizerFiles, read_text
from subword.files.settings import Settings
from subword.pipeline.presets.basic import BasicTokenizer
from subword.pipeline.presets.byte_level import ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import STAND_INS

_PREFIX = "##"
_CASED_SHARE = 0.005  # of tokens with a capital letter; lower-cased vocabularies have none
# How other lists of tokens start, and what to tell someone who loads one.
_OTHER_LISTS = {
    r"#version: 0\.\d\n.*</w>$": "a subword-nmt codes file, which is not implemented",
    r"#version": "a list of merges: load it as merges.txt, beside its vocab.json",
    r"([^\t\n]+\t-?[\d.e+-]+\n){3}": (
        "a list of tokens with numbers, such as SentencePiece's .vocab: load its .model file"
    ),
    r"IQ== 0\s": "a tiktoken file, which is not implemented: load the model's tokenizer.json",
}


def lines_of(path: Path) -> list[str]:
    """A file's lines. A CR inside a line is part of it, unless the file has no other line ends."""
    text = read_text(path)
    end = "\n" if "\n" in text else "\r"
    return [line.rstrip(" \t\r") for line in text.removesuffix(end).split(end)]


def refuse_other_lists(name: str, start: str) -> None:
    """Name the format of a file that starts like a list of tokens which we do not read."""
    for pattern, what in _OTHER_LISTS.items():
        if re.match(pattern, start, re.DOTALL | re.MULTILINE):
            raise InputError(f"{name} is {what}")


def _is_bracketed(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("[]", "<>")


def spelt_roles(tokens: Iterable[str]) -> dict[str, str]:
    """The roles that a vocabulary's spellings imply."""
    bracketed = [token for token in tokens if _is_bracketed(token)]
    # BERT's own vocabularies hold look-alikes, such as <S>, and in chemistry [S] is sulphur.
    square = roles_from_spellings(t for t in bracketed if t[0] == "[" and t != "[S]")
    return square if "unk_token" in square else roles_from_spellings(bracketed)


def _unknown_token(vocabulary: Vocabulary, settings: Settings) -> str:
    stated = settings.roles().get("unk_token")
    return stated.content if stated else spelt_roles(vocabulary.ids).get("unk_token", "[UNK]")


def _basic_tokenizer(vocabulary: Vocabulary, settings: Settings) -> BasicTokenizer:
    words = [token for token in vocabulary.ids if not _is_bracketed(token)]
    capitals = sum(word != word.lower() for word in words)
    is_cased = capitals > _CASED_SHARE * len(words)
    lower = settings.get("do_lower_case")
    if lower is None:
        lower = not is_cased
        if is_cased:
            warn(
                "The vocabulary has capital letters and no settings, so case is kept. "
                "Pass do_lower_case to decide it yourself."
            )
    elif lower and is_cased:
        warn(f"do_lower_case=True, but {capitals:,} tokens have capitals: they will never be used.")
    elif not lower and not capitals and any(word != word.upper() for word in words):
        warn("do_lower_case=False, but no token has a capital: words with one will be unknown.")
    return BasicTokenizer.bert(
        do_lower_case=lower,
        tokenize_chinese_chars=settings.get("tokenize_chinese_chars", True),
        strip_accents=settings.get("strip_accents"),
    )


def _bare(pre_tokenizer: PreTokenizer, model: Model) -> Blueprint:
    """No special tokens and no template yet, since a role's token may be an added one."""
    decoder = pre_tokenizer.decoder_json(model.prefix, model.byte_fallback)
    return Blueprint(pre_tokenizer, model, {}, None, decoder, spelt_roles(model.vocabulary.ids))


def read_vocab_txt(path: Path, settings: Settings) -> Blueprint:
    """A WordPiece vocabulary, in which a token's id is the number of its line."""
    lines = lines_of(path)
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
    model = model_class_for_file("WordPiece")(vocabulary, _unknown_token(vocabulary, settings))
    return _bare(settings.pre_tokenizer or _basic_tokenizer(vocabulary, settings), model)


def read_vocab_json(ids: dict[str, Any], files: TokenizerFiles, settings: Settings) -> Blueprint:
    """A BPE vocabulary and the merges.txt beside it, over bytes or over characters."""
    if (path := files.find("merges.txt")) is None:
        raise InputError("it is not a tokenizer.json, and has no merges.txt beside it")
    vocabulary = Vocabulary.from_ids(ids)
    merges = [line for line in lines_of(path) if line and not line.startswith("#version")]
    if not merges and any(len(t) > 1 and not _is_bracketed(t) for t in ids if t[:2] != _PREFIX):
        warn(f"{path} has no merges, so text is split into single characters.")
    if any(merge.endswith("</w>") for merge in merges):
        raise InputError("merges that end words in </w> are implemented only in a tokenizer.json")
    model: dict[str, Any] = {"vocab": ids, "merges": merges}
    pre_tokenizer = settings.pre_tokenizer
    if pre_tokenizer is None:
        if _is_in_bytes(vocabulary):
            pre_tokenizer = ByteLevelTokenizer(pattern="gpt2")
        else:
            pre_tokenizer = _basic_tokenizer(vocabulary, settings)
    if not pre_tokenizer.spelling.in_bytes:
        has_prefix = any(token.startswith(_PREFIX) for token in vocabulary.ids)
        model["continuing_subword_prefix"] = _PREFIX * has_prefix
        model["unk_token"] = _unknown_token(vocabulary, settings)
    return _bare(pre_tokenizer, model_class_for_file("BPE").from_json(model))


def _is_in_bytes(vocabulary: Vocabulary) -> bool:
    """It has all 256 stand-ins for bytes; or that for the space, and nothing but stand-ins."""
    if all(stand_in in vocabulary.ids for stand_in in STAND_INS):
        return True
    ordinary = "".join(token for token in vocabulary.ids if not _is_bracketed(token))
    return STAND_INS[ord(" ")] in vocabulary.ids and set(ordinary) <= set(STAND_INS)
