"""The adapter against transformers' own tokenizer, with only the import changed."""

import itertools
import re

import numpy as np
from calls import report_cases
from speed import BERT

_MODELS = {
    "BERT": BERT,
    "RoBERTa": "FacebookAI/roberta-base",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
_BATCH = 256


def _padding(tokenizer, batches):
    turns = itertools.cycle(batches)
    return lambda: tokenizer(next(turns), padding=True, return_tensors="np", verbose=False)


def _cases(corpus):
    """(name, the adapter's work, transformers' work)."""
    import transformers

    from subword import Corpus
    from subword.transformers import AutoTokenizer

    lines = itertools.islice(filter(str.strip, Corpus(corpus.path)), 30_000)
    parts = (part for line in lines for part in re.split(r"(?<=[.!?。]) ?", line))
    sentences = [part for part in parts if 20 < len(part) < 400]
    batches = [sentences[i : i + _BATCH] for i in range(0, len(sentences) - _BATCH, _BATCH)]
    for name, model in _MODELS.items():
        both = [auto.from_pretrained(model) for auto in (AutoTokenizer, transformers.AutoTokenizer)]
        works = [_padding(tokenizer, batches) for tokenizer in both]
        found, expected = (work() for work in works)
        assert all(np.array_equal(found[field], expected[field]) for field in expected)
        yield f"{name}: {_BATCH} sentences, padded to NumPy", *works
        if model == BERT:
            yield f"{name}: one short string", *(lambda t=t: t("Hello, world!") for t in both)


def adapter(corpus):
    report_cases(f"The adapter, {corpus.name}", "adapter", _cases(corpus))
