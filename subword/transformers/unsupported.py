"""The error for what transformers' tokenizer has, and this one has not."""

from collections.abc import Mapping
from typing import Any, NoReturn

from subword.errors import SubwordError, warn


class UnsupportedError(SubwordError, NotImplementedError):
    """The adapter does not have this part of transformers' tokenizer."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """The same for an attribute, so that `hasattr` and `getattr` can ask for it."""


def unsupported(what: str, instead: str = "Use transformers' own AutoTokenizer for that") -> str:
    return f"{what} is not supported by subword's adapter. {instead}."


def warn_of_unknown(options: Mapping[str, Any], where: str) -> None:
    """transformers passes over an unknown keyword, so an error would stop programs that work."""
    for name, value in options.items():
        if value is not None:
            warn(f"{name} is not an option of {where}, and has no effect.")


class Substitute:
    """Stands where transformers keeps an object of the Rust library, and names what it lacks."""

    _stands_for = ""

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedAttributeError(unsupported(f"{self._stands_for}.{name}"))

    def __setattr__(self, name: str, value: Any) -> None:
        raise UnsupportedAttributeError(unsupported(f"Assigning {self._stands_for}.{name}"))
