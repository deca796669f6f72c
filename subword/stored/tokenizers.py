"""Plain values from the first two releases' pickles of tokenizers, their parts and their results.

Each function takes the attributes that were pickled. Those releases' defaults were others than
today's, so an option that they lacked gets the value that does what they did.
"""

import pickle
from typing import Any

from subword.stored.pickles import VERSION, Values, restore


def _attributes(inner: Any) -> Values:
    """Those of an inner object, whether it is a live one or a stand-in."""
    return {name: value for name, value in vars(inner).items() if name != "arguments"}


# Pre-tokenizers


def with_bert_options(attributes: Values) -> Values:
    """Their only cleaning was BERT's."""
    return attributes | {"clean_text": "bert" if attributes["clean_text"] else False}


def byte_level(attributes: Values) -> Values:
    return {"pattern": "gpt2", "nfc": False} | attributes


def metaspace(attributes: Values) -> Values:
    return attributes | {"prepend_scheme": "always"}


def pipeline(attributes: Values) -> Values:
    return attributes | {
        "normalizers": [_step(step) for step in attributes["normalizers"]],
        "splitters": [_step(step) for step in attributes["splitters"]],
    }


def _step(step: Any) -> tuple[str, Values]:
    options = _attributes(step)
    if "pattern" in options:
        options["pattern"] = _attributes(options["pattern"])
    return type(step).__name__, options


# Tokenizers


def tokenizer(attributes: Values) -> Values:
    settings = _attributes(attributes["_blueprint"])  # once the parts are taken out
    model = settings.pop("model")
    pre_tokenizer = settings.pop("pre_tokenizer")
    added = settings.pop("added")
    vocabulary = vars(vars(model)["vocabulary"])
    file = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": None,
        "pre_tokenizer": None,
        "post_processor": settings.pop("post_processor"),
        "decoder": settings.pop("decoder_json"),
        "model": _model_json(type(model).__name__, _attributes(model), vocabulary),
    }
    numbered = enumerate(vocabulary["tokens"])
    return {
        "tokenizer_json": pickle.dumps(file),
        "shadowed": {id_: token for id_, token in numbered if vocabulary["ids"].get(token) != id_},
        "pre_tokenizer": pre_tokenizer,
        "added_tokens": [(_attributes(token), id_) for token, id_ in added.items()],
        "settings": settings,
    }


def tokenizer_of(blueprint: Any) -> Any:
    """The `Tokenizer` for a blueprint that lay inside some other old pickle."""
    return restore("Tokenizer", VERSION, tokenizer({"_blueprint": blueprint}))


def _model_json(kind: str, model: Values, vocabulary: Values) -> Values:
    unk_token = model["unk_token"]
    if kind == "UnigramModel":
        entries = zip(vocabulary["tokens"], model["scores"].tolist(), strict=True)
        return {
            "type": "Unigram",
            "unk_id": None if unk_token is None else vocabulary["ids"][unk_token],
            "vocab": list(map(list, entries)),
            "byte_fallback": bool(model["byte_fallback"]),
        }
    shared = {"vocab": vocabulary["ids"], "unk_token": unk_token}
    if kind == "WordModel":
        return shared | {"type": "WordLevel"}
    if kind == "WordPieceModel":
        return shared | {
            "type": "WordPiece",
            "continuing_subword_prefix": model["prefix"],
            "max_input_chars_per_word": model["max_word_length"],
        }
    return shared | {
        "type": "BPE",
        "merges": model["merges"],
        "continuing_subword_prefix": model["prefix"],
        "end_of_word_suffix": model.get("suffix", ""),
        "fuse_unk": model["fuse_unk"],
        "ignore_merges": model["ignore_merges"],
        "byte_fallback": model.get("byte_fallback", False),
    }


def adapter(attributes: Values) -> Values:
    """Its backend's state was a pickle of its own, of the blueprint."""
    others = dict(attributes)
    blueprint = pickle.loads(vars(others.pop("_tokenizer"))["state"])
    return {"tokenizer": tokenizer_of(blueprint), "attributes": others}


# Results


def batch_encoding(attributes: Values) -> Values:
    """Pickle has put the dict's own items back already."""
    if "_places" not in attributes:
        return {"fields": {}, "places": None}
    places = _attributes(attributes["_places"])
    arrays = places.pop("rows").arguments
    places.update(zip(("ids", "type_ids", "sources", "edges"), arrays, strict=True))
    places["offsets"] = places.pop("spans")
    return {"fields": {}, "places": places}


def encodings(attributes: Values) -> Values:
    return {"result": attributes["result"], "count": len(attributes["_rows"])}


def encoding(attributes: Values) -> Values:
    return {"result": attributes["_result"], "example": attributes["_row"]}
