"""Entries that are kept free, named as BERT names them, for tokens that are added later."""

from collections.abc import Container
from itertools import count, islice

from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import SPARE_NAME
from subword.pipeline.added import AddedEntry

MOST_SPARE_TOKENS = 1 << 20


def spare_names(wanted: int, taken: Container[str]) -> list[str]:
    """The first so many of `[unused0]`, `[unused1]` and so on that are not `taken`."""
    names = (f"[unused{number}]" for number in count())
    return list(islice((name for name in names if name not in taken), wanted))


def spare_ids(blueprint: Blueprint) -> list[int]:
    """The ids of the spare tokens, whether they are the model's entries or added tokens."""
    tokens = blueprint.vocabulary.tokens
    return [id_ for id_, t in enumerate(tokens) if "unused" in t and SPARE_NAME.fullmatch(t)]


def padded(blueprint: Blueprint, multiple: int) -> Blueprint:
    """With spare tokens at the end, if its size is not yet a multiple of `multiple`."""
    names = spare_names(-len(blueprint.vocabulary) % multiple, blueprint.vocabulary.ids)
    return blueprint.with_added(AddedEntry(name, special=False) for name in names)
