"""Train BPE and WordPiece vocabularies, compare them, and make BERT pre-training batches.

The names in `__all__` are the public API. They are imported on first use, because importing Numba
takes a good part of a second.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subword.analysis.comparison import Comparison, compare
    from subword.analysis.report import CorpusReport, corpus_report
    from subword.encoding.alignment import align_answers, align_labels
    from subword.encoding.batch import BatchEncoding
    from subword.encoding.loading import load
    from subword.encoding.padding import pad_sequences
    from subword.encoding.ragged import RaggedIds
    from subword.encoding.tokenizer import Tokenizer
    from subword.errors import SubwordError, SubwordWarning
    from subword.pretraining.arrays import load_arrays, save_arrays, to_arrays
    from subword.pretraining.batches import mlm_batches
    from subword.pretraining.collator import MLMCollator
    from subword.pretraining.dataset import TokenDataset
    from subword.pretraining.masking import Masker
    from subword.text.basic import BasicTokenizer
    from subword.text.bytelevel import ByteLevelTokenizer
    from subword.text.corpus import Corpus
    from subword.text.pattern import PatternTokenizer
    from subword.training.baselines import CharTrainer, WordTrainer
    from subword.training.counting import count_words
    from subword.training.counts import WordCounts
    from subword.training.extending import extend

__version__ = "0.1.0"

_MODULES = {
    "BasicTokenizer": "text.basic",
    "BatchEncoding": "encoding.batch",
    "ByteLevelTokenizer": "text.bytelevel",
    "CharTrainer": "training.baselines",
    "Comparison": "analysis.comparison",
    "Corpus": "text.corpus",
    "CorpusReport": "analysis.report",
    "MLMCollator": "pretraining.collator",
    "Masker": "pretraining.masking",
    "PatternTokenizer": "text.pattern",
    "RaggedIds": "encoding.ragged",
    "SubwordError": "errors",
    "SubwordWarning": "errors",
    "TokenDataset": "pretraining.dataset",
    "Tokenizer": "encoding.tokenizer",
    "WordCounts": "training.counts",
    "WordTrainer": "training.baselines",
    "align_answers": "encoding.alignment",
    "align_labels": "encoding.alignment",
    "compare": "analysis.comparison",
    "corpus_report": "analysis.report",
    "count_words": "training.counting",
    "extend": "training.extending",
    "load": "encoding.loading",
    "load_arrays": "pretraining.arrays",
    "mlm_batches": "pretraining.batches",
    "pad_sequences": "encoding.padding",
    "save_arrays": "pretraining.arrays",
    "to_arrays": "pretraining.arrays",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'subword' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"subword.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
