"""The figures of a comparison."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from subword.analysis.metrics import Loss
from subword.analysis.splits import Disagreement, Example
from subword.analysis.uncertainty import ByPart
from subword.stored.pickles import PickledFields


@dataclass(frozen=True)
class Result(PickledFields):
    """One tokenizer on one held-out text. Shares are from 0 to 1.

    Args:
        tokenizer: The tokenizer's name.
        family: That name without its size, which one method has at all sizes.
        heldout: The text's name.
        vocab_size: The entries of the vocabulary.
        lines: The text's non-blank lines.
        words: Its words, as a cased `BasicTokenizer` splits them.
        tokens: Its tokens, without those that a template adds.
        tokens_per_word: `tokens` over `words`.
        bytes_per_token: The lines' UTF-8 bytes over `tokens`.
        unknown_rate: The share of tokens that are the unknown token.
        vocabulary_use: The share of entries that occur.
        renyi_efficiency: How evenly the entries are used; 1 is perfectly even.
        length_percentiles: The tokens in a line, by percentile: 50, 90, 95 and 99.
        bin_width: The width of the histogram's bins, in tokens.
        histogram: Lines by length. The last bin also has all longer ones.
        boundary_f1: How well cuts agree with the morphemes, if any were given.
        training_seconds: Counting and training, if the comparison trained it.
        text_lost: The share of characters, spaces and letter case aside, that do not survive
            encoding and decoding.
        shared_words_split: The share of `words` that lie in several tokens.
        relative_cost: With several texts, this one's tokens over those of the cheapest, for this
            tokenizer. If the texts are not parallel, tokens per byte are compared.
        bits_per_byte: The bits that an n-gram model over its ids needs for the text, with
            `loss_charge`, over the lines' UTF-8 bytes. None if there was no text to fit it on.
        loss_charge: The bits per byte that it takes to put back the text, case and layout that
            are lost.
        layout_lost: The share of the whitespace that does not survive encoding and decoding.
        case_lost: The share of the capitals that come back in another case.
        size_class: The size at which it is ranked: the one that was asked for or, if it was given,
            one within a tenth of its own.
        may_have_seen: Whether it was given, and looks as if it was trained on the held-out text.
    """

    tokenizer: str
    family: str
    heldout: str
    vocab_size: int
    lines: int
    words: int
    tokens: int
    tokens_per_word: float
    bytes_per_token: float
    unknown_rate: float
    vocabulary_use: float
    renyi_efficiency: float
    length_percentiles: dict[int, int]
    bin_width: int
    histogram: list[int]
    boundary_f1: float | None
    training_seconds: float | None
    text_lost: float | None
    shared_words_split: float | None
    relative_cost: float | None
    bits_per_byte: float | None = None
    loss_charge: float | None = None
    layout_lost: float | None = None
    case_lost: float | None = None
    size_class: int | None = None
    may_have_seen: bool = False


@dataclass(frozen=True)
class Overlap(PickledFields):
    """How alike two vocabularies are.

    Args:
        first: One tokenizer's name.
        second: The other's.
        share: The ordinary entries in both, over those in either.
    """

    first: str
    second: str
    share: float


@dataclass(frozen=True)
class Setup(PickledFields):
    """What was compared.

    Args:
        version: The version of subword.
        heldout: Where the held-out text came from.
        settings: A description of each tokenizer, by its name without the size.
        corpus: The names of the training files, or None if nothing was trained.
        corpus_bytes: Their size as stored, if that is known.
        vocab_sizes: The sizes that were asked for.
        morphemes: The file of morphemes, if one was given.
        fit_on: Where the text that the n-gram model learnt from came from, if there was any.
        fit_bytes: The size of the sample of it that was used.
        leaked_lines: The lines of the corpus and of that text that were left out, since they are
            in the held-out text too.
    """

    version: str
    heldout: str
    settings: dict[str, str]
    corpus: str | None
    corpus_bytes: int | None
    vocab_sizes: list[int]
    morphemes: str | None
    fit_on: str | None = None
    fit_bytes: int = 0
    leaked_lines: int = 0


@dataclass(frozen=True)
class Findings(PickledFields):
    """What the tables and the page show. `Comparison` documents each part."""

    results: list[Result]
    overlaps: list[Overlap]
    disagreements: list[Disagreement]
    examples: list[Example]
    _: KW_ONLY
    losses: list[Loss] = field(default_factory=list)
    setup: Setup | None = None
    not_parallel: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    parts: dict[str, ByPart] = field(default_factory=dict, repr=False)  # by held-out text


def grouped(items: Sequence[Any], name: str) -> dict[Any, list[Any]]:
    """The items by their value of a field, in the order in which the values first come."""
    groups: dict[Any, list[Any]] = {}
    for item in items:
        groups.setdefault(getattr(item, name), []).append(item)
    return groups
