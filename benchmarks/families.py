"""A first pass with each family's tokenizer, and what an awkward added token costs."""

import functools

from commands import LARGE_SIZE
from contenders import lines_of
from racing import contender, print_table, process, race, report, spread
from speed import BERT, GPT2, SUBWORD, model_file

MODERNBERT = "answerdotai/ModernBERT-base"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
XLMR = "FacebookAI/xlm-roberta-base"
FAMILIES = {"GPT-2": GPT2, "ModernBERT": MODERNBERT, "SmolLM2": SMOLLM2, "XLM-R": XLMR}
# The fastest peer that loads each, and the forms of input that it takes.
_PEERS = {
    MODERNBERT: ("gigatoken", ("file", "list")),
    SMOLLM2: ("tokie", ("list",)),
    XLMR: ("tokie", ("list",)),
}
_TOKENS = {
    "With a space": {"content": "New York"},
    "`lstrip`": {"content": "<x>", "lstrip": True},
    "`rstrip`": {"content": "<x>", "rstrip": True},
}


def first_pass(corpus):
    for family, name in FAMILIES.items():
        if name not in _PEERS:  # GPT-2 has a section of its own
            continue
        peer, forms = _PEERS[name]
        for form in forms:
            options = {"model": model_file(name), "form": form}
            their_passes = 2 if peer == "gigatoken" else 1
            runners = [
                contender("subword", "encode_subword", corpus, 2, **options),
                contender(peer, f"encode_{peer}", corpus, their_passes, **options),
            ]
            report(f"Encode a {form}, {family}, {corpus.name}", race(runners))


def _byte_level(corpus, title, model):
    for form, peers in (("file", ["gigatoken"]), ("list", ["gigatoken", "snaptokens", "tiktoken"])):
        runners = [
            contender(name, f"encode_{name}", corpus, model=model, form=form)
            for name in ("subword", *peers)
        ]
        report(f"Encode a {form}, {title}, {corpus.name}", race(runners, patience=6))


def gpt2(corpus):
    _byte_level(corpus, "GPT-2", model_file(GPT2))


def large_vocabulary(corpus, training):
    """What `subword train --byte-level` makes of `training`, or else of the corpus itself."""
    folder = corpus.scratch / "large"
    if training is None or not folder.exists():
        flags = ["--byte-level", "--vocab-size", str(LARGE_SIZE), "-o", folder]
        process("", [SUBWORD, "train", *(training or [corpus.path]), *flags]).run()
    _byte_level(corpus, f"{LARGE_SIZE:,} entries", str(folder / "tokenizer.json"))


def with_token(path, model, token):
    from subword import AddedToken, load

    tokenizer, lines = load(model), lines_of(path)
    if token:
        tokenizer.add_tokens([AddedToken(**token)])
    tokenizer.encode("")  # what loading has done already for the plain one
    return lambda: tokenizer.encode_batch(lines, False), None


def added_tokens(corpus):
    rows = []
    for family, name in {"BERT": BERT, "GPT-2": GPT2, "XLM-R": XLMR}.items():
        runner = functools.partial(contender, "", "families:with_token", corpus)
        tokens = (None, *_TOKENS.values())
        plain, *others = race([runner(model=model_file(name), token=t) for t in tokens], rounds=3)
        costs = [f"{other.median() / plain.median():.2f}×" for other in others]
        rows.append([family, spread(plain.times()), *costs])
    title = f"A first pass with one more added token, {corpus.name}"
    print_table(title, ["", "without, s", *_TOKENS], rows)
