"""Metaspace's scheme "text", in the steps that tokenizer.json has.

tokenizers' scheme "first" puts no `▁` before a text that starts with a space, and tokenizers 1.0
takes only one Metaspace step. So a normalizer hides such a space behind a sentinel, `S`, and a
Split takes that out again, with one of the marks beside it:

                       a text    after a special token
    text               ␣x        ␣x
    Replace            S␣␣x      S␣␣x
    Metaspace, first   ▁S▁▁x     S▁▁x
    Split              ▁▁x       ▁x

Only files have these steps, since they would allow no cuts.
"""

from collections.abc import Iterable
from dataclasses import replace

from subword.pipeline.added import AddedEntry
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import Replace
from subword.pipeline.patterns import Pattern
from subword.pipeline.presets import NORMALIZATIONS
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.splitters import Metaspace, Split
from subword.pipeline.step import Normalizer

# A noncharacter and the Angstrom sign, which no text has after NFC or NFKC.
SENTINEL = "\ufdd0\u212b"
_START = r"(?<![\s\S])"
_HIDE_SPACE = Replace(Pattern(f"{_START}[ ▁]"), f"{SENTINEL}  ")
# It matches one character, since the content takes the last one's offset, and "first" means 0.
_HIDE_SENTINEL = Replace(
    Pattern(f"{_START}{SENTINEL[0]}(?={SENTINEL[1]})"), f"{SENTINEL} {SENTINEL[0]}"
)
_MARKING = (
    Metaspace("▁", "first", split=False),
    Split(Pattern(f"{_START}(?:▁{SENTINEL}|{SENTINEL}▁)"), "Removed"),
)
_AT_EACH_MARK = Split(Pattern("▁", "String"), "MergedWithNext")  # Metaspace's own would part `S▁`


def _hiding(normalizers: tuple[Normalizer, ...]) -> tuple[Normalizer, ...]:
    return (*normalizers, _HIDE_SPACE) if normalizers else (_HIDE_SENTINEL, _HIDE_SPACE)


def as_written(pipeline: Pipeline) -> Pipeline:
    """The same words, from steps that other readers know."""
    match pipeline.splitters:
        case (Metaspace("▁", "text", split), *later):
            marking = (*_MARKING, _AT_EACH_MARK) if split else _MARKING
            return Pipeline(_hiding(pipeline.normalizers), (*marking, *later))
    return pipeline


def as_read(written: Pipeline, added: Iterable[AddedEntry]) -> Pipeline:
    """The inverse, unless another tool has added a token that tells the two apart."""
    if written.splitters[: len(_MARKING)] != _MARKING:
        return written
    later = written.splitters[len(_MARKING) :]
    split = later[:1] == (_AT_EACH_MARK,)
    splitters = (Metaspace("▁", "text", split), *(later[1:] if split else later))
    for normalizers in NORMALIZATIONS.values():
        read = Pipeline(normalizers, splitters)
        if as_written(read) == written and not _meeting_the_sentinel(read, added):
            return read
    return written


def writable_tokens(pipeline: Pipeline, added: Iterable[AddedEntry]) -> list[AddedEntry]:
    """The tokens, with those that the sentinel would disturb set to be found before it is there."""
    tokens = list(added)
    disturbed = _meeting_the_sentinel(pipeline, tokens)
    return [replace(token, normalized=False) if token in disturbed else token for token in tokens]


def _meeting_the_sentinel(pipeline: Pipeline, added: Iterable[AddedEntry]) -> set[AddedEntry]:
    """Readers normalise a token's own text too, and it may swallow the spaces after `S`."""
    if not pipeline.marks_every_text:
        return set()
    tokens = [token for token in added if token.normalized]
    spellings = normalized_texts(pipeline.normalizers, [token.content for token in tokens])
    return {
        token
        for token, spelling in zip(tokens, spellings, strict=True)
        if token.lstrip or spelling.startswith((" ", "▁", *SENTINEL))
    }
