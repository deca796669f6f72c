"""What each stored thing is asked. The JSON beside it has the answers of its release."""

import hashlib
import json

import fsspec
import numpy as np

TEXT = "Hugs, C++ pün"
TEXTS = [TEXT, "hug pug pun bun", "", "hugs hug, pun", "bun bun pug"]
ROW = list(range(5, 20))
RESULT_FIELDS = ("tokenizer", "tokens", "words", "unknown_rate", "histogram")
# Whatever a change of defaults could reach: marks, joiners, separators, long words and specials.
PROBES = [
    *TEXTS,
    "Però è così: कुल कल パン má мой e\u0301 한글",
    "می\u200cخواهم end\x0cstart a\u200bb c\x85d e\xadf",
    "10² ｗide，(a+b)/2 % ClCBr",
    "  two  spaces\n\tand a tab\r\n",
    "hug" * 40,
    "[MASK] hug<s>pun</s>bun<|endoftext|>pug <mask>",
]


def _tokenizer(tokenizer):
    ids = tokenizer.encode(TEXT)
    return ids, tokenizer.decode(ids), tokenizer.get_vocab(), tokenizer.special_tokens_map


def _rules(tokenizer):
    rows = [tokenizer.encode(text) for text in PROBES]
    vocabulary = json.dumps(sorted(tokenizer.get_vocab().items())).encode()
    return {
        "ids": rows,
        "texts": [tokenizer.decode(row) for row in rows],
        "pair": dict(tokenizer("hug pug", "bun")),
        "vocabulary": hashlib.sha256(vocabulary).hexdigest(),
        "roles": tokenizer.special_tokens_map,
        "model_max_length": tokenizer.model_max_length,
        "padding_side": tokenizer.padding_side,
        "chat_template": tokenizer.chat_template,
    }


def _corpus(corpus):
    fsspec.filesystem("memory").pipe("/stored/a.csv", b"id;body\n1;one\n2;two\n")
    return list(corpus)


def _comparison(found):
    figures = [[getattr(result, name) for name in RESULT_FIELDS] for result in found.results]
    return figures, "tokenizer" in str(found), found.to_dict()["overlaps"]


def _rows(dataset):
    rows = [dataset.row(number) for number in range(len(dataset))]
    return rows, dataset.num_documents


def _balance(found):
    figures = {name: (each.weight, each.cost) for name, each in found.corpora.items()}
    return _rules(found.tokenizer), figures, str(found)


_USES = {
    **dict.fromkeys(("basic", "byte", "pattern"), lambda splitter: splitter.tokenize(TEXT)),
    **dict.fromkeys(("error", "warning"), lambda error: (type(error).__name__, str(error))),
    "added": lambda token: (token.content, token.lstrip, token.single_word, token.normalized),
    "balance": _balance,
    "batches": list,
    "collator": lambda collator: collator([ROW, ROW[:5]]),
    "comparison": _comparison,
    "corpus": _corpus,
    "counts": lambda counts: ((counts + counts).most_common(), counts.pre_tokenizer.never_split),
    "dataset": lambda dataset: (dataset[:], dataset.num_documents),
    "encoding": lambda found: (dict(found), found.word_ids(0), found.tokens(1)),
    "examples": lambda examples: [examples[number] for number in range(len(examples))],
    "extension": lambda found: (_tokenizer(found.tokenizer), found.old_pieces),
    "function": lambda function: function.__name__,
    "history": lambda merges: [(merge.pair, merge.count) for merge in merges],
    "learner": lambda trainer: _rules(trainer.train_from_iterator(2 * PROBES[:-2])),
    "masker": lambda masker: masker(ROW),
    "ragged": lambda rows: rows.tolist(),
    "report": lambda report: report.to_dict(),
    "rows": _rows,
    "rules": _rules,
    "span": lambda span: (span.start, span.end),
    "splitter": lambda splitter: [splitter.tokenize(text) for text in PROBES],
    "tokenizer": _tokenizer,
    "trainer": lambda trainer: trainer.train_from_iterator(TEXTS).get_vocab(),
    "words": lambda counts: (counts.most_common(), counts.pre_tokenizer.tokenize(PROBES[5])),
}


def used(name, stored):
    answer = _USES[name.partition("_")[0]](stored)
    return json.loads(json.dumps(answer, default=lambda array: np.asarray(array).tolist()))


def still_asked(name, answer):
    """A stored answer, without the fourth figure of each result: `split_words`, which none has."""
    if name != "comparison":
        return answer
    figures, *rest = answer
    return [[each[:3] + each[4:] for each in figures], *rest]
