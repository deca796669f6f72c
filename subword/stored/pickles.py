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
# releases pickled. None if they are the same.
KINDS: dict[str, tuple[str, str | None]] = {
    # Corpora and comparisons
    "Corpus": ("subword.reading.corpus", "corpora:corpus"),
    "Patience": ("subword.reading.web", None),
    "CorpusReport": ("subword.analysis.report", None),
    "Line": ("subword.analysis.report", None),
    "Comparison": ("subword.analysis.comparison", "corpora:comparison"),
    "Result": ("subword.analysis.results", "corpora:result"),
    "Difference": ("subword.analysis.uncertainty", None),
    "Overlap": ("subword.analysis.results", None),
    "Setup": ("subword.analysis.results", None),
    "Loss": ("subword.analysis.metrics", None),
    "Disagreement": ("subword.analysis.splits", None),
    "Example": ("subword.analysis.splits", None),
    "Piece": ("subword.analysis.splits", None),
    "Audit": ("subword.analysis.audit_report", None),
    "Explanation": ("subword.analysis.explanation", None),
    "ExplainedWord": ("subword.analysis.explanation", None),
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
    "AddedToken": ("subword.encoding.added_token", None),
    "BatchEncoding": ("subword.encoding.calls.batch", "tokenizers:batch_encoding"),
    "Span": ("subword.encoding.calls.batch", None),
    "RaggedIds": ("subword.encoding.engine.ragged", None),
    # Training
    "WordCounts": ("subword.training.counts", "training:word_counts"),
    "BPETrainer": ("bpe.trainer", "training:bpe_trainer"),
    "WordPieceTrainer": ("wordpiece.trainer", "training:trainer"),
    "UnigramTrainer": ("unigram.trainer", "training:unigram_trainer"),
    "CharTrainer": ("subword.training.baselines", "training:trainer"),
    "WordTrainer": ("subword.training.baselines", "training:trainer"),
    "Merge": ("subword.training.merging", None),
    "Balance": ("subword.training.balancing", None),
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


def restore(
    kind: str | type,
    version: int,
    values: Values,
    subclass: type | None = None,
    own: Values | None = None,
) -> Any:
    """The one function that our pickles name, so it must keep its name and place.

    What a user's `subclass` has added to one of our kinds is in `own`.
    """
    if version > VERSION or (isinstance(kind, str) and kind not in KINDS):
        raise InputError("This pickle is from a later release: upgrade subword to open it.")
    found: Any = class_of(kind) if isinstance(kind, str) else kind
    held = found.from_plain_values(values) if issubclass(found, Pickled) else found(**values)
    if subclass:
        object.__setattr__(held, "__class__", subclass)
        vars(held).update(own or {})
    return held


def _is_listed(cls: type) -> bool:
    return cls.__name__ in KINDS and KINDS[cls.__name__][0] == cls.__module__


def _maker_of(cls: type) -> Any:
    """The class whose constructor takes the plain values: ours, unless they are a user's fields."""
    return cls if dataclasses.is_dataclass(cls) else next(filter(_is_listed, cls.__mro__), cls)


def _added_to(made: Any, attributes: Values) -> Values:
    return {name: value for name, value in attributes.items() if name not in dir(made)}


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
        values = self.plain_values()
        maker = _maker_of(type(self))
        if maker is type(self):
            return reduced(self, values)
        own = _added_to(maker.from_plain_values(values), vars(self))
        return restore, (maker.__name__, VERSION, values, type(self), own)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only the first two releases' pickles come here: they name the class itself."""
        kind = next(filter(_is_listed, type(self).__mro__))
        migration = KINDS[kind.__name__][1]
        values = attributes
        if migration:
            values = pkgutil.resolve_name(f"subword.stored.{migration}")(dict(attributes))
        made = _maker_of(type(self)).from_plain_values(values)
        if kind is not type(self):
            public = {name: value for name, value in attributes.items() if name[0] != "_"}
            vars(self).update(_added_to(made, public))
        vars(self).update(vars(made))


def field_values(held: Any) -> Values:
    """A dataclass's fields. Unlike `asdict`, this does not take their values apart."""
    return {field.name: getattr(held, field.name) for field in dataclasses.fields(held)}


class PickledFields(Pickled):
    """The base of a dataclass whose fields are its plain values."""

    def plain_values(self) -> Values:
        return field_values(self)
