"""A tokenizer in SentencePiece's terms, as a `.model` file and GGUF both need it.

SentencePiece has a table of replacements and two switches for spaces, and never splits text into
words. So any splitting here must be one that no piece reaches across.
"""

import base64
import math
from collections.abc import Iterator
from itertools import chain, product
from typing import Any

import numpy as np

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.files.charsmap import charsmap_of
from subword.files.exportable import check_added_tokens, is_plain_bpe
from subword.files.ranks import Reach
from subword.files.sentencepiece import (
    LONGEST_PIECE,
    MARK,
    SPACE_STEPS,
    ModelFile,
    Normalization,
    PieceKind,
    mends_charsmap,
    user_defined_score,
)
from subword.pipeline.chars import chars_of
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import NFC, NFKC, Precompiled
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline, word_finder
from subword.pipeline.splitters import CharDelimiterSplit, Digits, Metaspace, Split, WhitespaceSplit
from subword.pipeline.step import Splitter
from subword.pipeline.unicode import WHITESPACE, having
from subword.pipeline.words import whole_texts

_TRAIN = "Train Unigram or BPE with MetaspaceTokenizer() (--metaspace)"
_NEVER_CHOSEN = -1000.0  # Unigram's reserved entries score less. In float32 that would drown others
_JOINING_BONUS = 0.0001  # what `extend` gives a new piece over the two that it joins
_SPACED = ("a", "a b", "a  b", "a b  ")


def as_model_file(blueprint: Blueprint) -> ModelFile:
    model = blueprint.model.to_json()
    is_bpe = is_plain_bpe(model)
    if blueprint.spelling.space != MARK or not (is_bpe or "unk_id" in model):
        raise InputError(f"it is not Unigram or BPE on words with {MARK} for a space. {_TRAIN}")
    pipeline = blueprint.splitting.pipeline
    normalization = _normalization(pipeline)
    added = kinds_of_added(blueprint)
    _check_unknown_text(blueprint, model)

    scores = _scores_of_merges(blueprint, model) if is_bpe else _scores_of_unigram(model)
    tokens = blueprint.vocabulary.tokens
    kinds = dict.fromkeys(tokens, PieceKind.UNUSED) | dict.fromkeys(scores, PieceKind.NORMAL)
    kinds |= added
    if blueprint.model.byte_fallback:
        kinds |= dict.fromkeys(BYTE_TOKENS, PieceKind.BYTE)
    kinds[str(blueprint.model.unk_token)] = PieceKind.UNKNOWN
    last = min(scores.values(), default=0.0) - 1
    scored = (PieceKind.NORMAL, PieceKind.UNUSED)
    file = ModelFile(
        tokens=tokens,
        scores=[scores.get(token, last) if kinds[token] in scored else 0.0 for token in tokens],
        kinds=[kinds[token] for token in tokens],
        model_type="BPE" if is_bpe else "Unigram",
        byte_fallback=blueprint.model.byte_fallback,
        roles=_roles(blueprint),
        normalizer=normalization,
    )
    _check_pieces(file, pipeline)
    if not is_bpe:
        _check_user_defined_win(file)
        _warn_of_ties(scores)
    return file


# The pipeline


def _normalization(pipeline: Pipeline) -> Normalization:
    """The steps must be known ones. What they do to spaces is then found by trying them."""
    charsmap = b""
    match [s for s in pipeline.normalizers if s not in SPACE_STEPS and not mends_charsmap(s)]:
        case [NFC() | NFKC() as form]:
            charsmap = charsmap_of(form)
        case [Precompiled(table)]:
            charsmap = base64.b64decode(table)
        case [*others] if others:
            names = " and ".join(step.file_type() for step in others)
            raise InputError(f"the format has no normaliser like its {names}. {_TRAIN}")
    for step in pipeline.splitters:
        if not _looks_only_at_neighbours(step):
            raise InputError(
                f"the format does not split text into words, as its {step.file_type()} step does. "
                f"{_TRAIN}, and with no digits (--digits) but 1"
            )

    texts = [*_SPACED, *(f"a{chr(code)}b" for code in np.flatnonzero(having(WHITESPACE)))]
    ours = ["".join(pipeline.tokenize(text)) for text in texts]
    mapping = [step for step in pipeline.normalizers if step not in SPACE_STEPS]
    mapped = normalized_texts(mapping, texts)
    for prefix, collapses in product((True, False), repeat=2):
        if ours == [_with_marks(text, prefix, collapses) for text in mapped]:
            return Normalization(charsmap, prefix, collapses)
    raise InputError(
        f"the format cannot treat whitespace as it does. {_TRAIN} or, if it was converted from a "
        ".model file, export that"
    )


def _looks_only_at_neighbours(step: Splitter) -> bool:
    """Whether two characters alone decide if a word ends between them."""
    match step:
        case Metaspace() | Digits() | WhitespaceSplit() | CharDelimiterSplit(" "):
            return True
        case Split(pattern, "MergedWithNext", False):
            return pattern in (Pattern(f"{MARK}+"), Pattern(MARK, "String"))
    return False


def _with_marks(text: str, prefix: bool, collapses: bool) -> str:
    """What SentencePiece makes of a text's spaces."""
    words = text.split(" ")
    marked = MARK.join(filter(None, words) if collapses else words)
    return MARK + marked if prefix else marked


# The pieces


def _check_unknown_text(blueprint: Blueprint, model: dict[str, Any]) -> None:
    ids = blueprint.model.vocabulary.ids
    if blueprint.model.unk_token is None:
        raise InputError(
            "the format needs an unknown token. Train with <unk> among the special tokens"
        )
    if blueprint.model.byte_fallback:
        is_alike = all(token in ids for token in BYTE_TOKENS)
    else:  # SentencePiece makes one token of unknown neighbours, even across our words
        parts_digits = any(isinstance(s, Digits) for s in blueprint.splitting.pipeline.splitters)
        is_alike = model.get("fuse_unk", True) and MARK in ids and not parts_digits
    if not is_alike:
        raise InputError(
            "it gives other tokens for unknown characters than the format can. Train with "
            "byte_fallback=True (--byte-fallback)"
        )


def _scores_of_merges(blueprint: Blueprint, model: dict[str, Any]) -> dict[str, float]:
    """Minus the rank, for the tokens that merges reach; and then the characters."""
    ids = blueprint.model.vocabulary.ids
    if model["ignore_merges"]:
        raise InputError(f"it takes a word whole if it is a token (ignore_merges). {_TRAIN}")
    if not {*BYTE_TOKENS, model["unk_token"]}.isdisjoint(chain.from_iterable(model["merges"])):
        raise InputError(f"it merges the tokens of bytes or of unknown text. {_TRAIN}")
    reach = Reach.of(ids, model["merges"])
    ranked = [*reach.made, *(token for token in ids if len(token) == 1)]
    return {token: -float(rank) for rank, token in enumerate(ranked)}


def _scores_of_unigram(model: dict[str, Any]) -> dict[str, float]:
    return {token: score for token, score in model["vocab"] if score > _NEVER_CHOSEN}


def kinds_of_added(blueprint: Blueprint) -> dict[str, PieceKind]:
    """A list of pieces says no more of an added token than its kind, and leaves no id out."""
    check_added_tokens(blueprint)
    if shadowed := blueprint.vocabulary.shadowed():
        raise InputError(
            f"the id {min(shadowed)} has no token of its own, and the format needs one for each. "
            "Train a new vocabulary like it (--like)"
        )
    return {
        token.content: PieceKind.CONTROL if token.special else PieceKind.USER_DEFINED
        for token in blueprint.added
    }


def _roles(blueprint: Blueprint) -> dict[str, str]:
    """BERT's two ends stand in for those that the format knows."""
    roles = dict(blueprint.roles)
    for role, other in (("bos_token", "cls_token"), ("eos_token", "sep_token")):
        if other in roles:
            roles.setdefault(role, roles[other])
    return roles | {"unk_token": str(blueprint.model.unk_token)}


def _check_pieces(file: ModelFile, pipeline: Pipeline) -> None:
    for token in file.tokens:
        if "\0" in token or len(token) > LONGEST_PIECE:
            raise InputError(
                f"the token {token!r:.40} has a NUL or over {LONGEST_PIECE} characters, which no "
                "piece may. Take such text out of the corpus, and train again"
            )
    for token in file.of_kind(PieceKind.USER_DEFINED):
        if " " in token or (MARK in token and file.model_type == "Unigram"):
            raise InputError(
                f"the added token {token!r} has a space or a {MARK}, which the format does not "
                "tell apart. Add tokens without those"
            )
    pieces = file.of_kind(PieceKind.NORMAL)
    splitting = Pipeline((), pipeline.with_prepend_scheme("never").splitters)
    words = word_finder(splitting, {}).split(chars_of(pieces))
    counts = np.bincount(words.ranges["text"], minlength=len(pieces))
    if (counts > 1).any():
        piece = pieces[np.argmax(counts > 1)]
        raise InputError(
            f"its token {piece!r} reaches across its words, so it is never given here, "
            f"but would be there. {_TRAIN}"
        )


def _warn_of_ties(scores: dict[str, float]) -> None:
    """Splits into joined pieces tie exactly, as `ant s` and `an ts` do. One or two are chance."""
    margins = (
        score - scores[piece[:cut]] - scores[piece[cut:]]
        for piece, score in scores.items()
        for cut in range(1, len(piece))
        if piece[:cut] in scores and piece[cut:] in scores
    )
    joined = sum(math.isclose(margin, _JOINING_BONUS, abs_tol=1e-6) for margin in margins)
    if joined > 2:
        warn(
            f"{joined:,} pieces score just what their parts do, as those from extend and "
            "required_tokens can. Splits with them often tie, and the other library may choose "
            "another. For the same ids, train BPE (--algorithm bpe)."
        )


def _check_user_defined_win(file: ModelFile) -> None:
    """SentencePiece's Unigram only favours such a piece, where we cut the text at it."""
    added = file.of_kind(PieceKind.USER_DEFINED)
    scores = {
        token: user_defined_score(token) if kind == PieceKind.USER_DEFINED else score
        for token, score, kind in zip(file.tokens, file.scores, file.kinds, strict=True)
        if kind in (PieceKind.NORMAL, PieceKind.USER_DEFINED, PieceKind.UNKNOWN)
    }
    vocabulary = Vocabulary(scores)
    unigram = model_class_for_file(file.model_type)
    model = unigram(vocabulary, list(scores.values()), file.roles["unk_token"])
    pieces = file.of_kind(PieceKind.NORMAL)
    for token in added:
        texts = [token, *_overlaps(token, pieces)]
        found = model.encode(whole_texts(chars_of(texts)))
        lost = np.setdiff1d(range(len(texts)), found["word"][found["id"] == vocabulary.ids[token]])
        if lost.size:
            raise InputError(
                f"the format would not find the added token {token!r} in {texts[lost[0]]!r}, where "
                "other pieces score more. Make it a special token, or train with --algorithm bpe"
            )


def _overlaps(token: str, pieces: list[str]) -> Iterator[str]:
    """The shortest texts in which a piece lies over one end of the token, or over all of it."""
    first, last = token[0], token[-1]
    for piece in [piece for piece in pieces if first in piece or last in piece]:
        if token in piece:
            yield piece
        for size in range(1, min(len(piece), len(token))):
            if piece.endswith(token[:size]):
                yield piece + token[size:]
            if piece.startswith(token[-size:]):
                yield token + piece[size:]
