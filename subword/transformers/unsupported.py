"""The error for what transformers' tokenizer has, and this one has not."""

from typing import Any, NoReturn

from subword.errors import SubwordError


class UnsupportedError(SubwordError, NotImplementedError):
    """The adapter does not have this part of transformers' tokenizer."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """The same for an attribute, so that `hasattr` and `getattr` can ask for it."""


def unsupported(what: str, instead: str = "Use transformers' own AutoTokenizer for that") -> str:
    return f"{what} is not supported by subword's adapter. {instead}."


class StandIn:
    """Stands where transformers keeps an object of the Rust library, and names what it lacks."""

    _stands_for = ""

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedAttributeError(unsupported(f"{self._stands_for}.{name}"))

    def __setattr__(self, name: str, value: Any) -> None:
        raise UnsupportedAttributeError(unsupported(f"Assigning {self._stands_for}.{name}"))
