"""Short calls against transformers: batches of sentences, masking, loading and decoding."""

import functools
import itertools
import re
import statistics
import time

import numpy as np
from families import XLMR
from racing import print_table, spread
from speed import BERT, GPT2, model_file

_ROUNDS, _SECONDS_PER_ROUND = 7, 0.15


def in_turns(*works):
    """For each work, the seconds that a call took in each round."""
    times = [[] for _ in works]
    for work in works:
        work()
    for _, (work, found) in itertools.product(range(_ROUNDS), zip(works, times, strict=True)):
        began, count = time.perf_counter(), 0
        while time.perf_counter() - began < _SECONDS_PER_ROUND:
            work()
            count += 1
        found.append((time.perf_counter() - began) / count)
    return times


def _call(tokenizer, batches, options):
    return tokenizer(next(batches), **options)


def _cases(corpus):
    """(name, our work, transformers' work)."""
    import tokenizers
    from transformers import AutoTokenizer, DataCollatorForLanguageModeling

    import subword

    ours, theirs = subword.load(BERT), AutoTokenizer.from_pretrained(BERT)
    lines = list(itertools.islice(filter(str.strip, subword.Corpus(corpus.path)), 30_000))
    sentences = [
        part for line in lines for part in re.split(r"(?<=[.!?。]) ?", line) if 20 < len(part) < 400
    ]
    for size, offsets in itertools.product((32, 256), (False, True)):
        batches = [sentences[i : i + size] for i in range(0, len(sentences) - size, size)]
        options = {
            "padding": True,
            "return_tensors": "np",
            "return_offsets_mapping": offsets,
            "verbose": False,
        }
        found, expected = ours(batches[0], **options), theirs(batches[0], **options)
        assert all(np.array_equal(found[name], expected[name]) for name in expected)
        title = f"Call on {size} sentences, padded"
        if offsets:
            title += ", with offsets"
        yield (
            title,
            *(
                functools.partial(_call, t, itertools.cycle(batches), options)
                for t in (ours, theirs)
            ),
        )
    yield "Call on one short string", lambda: ours("Hello, world!"), lambda: theirs("Hello, world!")

    dataset = subword.TokenDataset.from_texts(lines, ours)
    stream = subword.mlm_batches(
        dataset, ours, batch_size=256, examples="packed", epochs=None, drop_last=True
    )
    batch = next(stream)
    ids = np.where(batch["labels"] < 0, batch["input_ids"], batch["labels"])
    masker = subword.Masker(ours)
    collator = DataCollatorForLanguageModeling(theirs, return_tensors="np")
    rows = [{"input_ids": row} for row in ids.tolist()]
    is_special = np.isin(ids, ours.all_special_ids)
    yield (
        "Mask 256×128, against `numpy_mask_tokens`",
        lambda: masker(ids),
        lambda: collator.numpy_mask_tokens(ids.copy()),
    )
    yield (
        "Mask, given the special-token mask",
        lambda: masker(ids),
        lambda: collator.numpy_mask_tokens(ids.copy(), is_special),
    )
    yield (
        "`mlm_batches`, 256×128, against the collator",
        lambda: next(stream),
        lambda: collator(rows),
    )

    encoded = ours.encode_batch(lines[:2000]).tolist()
    assert ours.batch_decode(encoded) == theirs.batch_decode(encoded)
    yield (
        "Decode 2,000 lines",
        lambda: ours.batch_decode(encoded),
        lambda: theirs.batch_decode(encoded),
    )
    for name, model in {"BERT": BERT, "GPT-2": GPT2, "XLM-R": XLMR}.items():
        path = model_file(model)
        yield (
            f"Load {name} and encode a word, against tokenizers",
            lambda path=path: subword.load(path).encode("word"),
            lambda path=path: tokenizers.Tokenizer.from_file(path).encode("word"),
        )


def report_cases(title, our_name, cases):
    """Time each (name, our work, transformers' work), and print a row for it."""
    rows = []
    for name, *works in cases:
        ours, theirs = in_turns(*works)
        ratio = statistics.median(theirs) / statistics.median(ours)
        rows.append([name, spread(ours, 1000), spread(theirs, 1000), f"{ratio:.3g}×"])
    print_table(title, ["", f"{our_name}, ms", "transformers, ms", "ratio"], rows)


def calls(corpus):
    report_cases(f"Short calls, {corpus.name}", "subword", _cases(corpus))
