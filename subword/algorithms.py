"""The one table through which subword reaches its algorithms, imported on use."""

import dataclasses
import re
from pkgutil import resolve_name
from typing import Any, NamedTuple

from subword.errors import OWN_PACKAGES, InputError, check_choice


class _Algorithm(NamedTuple):
    trainer: str
    model: str
    file_type: str  # model.type in tokenizer.json


_BASELINES = "subword.training.baselines"
_WORD_LEVEL = "subword.encoding.engine.word_level"
ALGORITHMS = {
    "wordpiece": _Algorithm(
        "wordpiece:WordPieceTrainer", "wordpiece.model:WordPieceModel", "WordPiece"
    ),
    "bpe": _Algorithm("bpe:BPETrainer", "bpe.model:BPEModel", "BPE"),
    "unigram": _Algorithm("unigram:UnigramTrainer", "unigram.model:UnigramModel", "Unigram"),
    "char": _Algorithm(f"{_BASELINES}:CharTrainer", "bpe.model:BPEModel", "BPE"),
    "word": _Algorithm(f"{_BASELINES}:WordTrainer", f"{_WORD_LEVEL}:WordModel", "WordLevel"),
}
# A comparison pairs this algorithm's scores with encoders, each of which is one algorithm's model.
SCORED = "wordpiece"
USUAL_SCORES = ("frequency", "likelihood")
ENCODERS = {"merges": "bpe", "longest-match": "wordpiece"}
OWN_PACKAGES.update(re.split("[.:]", algorithm.trainer)[0] for algorithm in ALGORITHMS.values())


def trainer_class(algorithm: str) -> Any:
    check_choice("algorithm", algorithm, ALGORITHMS)
    return resolve_name(ALGORITHMS[algorithm].trainer)


def own_options(algorithm: str) -> set[str]:
    """The options of an algorithm's trainer that not every trainer has."""
    own = trainer_class(algorithm)
    shared = resolve_name("subword.training.trainer:Trainer")
    return {f.name for f in dataclasses.fields(own)} - {f.name for f in dataclasses.fields(shared)}


def owners_of(option: str) -> list[str]:
    return [algorithm for algorithm in ALGORITHMS if option in own_options(algorithm)]


def default_algorithm(pre_tokenizer: Any) -> str:
    """The one that usually goes with a way of splitting text, which may be None."""
    if pre_tokenizer is None or not pre_tokenizer.spelling.space:
        return "wordpiece"
    return "bpe" if pre_tokenizer.spelling.in_bytes else "unigram"


def usual_rivals(pre_tokenizer: Any) -> list[str]:
    """Those that a comparison trains if none is named. The way of splitting may be None."""
    if pre_tokenizer is not None and pre_tokenizer.spelling.in_bytes:
        return ["bpe", "wordpiece", "unigram"]
    return ["bpe", "wordpiece"]


def train_like(tokenizer: Any, corpus: Any, vocab_size: int, **options: Any) -> Any:
    """`subword.training.like.train_like`, for the layers below training."""
    return resolve_name("subword.training.like:train_like")(
        tokenizer, corpus, vocab_size, **options
    )


def model_class(algorithm: str) -> Any:
    return resolve_name(ALGORITHMS[algorithm].model)


def model_class_for_file(file_type: str) -> Any:
    for algorithm in ALGORITHMS.values():
        if algorithm.file_type == file_type:
            return resolve_name(algorithm.model)
    raise InputError(f"the {file_type} model is not implemented")
