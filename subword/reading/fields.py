"""Choosing the field of a record that holds its text."""

from collections.abc import Mapping, Sequence
from typing import Any

from subword.errors import InputError
from subword.reading.options import Field

DEFAULT_FIELD = "text"


def columns_called(names: Sequence[Any], wanted: str) -> list[int]:
    """Where the name is. Only if it is nowhere are letter case and outer spaces overlooked."""
    return [place for place, name in enumerate(names) if name == wanted] or [
        place
        for place, name in enumerate(names)
        if str(name).strip().casefold() == wanted.casefold()
    ]


def column_numbered(names: Sequence[Any], field: Field) -> int | None:
    """The place of a column that is given by its number from 1, as an int or in digits."""
    digits = str(field)
    is_number = digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= len(names)
    return int(digits) - 1 if is_number else None


def pick_column(names: Sequence[Any], field: Field, where: str, hint: str = "") -> int:
    """The place of the column with that name or number; by default text, or the only one."""
    wanted = field or DEFAULT_FIELD
    found = columns_called(names, wanted) if isinstance(wanted, str) else []
    if len(found) == 1:
        return found[0]
    if not found and (numbered := column_numbered(names, field)) is not None:
        return numbered
    if field is None and len(names) == 1:
        return 0
    listed = ", ".join(repr(name)[:60] for name in names[:20]) or "nothing"
    raise InputError(
        f"{where} has {'more than one' if found else 'no'} field {wanted!r}; it has {listed}. "
        f"Name the text's field with --field. {hint}".strip()
    )


class FieldPicker:
    """Takes the same field from each of a series of mappings. The first one settles which."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self.name: Any = None
        self._only_field_of: str | None = None  # the first record, if it was all there was

    def __call__(self, record: Mapping[Any, Any], unit: str, number: int) -> Any:
        """The text of the record. `unit` and `number` say which it is, such as line 3."""
        if self.name not in record or (self._only_field_of and len(record) > 1):
            self._choose(list(record), f"{unit} {number}")
        return record[self.name]

    def _choose(self, names: list[Any], place: str) -> None:
        has_text = bool(columns_called(names, DEFAULT_FIELD))
        if self.name is None:
            self.name = names[pick_column(names, self._field, "The record")]
            self._only_field_of = place if self._field is None and not has_text else None
        elif self._only_field_of and (has_text or not columns_called(names, str(self.name))):
            found = f"has {DEFAULT_FIELD!r}" if has_text else f"has no {self.name!r}"
            raise InputError(
                f"The record {found}, but {self._only_field_of} has no field {DEFAULT_FIELD!r}, "
                f"so its only field, {self.name!r}, was chosen. Mend that record, or name the "
                "text's field with --field."
            )
        else:
            self.name = names[pick_column(names, str(self.name), "The record")]
