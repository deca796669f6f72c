"""The names in the first two releases' pickles, which must import wherever the code has gone.

What users held leads to its class or function of today. An inner class that is gone gets a
`StandIn`, which only keeps what was pickled, for a migration to read.
"""

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from subword.stored.pickles import KINDS, class_of

_HELD = {
    "analysis.comparison": "Comparison compare",
    "analysis.contenders": "Setup",
    "analysis.losses": "Loss",
    "analysis.report": "CorpusReport Line corpus_report",
    "analysis.results": "Overlap Result",
    "analysis.splits": "Disagreement Example Piece",
    "encoding.added_token": "AddedToken",
    "encoding.alignment": "align_answers align_labels",
    "encoding.batch": "BatchEncoding Span",
    "encoding.calls.alignment": "align_answers align_labels",
    "encoding.calls.batch": "BatchEncoding Span",
    "encoding.calls.padding": "pad_sequences",
    "encoding.engine.ragged": "RaggedIds",
    "encoding.loading": "load",
    "encoding.padding": "pad_sequences",
    "encoding.ragged": "RaggedIds",
    "encoding.tokenizer": "Tokenizer load",
    "pipeline.presets.basic": "BasicTokenizer",
    "pipeline.presets.byte_level": "ByteLevelTokenizer",
    "pipeline.presets.metaspace": "MetaspaceTokenizer",
    "pipeline.presets.pattern": "PatternTokenizer",
    "pipeline.pretokenizer": "Pipeline",
    "pretraining.arrays": "load_arrays save_arrays to_arrays",
    "pretraining.batches": "CausalBatches MLMBatches",
    "pretraining.collator": "MLMCollator",
    "pretraining.dataset": "TokenDataset",
    "pretraining.indexed": "ExampleDataset",
    "pretraining.masking": "Masker",
    "reading.corpus": "Corpus",
    "text.basic": "BasicTokenizer",
    "text.bytelevel": "ByteLevelTokenizer",
    "text.corpus": "Corpus",
    "text.pattern": "PatternTokenizer",
    "training.balancing": "Balance Share",
    "training.baselines": "CharTrainer WordTrainer",
    "training.counting": "count_words",
    "training.counts": "WordCounts",
    "training.extending": "Extension extend",
    "training.merging": "Merge",
    "transformers.encodings": "Encoding Encodings",
    "transformers.tokenizer": "SubwordTokenizer",
}
_INNER = {
    "encoding.batch": "Places",
    "encoding.blueprint": "Blueprint",
    "encoding.calls.batch": "Places",
    "encoding.calls.layout": "Rows",
    "encoding.calls.template": "Template",
    "encoding.engine.word_level": "WordModel",
    "encoding.layout": "Rows",
    "encoding.template": "Template",
    "encoding.vocabulary": "Vocabulary",
    "encoding.whole_word": "WordModel",
    "pipeline.added": "AddedToken",
    "pipeline.normalizers.bert": "BertNormalizer",
    "pipeline.normalizers.folding": "Lowercase StripAccents",
    "pipeline.normalizers.forms": "NFC NFD NFKC NFKD",
    "pipeline.normalizers.nmt": "Nmt",
    "pipeline.normalizers.precompiled": "Precompiled",
    "pipeline.normalizers.prepend": "Prepend",
    "pipeline.normalizers.replace": "Replace",
    "pipeline.normalizers.strip": "Strip",
    "pipeline.patterns": "Pattern",
    "pipeline.splitters.byte_level": "ByteLevel",
    "pipeline.splitters.metaspace": "Metaspace",
    "pipeline.splitters.simple": (
        "BertPreTokenizer CharDelimiterSplit Digits Punctuation Whitespace WhitespaceSplit"
    ),
    "pipeline.splitters.split": "Split",
    "pretraining.boundaries": "Junctions",
    "pretraining.documents": "Frame",
    "pretraining.examples": "LineExamples PackedExamples plan_causal plan_examples",
    "pretraining.masking": "_Ramp",
    "pretraining.store": "Store",
    "pretraining.text": "RunningText",
    "reading.options": "Options",
    "reading.sources": "Source",
    "text.added": "AddedToken",
    "text.sources": "Source",
    "training.tally": "Counted",
    "transformers.backend": "Backend",
}
_MODULES = {f"subword.{module}" for module in (*_HELD, *_INNER)}
_PACKAGES = {module.rpartition(".")[0] for module in _MODULES} - {"subword"}


class StandIn:
    """Its attributes are the pickled ones, and `arguments` those of a call."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> "StandIn":
        found = super().__new__(cls)
        found.arguments = arguments
        return found

    def __setstate__(self, state: Any) -> None:
        """A state that is no dict of attributes is kept as `state`."""
        vars(self).update(state if isinstance(state, dict) else {"state": state})


def _look_up(module: str, name: str) -> Any:
    """The `__getattr__` of a module, so it is asked only for what the module lacks today."""
    place = module.removeprefix("subword.")
    if name in _HELD.get(place, "").split():
        if name in KINDS:
            return class_of(name)
        return getattr(importlib.import_module("subword"), name)
    if name in _INNER.get(place, "").split():
        return type(name, (_STAND_INS.get(name, StandIn),), {})
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _StoreStandIn(StandIn):
    """A dataset on disk was pickled as a call of this method."""

    @classmethod
    def _reopen(cls, folder: Any, identity: Any) -> StandIn:
        return cls(folder, identity)


class _TupleStandIn(tuple[Any, ...]):
    """Pickle's first two protocols make a named tuple only of a class that is a tuple."""

    def __new__(cls, *arguments: Any) -> "_TupleStandIn":
        return super().__new__(cls, arguments)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(self)


class _RampStandIn(_TupleStandIn):
    """A schedule of mask rates was pickled as this attribute."""

    @property
    def rate_at(self) -> "_RampStandIn":
        return self


_STAND_INS: dict[str, type] = {
    "Store": _StoreStandIn,
    "_Ramp": _RampStandIn,
    **dict.fromkeys(("Frame", "Junctions", "Rows", "RunningText"), _TupleStandIn),
}


class _OldNames:
    """A finder and loader. A module that is still there is loaded as ever; any other is empty."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _MODULES and name not in _PACKAGES:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # the latter is a folder that an upgrade left
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name in _PACKAGES and spec.submodule_search_locations is None:
            spec.submodule_search_locations = []  # it is one module today, and was a package
        spec.loader.create_module = self.create_module
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = functools.partial(_look_up, spec.name)
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def install() -> None:
    sys.meta_path.insert(0, _OldNames())
