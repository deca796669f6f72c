"""`add_prefix_space` as an option of `load`, for a tokenizer that writes spaces as a mark."""

from dataclasses import replace

from subword.encoding.blueprint import Blueprint
from subword.errors import warn
from subword.pipeline.pretokenizer import PreTokenizer


def has_prefix_space(pre_tokenizer: PreTokenizer) -> bool:
    return any(map(pre_tokenizer.spelling.starts_with_space, pre_tokenizer.tokenize("a")[:1]))


def with_prefix_space(blueprint: Blueprint, wanted: bool) -> Blueprint:
    """Set Metaspace's scheme as transformers does. Unchanged if that is not what decides it."""
    old, scheme = blueprint.pre_tokenizer, "always" if wanted else "never"
    new = old.with_prepend_scheme(scheme)
    if has_prefix_space(old) == wanted or has_prefix_space(new) != wanted:
        return blueprint
    if not any(new.spelling.space in word for word in new.tokenize("a b")):
        warn(
            f"With add_prefix_space=False no word gets a {new.spelling.space}, since this "
            "tokenizer drops the spaces first. As in transformers, decoding runs words together."
        )
    decoder, model = blueprint.decoder_json, blueprint.model
    if decoder == old.decoder_json(model.prefix, model.byte_fallback):
        decoder = new.decoder_json(model.prefix, model.byte_fallback)
    elif decoder and decoder["type"] == "Metaspace":
        decoder = {**decoder, "prepend_scheme": scheme}
        decoder.pop("add_prefix_space", None)  # the older spelling, which would now disagree
    return replace(blueprint, pre_tokenizer=new, decoder_json=decoder)
