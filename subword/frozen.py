"""The base of the frozen dataclasses that hold options."""

import dataclasses
from typing import Any, NoReturn, Self

from subword.errors import ReadOnlyError, check_keywords


class Frozen:
    """Names a misspelt option, and pickles as its fields alone.

    Without what it has cached, the pickle is the same before and after use. `datasets.map` needs
    that, to find its own cache again.
    """

    def __new__(cls, *_: Any, **options: Any) -> Self:
        check_keywords(options, [field.name for field in dataclasses.fields(cls)])  # type: ignore[arg-type]
        return super().__new__(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


class Versioned(Frozen):
    """Options whose defaults have changed. A pickle without a version has the first defaults."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"version": 2}

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_first = state.pop("version", 1) == 1
        vars(self).update(self.upgraded(state) if is_first else state)

    def upgraded(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options that give what these gave under the first defaults."""
        return options


class FrozenIds(dict[str, int]):
    """A real dict, for JSON and pickle, that refuses to change."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ReadOnlyError("A vocabulary cannot be edited. Use get_vocab(), or subword.extend.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
