"""Word counts, trainers and balances as the first two releases stored them."""

import re
from typing import Any

from subword.stored.pickles import Values, class_of

# What those releases took for a token that starts or ends a text, without its brackets.
_FRAMING = re.compile("bos|sos|s|start|startoftext|endoftext|eos|/s|end|sep|cls")
_EVERY_CHARACTER = 0x110000


def counts_header(header: Values) -> Values:
    """Version 1 of a counts file knows only of the marks that were lost beyond Latin."""
    return {"marks_lost": 0, "latin_marks_lost": 0, "accented_word": None} | header


def word_counts(old: Values) -> Values:
    text, _, counts = old["_words"][:3]
    lost = old["_marks_lost"], old.get("_latin_marks_lost", 0), old.get("_accented_words", ())
    shared = {name: old[name] for name in ("pre_tokenizer", "special_tokens")}
    return {"text": text, "counts": counts, "lost_accents": lost, **shared}


def trainer(old: Values) -> Values:
    return _with_first_defaults(old, class_of("BasicTokenizer").bert())


def bpe_trainer(old: Values) -> Values:
    old = {"byte_fallback": False} | old
    if old.get("superwords"):
        options = _with_first_defaults(old, class_of("ByteLevelTokenizer")(pattern="gpt2"))
        return options | {"pre_tokenizer": options["pre_tokenizer"].with_phrases(is_loose=True)}
    return trainer(old)


def unigram_trainer(old: Values) -> Values:
    return _with_first_defaults(
        old, class_of("MetaspaceTokenizer")("nfkc", prepend_scheme="always", space_runs=False)
    )


def _with_first_defaults(old: Values, usual_pre_tokenizer: Any) -> Values:
    """The options that ask for what was then done unasked."""
    pre_tokenizer = old["pre_tokenizer"] or usual_pre_tokenizer
    options = {"template": "bert"} | old
    options |= {
        "pre_tokenizer": pre_tokenizer,
        "progress": bool(old["progress"]),
        "initial_alphabet": "",
        "long_words": "drop" if _dropped_long_words(pre_tokenizer) else "whole",
        "model_max_length": 512,
    }
    if old.get("byte_fallback") and old["limit_alphabet"] is None:
        options["limit_alphabet"] = _EVERY_CHARACTER
    if pre_tokenizer.spelling.in_bytes:
        options["whole_characters"] = False
    if pre_tokenizer.spelling.space:
        options["continuing_subword_prefix"] = ""
    if options["template"] == "bert" and not _had_framing(old["special_tokens"]):
        options["template"] = "none"
        if not old.get("model_input_names"):
            options["model_input_names"] = ("input_ids", "token_type_ids", "attention_mask")
    return options


def _dropped_long_words(pre_tokenizer: Any) -> bool:
    if isinstance(pre_tokenizer, class_of("ByteLevelTokenizer")):
        return pre_tokenizer.pattern == "gpt2" and not pre_tokenizer.nfc
    return isinstance(pre_tokenizer, (class_of("BasicTokenizer"), class_of("PatternTokenizer")))


def _had_framing(special_tokens: Any) -> bool:
    """Whether BERT's template is the same with today's roles. Roles that were named are."""
    if not isinstance(special_tokens, tuple):
        return True
    return any(_FRAMING.fullmatch(token.strip("[]<>|").lower()) for token in special_tokens)
