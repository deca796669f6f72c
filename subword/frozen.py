"""The base of the frozen dataclasses that hold options."""

import dataclasses
from typing import Any, NoReturn, Self

from subword.errors import ReadOnlyError, check_keywords


class Frozen:
    """Names a misspelt option, and goes to another process without what it has cached."""

    def __new__(cls, *_: Any, **options: Any) -> Self:
        check_keywords(options, [field.name for field in dataclasses.fields(cls)])  # type: ignore[arg-type]
        return super().__new__(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


class FrozenIds(dict[str, int]):
    """A real dict, for JSON and pickle, that refuses to change."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ReadOnlyError("A vocabulary cannot be edited. Use get_vocab(), or subword.extend.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
