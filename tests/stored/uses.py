"""What each stored pickle is asked. `pickles.json` has the answers of the release that made it."""

import json

import fsspec
import numpy as np

TEXT = "Hugs, C++ pün"
TEXTS = [TEXT, "hug pug pun bun", "", "hugs hug, pun", "bun bun pug"]
ROW = list(range(5, 20))
RESULT_FIELDS = ("tokenizer", "tokens", "words", "split_words", "unknown_rate", "histogram")


def _tokenizer(tokenizer):
    ids = tokenizer.encode(TEXT)
    return ids, tokenizer.decode(ids), tokenizer.get_vocab(), tokenizer.special_tokens_map


def _corpus(corpus):
    fsspec.filesystem("memory").pipe("/stored/a.csv", b"id;body\n1;one\n2;two\n")
    return list(corpus)


def _comparison(found):
    figures = [[getattr(result, name) for name in RESULT_FIELDS] for result in found.results]
    return figures, "tokenizer" in str(found), found.to_dict()["overlaps"]


_USES = {
    **dict.fromkeys(("basic", "byte", "pattern"), lambda splitter: splitter.tokenize(TEXT)),
    **dict.fromkeys(("error", "warning"), lambda error: (type(error).__name__, str(error))),
    "batches": list,
    "collator": lambda collator: collator([ROW, ROW[:5]]),
    "comparison": _comparison,
    "corpus": _corpus,
    "counts": lambda counts: ((counts + counts).most_common(), counts.pre_tokenizer.never_split),
    "dataset": lambda dataset: (dataset[:], dataset.num_documents),
    "encoding": lambda found: (dict(found), found.word_ids(0), found.tokens(1)),
    "extension": lambda found: (_tokenizer(found.tokenizer), found.old_pieces),
    "history": lambda merges: [(merge.pair, merge.count) for merge in merges],
    "masker": lambda masker: masker(ROW),
    "ragged": lambda rows: rows.tolist(),
    "report": lambda report: report.to_dict(),
    "span": lambda span: (span.start, span.end),
    "tokenizer": _tokenizer,
    "trainer": lambda trainer: trainer.train_from_iterator(TEXTS).get_vocab(),
}


def used(name, stored):
    answer = _USES[name.partition("_")[0]](stored)
    return json.loads(json.dumps(answer, default=lambda array: np.asarray(array).tolist()))
