"""Train BPE, WordPiece and Unigram vocabularies, compare them, and make pre-training batches.

The names in `__all__` are the public API. They are imported on first use, because importing Numba
takes a good part of a second.
"""

import importlib
from typing import TYPE_CHECKING, Any

from subword import forks
from subword.stored import old_names

if TYPE_CHECKING:
    from subword.analysis.audit import audit
    from subword.analysis.audit_report import Audit
    from subword.analysis.comparison import Comparison, compare
    from subword.analysis.explanation import Explanation, explain
    from subword.analysis.report import CorpusReport, corpus_report
    from subword.encoding.added_token import AddedToken
    from subword.encoding.calls.batch import BatchEncoding, align_answers, align_labels
    from subword.encoding.calls.padding import pad_sequences
    from subword.encoding.engine.ragged import RaggedIds
    from subword.errors import SubwordError, SubwordWarning
    from subword.pipeline.presets import (
        BasicTokenizer,
        ByteLevelTokenizer,
        MetaspaceTokenizer,
        PatternTokenizer,
    )
    from subword.pretraining.arrays import load_arrays, save_arrays, to_arrays
    from subword.pretraining.batches import causal_batches, mlm_batches
    from subword.pretraining.collator import MLMCollator
    from subword.pretraining.dataset import TokenDataset
    from subword.pretraining.masking import Masker
    from subword.reading.corpus import Corpus
    from subword.tokenizer import Tokenizer, load
    from subword.training.baselines import CharTrainer, WordTrainer
    from subword.training.counting import count_words
    from subword.training.counts import WordCounts
    from subword.training.extending import extend
    from subword.training.trimming import trim

__version__ = "0.1.0"

_MODULES = {
    "AddedToken": "encoding.added_token",
    "Audit": "analysis.audit_report",
    "BasicTokenizer": "pipeline.presets",
    "BatchEncoding": "encoding.calls.batch",
    "ByteLevelTokenizer": "pipeline.presets",
    "CharTrainer": "training.baselines",
    "Comparison": "analysis.comparison",
    "Corpus": "reading.corpus",
    "CorpusReport": "analysis.report",
    "Explanation": "analysis.explanation",
    "MLMCollator": "pretraining.collator",
    "Masker": "pretraining.masking",
    "MetaspaceTokenizer": "pipeline.presets",
    "PatternTokenizer": "pipeline.presets",
    "RaggedIds": "encoding.engine.ragged",
    "SubwordError": "errors",
    "SubwordWarning": "errors",
    "TokenDataset": "pretraining.dataset",
    "Tokenizer": "tokenizer",
    "WordCounts": "training.counts",
    "WordTrainer": "training.baselines",
    "align_answers": "encoding.calls.batch",
    "align_labels": "encoding.calls.batch",
    "audit": "analysis.audit",
    "causal_batches": "pretraining.batches",
    "compare": "analysis.comparison",
    "corpus_report": "analysis.report",
    "count_words": "training.counting",
    "explain": "analysis.explanation",
    "extend": "training.extending",
    "load": "tokenizer",
    "load_arrays": "pretraining.arrays",
    "mlm_batches": "pretraining.batches",
    "pad_sequences": "encoding.calls.padding",
    "save_arrays": "pretraining.arrays",
    "to_arrays": "pretraining.arrays",
    "trim": "training.trimming",
}
_TRAINERS = {"BPETrainer": "bpe", "UnigramTrainer": "unigram", "WordPieceTrainer": "wordpiece"}
_HOMES = {name: f"subword.{module}" for name, module in _MODULES.items()} | _TRAINERS
__all__ = list(_HOMES)
old_names.install()
forks.install()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'subword' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
