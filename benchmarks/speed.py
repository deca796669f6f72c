"""Training and encoding a corpus against the peers."""

import functools
import os
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from racing import contender, print_table, race, report, spread

SIZE = 30_000
BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
SUBWORD = Path(sys.executable).with_name("subword")
_LEAST_SCRIPT_BYTES = 200_000
_ROUNDS_OF_SHORT_RUNS = 7


@functools.cache
def model_file(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, "tokenizer.json")


def _trainer(corpus, name, function, **options):
    return contender(name, f"train_{function}", corpus, size=SIZE, **options)


def training(corpus):
    trainer = functools.partial(_trainer, corpus)
    bpe, wordpiece, gigabpe, their_bpe, their_wordpiece, *others = race(
        [
            trainer("subword", "subword", algorithm="bpe"),
            trainer("subword", "subword", algorithm="wordpiece"),
            trainer("gigabpe", "gigabpe"),
            trainer("tokenizers 0.23", "tokenizers", algorithm="bpe"),
            trainer("tokenizers 0.23", "tokenizers", algorithm="wordpiece"),
            trainer("rustbpe", "rustbpe"),
            trainer("SentencePiece", "sentencepiece"),
        ]
    )
    report(f"Train BPE, {corpus.name}", [bpe, gigabpe, *others, their_bpe])
    report(f"Train WordPiece, {corpus.name}", [wordpiece, gigabpe, their_wordpiece])


def _against_nanotoken(corpus, form):
    options = {"model": model_file(BERT), "form": form, "passes": 2}
    return [
        contender(name, f"encode_{name}", corpus, **options) for name in ("subword", "nanotoken")
    ]


def encoding(corpus):
    model, newer = model_file(BERT), os.environ["TOKENIZERS_1_PYTHON"]
    report(f"Encode a file, BERT, {corpus.name}", race(_against_nanotoken(corpus, "file")))
    others = [
        contender("tokie", "encode_tokie", corpus, model=model),
        contender("tokenizers 1.0", "encode_tokenizers", corpus, python=newer, model=model),
        contender("tokenizers 0.23", "encode_tokenizers", corpus, model=model),
    ]
    report(f"Encode a list, BERT, {corpus.name}", race(_against_nanotoken(corpus, "list") + others))


@functools.cache
def _script_of(character):
    name = unicodedata.name(character, "?").split()[0].title()
    return {"Cjk": "Han", "Hiragana": "Kana", "Katakana": "Kana"}.get(name, name)


def scripts(corpus):
    """The corpus's lines, sorted by the script that most of their letters' bytes are in."""
    with corpus.path.open(encoding="utf-8") as file:
        parts = {}
        for line in file:
            letters = Counter()
            for character in filter(str.isalpha, line[:80]):
                letters[_script_of(character)] += len(character.encode())
            if letters:
                script = letters.most_common(1)[0][0]
                if script not in parts:
                    parts[script] = (corpus.scratch / f"{script}.txt").open("w", encoding="utf-8")
                parts[script].write(line)
    rows = []
    for script, file in sorted(parts.items()):
        file.close()
        if (size := Path(file.name).stat().st_size) >= _LEAST_SCRIPT_BYTES:
            runners = _against_nanotoken(corpus.other(file.name), "file")
            ours, theirs = race(runners, rounds=_ROUNDS_OF_SHORT_RUNS)
            rows.append([script, f"{size / 1e6:.1f}"])
            for n in (0, 1) if theirs.agrees else ():
                rows[-1] += [spread(runner.times(n), 1000) for runner in (ours, theirs)]
                rows[-1].append(f"{theirs.median(n) / ours.median(n):.3g}×")
            if not theirs.agrees:
                rows[-1] += ["gives other ids", *[""] * 5]
    print_table(
        f"By script, against nanotoken, {corpus.name}",
        ["script", "MB", "first pass, ms", "theirs", "ratio", "later pass, ms", "theirs", "ratio"],
        rows,
    )


def threads(corpus):
    """Two processes share nothing, so their ratio shows what the machine's second core can give."""
    encoder = {"model": model_file(BERT), "form": "file", "passes": 2}
    rows = []
    for function, options, works in (
        ("count_subword", {}, ["Counting"]),
        ("encode_subword", encoder, ["Encoding, first pass", "Encoding, later pass"]),
    ):
        runner = functools.partial(contender, "", function, corpus, **options)
        runners = [runner(threads=1), runner(threads=2), runner(threads=1, copies=2)]
        one, two, apart = race(runners, rounds=_ROUNDS_OF_SHORT_RUNS)
        if not two.agrees:
            raise SystemExit("Two threads gave other ids than one.")
        for which, work in enumerate(works):
            ratio, most = (one.median(which) / other.median(which) for other in (two, apart))
            times = spread(one.times(which)), spread(two.times(which))
            rows.append([work, *times, f"{ratio:.3g}×", f"{most:.3g}×"])
    headers = ["", "1 thread, s", "2 threads, s", "ratio", "ratio of 2 processes"]
    print_table(f"Two threads against one, {corpus.name}", headers, rows)
