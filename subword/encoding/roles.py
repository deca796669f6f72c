"""The roles that special tokens play, and the spellings that imply them."""

import re
from collections.abc import Iterable, Mapping

from subword.errors import InputError
from subword.pipeline.pretokenizer import word_list

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
DEFAULT_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
SPARE_NAME = re.compile(r"\[unused\d+\]|<unused\d+>")  # the second is Gemma's

_BEGINNINGS = ("begin_of_text", "start_of_text", "begin_of_sentence")
# What is left of a token without its brackets, in lower case. A role's own name comes first.
_SPELLINGS = {
    "bos_token": ("bos", "sos", "s", "start", "startoftext", *_BEGINNINGS, "endoftext"),
    "eos_token": ("eos", "/s", "end", "end_of_text", "end_of_sentence", "endoftext"),
    "unk_token": ("unk", "unknown", "oov", "endoftext"),
    "sep_token": ("sep", "/s"),
    "pad_token": ("pad", "padding"),
    "cls_token": ("cls", "s"),
    "mask_token": ("mask",),
}


def roles_from_spellings(tokens: Iterable[str]) -> dict[str, str]:
    bare = {
        token.strip("[]<>|｜").lower().replace("▁", "_"): token for token in reversed(list(tokens))
    }
    found = {
        role: [bare[s] for s in spellings if s in bare] for role, spellings in _SPELLINGS.items()
    }
    return {role: candidates[0] for role, candidates in found.items() if candidates}


def read_special_tokens(
    special_tokens: Iterable[str] | Mapping[str, str],
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The tokens in order, and their roles, from a list or from a mapping of role to token."""
    if not isinstance(special_tokens, Mapping):
        tokens = word_list("special_tokens", special_tokens)
        return tokens, roles_from_spellings(tokens)
    roles = {f"{role}".removesuffix("_token") + "_token": t for role, t in special_tokens.items()}
    for role in roles:
        if role not in ROLES:
            raise InputError(f"{role!r} is not a role. The roles are {', '.join(ROLES)}.")
    return word_list("special_tokens", list(roles.values())), roles
