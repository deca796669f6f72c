"""A SentencePiece model, as the steps and the model of a tokenizer.json.

SentencePiece applies its charsmap, trims and collapses spaces, puts one more before the text, and
writes each as `▁`. Its model then takes the whole text. Where no piece reaches across a `▁`, we
split there, which gives the same ids, and gives words to cache and to mask.
"""

import base64
from pathlib import Path

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_switch, warn
from subword.files.model_proto import Kind, ModelFile, read_model_file
from subword.files.settings import Settings
from subword.pipeline.added import AddedEntry
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import Precompiled, Prepend, Replace, Strip
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.splitters import CharDelimiterSplit, Metaspace
from subword.pipeline.step import Normalizer

_MARK = "▁"
_MARK_SPACES = Replace(Pattern(" ", "String"), _MARK)
_FAIRSEQ_FIRST = ["<s>", "<pad>", "</s>", "<unk>"]
_BONUS = 0.1  # what a user-defined piece scores for each byte after its first


def read_sentencepiece(path: Path, settings: Settings) -> Blueprint:
    """A Unigram or BPE model. Its control pieces become special tokens."""
    file = read_model_file(path)
    if file.has_denormalizer:
        warn(f"{path.name} has denormalization rules, which decoding does not apply.")
    charsmap = [Precompiled(base64.b64encode(file.charsmap).decode())] if file.charsmap else []
    model, user_defined = _model(file, settings), _user_defined(file, charsmap)
    pipeline = _pipeline(file, charsmap, bool(user_defined), settings)
    tokens = [*map(AddedEntry, file.of_kind(Kind.UNKNOWN, Kind.CONTROL)), *user_defined]
    added = {token: model.vocabulary.ids[token.content] for token in tokens}
    decoder = pipeline.decoder_json("", file.byte_fallback)
    return Blueprint(pipeline, model, added, None, decoder, file.roles)


def _model(file: ModelFile, settings: Settings) -> Model:
    scores = dict(zip(file.tokens, file.scores, strict=True))
    tokens = _in_order_of_class(file.tokens, settings)
    vocabulary, unknown = Vocabulary(tokens), file.roles["unk_token"]
    model_class = model_class_for_file(file.model_type)
    if file.model_type == "BPE":
        merges = _merges({token: scores[token] for token in file.of_kind(Kind.NORMAL)})
        options = {"prefix": "", "fuse_unk": True, "byte_fallback": file.byte_fallback}
        return model_class(vocabulary, merges, unknown, **options)
    scores |= {t: _BONUS * (len(t.encode()) - 1) for t in file.of_kind(Kind.USER_DEFINED)}
    return model_class(
        vocabulary, [scores.get(t, 0.0) for t in tokens], unknown, file.byte_fallback
    )


def _in_order_of_class(tokens: list[str], settings: Settings) -> list[str]:
    """XLM-R's and T5's models were trained on other ids than those of their files."""
    if settings.family.fairseq_ids:
        if tokens[:3] != ["<unk>", "<s>", "</s>"] or "<pad>" in tokens:
            raise InputError("XLM-R's class needs pieces that start <unk> <s> </s>, without <pad>")
        return list(dict.fromkeys([*_FAIRSEQ_FIRST, *tokens, "<mask>"]))
    return list(dict.fromkeys([*tokens, *reversed(settings.sentinels)]))


def _merges(scores: dict[str, float]) -> list[tuple[str, str]]:
    """The file lists no merges: any two pieces join if they make a piece, the best score first.

    Of equal scores SentencePiece takes the leftmost, so in a run of spaces the first token grows
    as long as it can. Preferring the longer left part does the same.
    """
    ranked = [
        (-score, -cut, token[:cut], token[cut:])
        for token, score in scores.items()
        for cut in range(1, len(token))
        if token[:cut] in scores and token[cut:] in scores
    ]
    return [(left, right) for _, _, left, right in sorted(ranked)]


def _user_defined(file: ModelFile, charsmap: list[Precompiled]) -> list[AddedEntry]:
    """Those that the model cannot find by itself, as added tokens.

    They skip the charsmap, so one that it would change is looked for in the raw text. Unigram
    finds the others by their scores, but no merge leads to one.
    """
    pieces = file.of_kind(Kind.USER_DEFINED)
    spaced = [piece.replace(_MARK, " ") for piece in pieces]
    mapped = normalized_texts(charsmap, spaced) if pieces and charsmap else spaced
    return [
        AddedEntry(piece, normalized=before == after, special=False)
        for piece, before, after in zip(pieces, spaced, mapped, strict=True)
        if before != after or file.model_type == "BPE"
    ]


def _pipeline(
    file: ModelFile, charsmap: list[Precompiled], has_added: bool, settings: Settings
) -> Pipeline:
    prefix = check_switch(
        "add_prefix_space", settings.get("add_prefix_space", file.add_dummy_prefix)
    )
    # No space is put after a user-defined piece, nor, unless `legacy`, after a special token.
    first_only = prefix and (has_added or not settings.get("legacy", settings.family.legacy))
    splits = not any(_MARK in token[1:] for token in file.tokens)
    if file.remove_extra_whitespaces and prefix and splits and not first_only:
        return Pipeline((*charsmap,), (CharDelimiterSplit(" "), Metaspace()))

    steps: list[Normalizer] = [*charsmap]
    if file.remove_extra_whitespaces:
        steps.append(Replace(Pattern(" {2,}"), " "))
        steps.append(_trimming(charsmap, at_start=not first_only))  # or that space is the prefix
    if prefix and not first_only:
        steps.append(Prepend(_MARK))
    metaspace = Metaspace(_MARK, "first" if first_only else "never", splits)
    return Pipeline((*steps, _MARK_SPACES), (metaspace,) if splits or first_only else ())


def _trimming(charsmap: list[Precompiled], at_start: bool) -> Normalizer:
    """`Strip` is quicker, but is right only once tabs and line ends have become spaces."""
    if charsmap and normalized_texts(charsmap, ["\t\n"]) == ["  "]:
        return Strip(at_start, True)
    return Replace(Pattern(r"\A | \z" if at_start else r" \z"), "")
