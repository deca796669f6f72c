"""Reading the older files: BERT's vocab.txt, and GPT-2's vocab.json with merges.txt.

They hold only a model. The rest comes from tokenizer_config.json, or from the vocabulary itself.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subword.algorithms import model_class
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.files.locating import TokenizerFiles, read_text
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.pipeline.added import AddedToken
from subword.pipeline.presets.basic import BasicTokenizer
from subword.pipeline.presets.byte_level import ByteLevelTokenizer
from subword.pipeline.spelling import BYTE_LEVEL_JSON, STAND_INS

_PREFIX = "##"
_CASED_SHARE = 0.005  # of tokens with a capital letter; lower-cased vocabularies have none


def _lines(path: Path) -> list[str]:
    """A CR inside a line is part of it, unless the file has no other line ends."""
    text = read_text(path)
    end = "\n" if "\n" in text else "\r"
    return [line.rstrip(" \t\r") for line in text.removesuffix(end).split(end)]


def _is_bracketed(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("[]", "<>")


def _roles(vocabulary: Vocabulary, given: Mapping[str, str | None]) -> dict[str, str]:
    """BERT's own vocabularies also hold look-alikes, such as <S>, which play no role."""
    bracketed = [token for token in vocabulary.ids if _is_bracketed(token)]
    square = roles_from_spellings(token for token in bracketed if token[0] == "[")
    found = square if "unk_token" in square else roles_from_spellings(bracketed)
    return {role: token for role, token in {**found, **given}.items() if token is not None}


def _basic_tokenizer(vocabulary: Vocabulary, settings: Mapping[str, Any]) -> BasicTokenizer:
    added = settings.get("never_split") or ()
    words = [token for token in vocabulary.ids if not _is_bracketed(token) and token not in added]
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
    return BasicTokenizer(
        do_lower_case=bool(lower),
        tokenize_chinese_chars=bool(settings.get("tokenize_chinese_chars", True)),
        strip_accents=settings.get("strip_accents"),
        nfc=False,
    )


def _assemble(pre_tokenizer: Any, model: Model, roles: dict[str, str]) -> Blueprint:
    """A role's token may be an added one, which comes later."""
    roles = {role: token for role, token in roles.items() if token in model.vocabulary.ids}
    return Blueprint.assemble(pre_tokenizer, model, roles.values(), roles)


def read_vocab_txt(
    path: Path, settings: Mapping[str, Any], given_roles: Mapping[str, str | None]
) -> Blueprint:
    vocabulary = Vocabulary(_lines(path))
    if repeats := vocabulary.shadowed():
        listed = [
            f"{token!r} on lines {id_ + 1} and {vocabulary.ids[token] + 1}"
            for id_, token in list(repeats.items())[:10]
        ]
        warn(
            f"{path} has {len(repeats):,} duplicate entries: {'; '.join(listed)}. Every line keeps "
            "its id, and encoding gives the later one."
        )
    roles = _roles(vocabulary, given_roles)
    model = model_class("wordpiece")(vocabulary, roles.get("unk_token", "[UNK]"))
    return _assemble(_basic_tokenizer(vocabulary, settings), model, roles)


def read_vocab_json(
    ids: dict[str, Any],
    files: TokenizerFiles,
    settings: Mapping[str, Any],
    given_roles: Mapping[str, str | None],
) -> Blueprint:
    if (path := files.find("merges.txt")) is None:
        raise InputError("it is not a tokenizer.json, and has no merges.txt beside it")
    vocabulary = Vocabulary.from_ids(ids)
    merges = [line for line in _lines(path) if line and not line.startswith("#version")]
    if any(merge.endswith("</w>") for merge in merges):
        raise InputError("BPE's end_of_word_suffix is not implemented")
    roles, model_json = _roles(vocabulary, given_roles), dict[str, Any](merges=merges)
    ordinary = "".join(token for token in vocabulary.ids if not _is_bracketed(token))
    has_every_byte = set(STAND_INS) <= set(vocabulary.ids)
    if not has_every_byte and not (STAND_INS[ord(" ")] in ids and set(ordinary) <= set(STAND_INS)):
        has_prefix = any(token.startswith(_PREFIX) for token in vocabulary.ids)
        model_json["continuing_subword_prefix"] = _PREFIX * has_prefix
        model_json["unk_token"] = roles.get("unk_token", "[UNK]")
        model = model_class("bpe").from_json({"vocab": ids, **model_json})
        return _assemble(_basic_tokenizer(vocabulary, settings), model, roles)

    model = model_class("bpe").from_json({"vocab": ids, **model_json})
    blueprint = _assemble(ByteLevelTokenizer(), model, roles)
    processor = BYTE_LEVEL_JSON
    added = dict(blueprint.added)
    if (roles.get("cls_token"), roles.get("sep_token")) == ("<s>", "</s>"):  # RoBERTa
        ends = {"cls": ["<s>", ids["<s>"]], "sep": ["</s>", ids["</s>"]]}
        processor = {"type": "RobertaProcessing", **ends, "trim_offsets": True}
        processor["add_prefix_space"] = False
        added = {
            AddedToken(token.content, lstrip=token.content == roles.get("mask_token")): id_
            for token, id_ in added.items()
        }
    elif "cls_token" in roles:
        return blueprint
    return replace(blueprint, post_processor=processor, added=added)
