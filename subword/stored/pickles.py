"""Pickles of what users hold: a kind, a version and plain values, so that any class can move.

Plain values are Python's own, NumPy's arrays, other things that users hold, and whatever a user
gave us. Nothing cached is among them, so a pickle is the same before and after use. `datasets.map`
needs that, to find its own cache again.
"""

import dataclasses
import pkgutil
from typing import Any, Self

from subword.errors import InputError

VERSION = 1
Values = dict[str, Any]

# Each kind: its module today, and what makes plain values of the attributes that the first two
# releases pickled. A named tuple needs no such migration.
KINDS: dict[str, tuple[str, str | None]] = {
    # Corpora and comparisons
    "Corpus": ("subword.reading.corpus", "corpora:corpus"),
    "CorpusReport": ("subword.analysis.report", "corpora:unchanged"),
    "Line": ("subword.analysis.report", "corpora:unchanged"),
    "Comparison": ("subword.analysis.comparison", "corpora:comparison"),
    "Result": ("subword.analysis.results", "corpora:result"),
    "Overlap": ("subword.analysis.results", "corpora:unchanged"),
    "Setup": ("subword.analysis.results", "corpora:unchanged"),
    "Loss": ("subword.analysis.metrics", "corpora:unchanged"),
    "Disagreement": ("subword.analysis.splits", "corpora:unchanged"),
    "Example": ("subword.analysis.splits", "corpora:unchanged"),
    "Piece": ("subword.analysis.splits", "corpora:unchanged"),
    # Pre-tokenizers
    "BasicTokenizer": ("subword.pipeline.presets", "tokenizers:with_bert_options"),
    "ByteLevelTokenizer": ("subword.pipeline.presets", "tokenizers:byte_level"),
    "MetaspaceTokenizer": ("subword.pipeline.presets", "tokenizers:metaspace"),
    "PatternTokenizer": ("subword.pipeline.presets", "tokenizers:with_bert_options"),
    "Pipeline": ("subword.pipeline.pretokenizer", "tokenizers:pipeline"),
    # Tokenizers, and what they return
    "Tokenizer": ("subword.tokenizer", "tokenizers:tokenizer"),
    "SubwordTokenizer": ("subword.transformers.tokenizer", "tokenizers:adapter"),
    "Encodings": ("subword.transformers.backend", "tokenizers:encodings"),
    "Encoding": ("subword.transformers.backend", "tokenizers:encoding"),
    "AddedToken": ("subword.encoding.added_token", "tokenizers:as_they_are"),
    "BatchEncoding": ("subword.encoding.calls.batch", "tokenizers:batch_encoding"),
    "Span": ("subword.encoding.calls.batch", None),
    "RaggedIds": ("subword.encoding.engine.ragged", "tokenizers:as_they_are"),
    # Training
    "WordCounts": ("subword.training.counts", "training:word_counts"),
    "BPETrainer": ("bpe.trainer", "training:bpe_trainer"),
    "WordPieceTrainer": ("wordpiece.trainer", "training:trainer"),
    "UnigramTrainer": ("unigram.trainer", "training:unigram_trainer"),
    "CharTrainer": ("subword.training.baselines", "training:trainer"),
    "WordTrainer": ("subword.training.baselines", "training:trainer"),
    "Merge": ("subword.training.merging", None),
    "Balance": ("subword.training.balancing", "corpora:unchanged"),
    "Share": ("subword.training.balancing", None),
    "Extension": ("subword.training.extending", None),
    # Pre-training data
    "TokenDataset": ("subword.pretraining.dataset", "pretraining:dataset"),
    "MLMBatches": ("subword.pretraining.batches", "pretraining:mlm_batches"),
    "CausalBatches": ("subword.pretraining.batches", "pretraining:causal_batches"),
    "ExampleDataset": ("subword.pretraining.indexed", "pretraining:example_dataset"),
    "Masker": ("subword.pretraining.masking", "pretraining:masker"),
    "MLMCollator": ("subword.pretraining.collator", "pretraining:collator"),
}


def class_of(kind: str) -> Any:
    return pkgutil.resolve_name(f"{KINDS[kind][0]}:{kind}")


def restore(kind: str | type, version: int, values: Values) -> Any:
    """The one function that our pickles name, so it must keep its name and place."""
    if version > VERSION or (isinstance(kind, str) and kind not in KINDS):
        raise InputError("This pickle is from a later release: upgrade subword to open it.")
    found: Any = class_of(kind) if isinstance(kind, str) else kind
    return found.from_plain_values(values) if issubclass(found, Pickled) else found(**values)


def _is_listed(cls: type) -> bool:
    return cls.__name__ in KINDS and KINDS[cls.__name__][0] == cls.__module__


def reduced(held: Any, values: Values) -> tuple[Any, ...]:
    """What `__reduce__` returns. A user's subclass is named as pickle would name it."""
    cls = type(held)
    return restore, (cls.__name__ if _is_listed(cls) else cls, VERSION, values)


class Pickled:
    """The base of what users hold. A named tuple, which can have no base, calls `reduced`."""

    __slots__ = ()

    def plain_values(self) -> Values:
        """All that `from_plain_values` needs."""
        raise NotImplementedError

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        """By default, the values are the keywords of the class."""
        return cls(**values)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self.plain_values())

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only the first two releases' pickles come here: they name the class itself."""
        kind = next(base.__name__ for base in type(self).__mro__ if _is_listed(base))
        migrate = pkgutil.resolve_name(f"subword.stored.{KINDS[kind][1]}")
        vars(self).update(vars(self.from_plain_values(migrate(attributes))))


def field_values(held: Any) -> Values:
    """A dataclass's fields. Unlike `asdict`, this does not take their values apart."""
    return {field.name: getattr(held, field.name) for field in dataclasses.fields(held)}


class PickledFields(Pickled):
    """The base of a dataclass whose fields are its plain values."""

    def plain_values(self) -> Values:
        return field_values(self)
