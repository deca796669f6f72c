"""Choosing the field of a record that holds its text, and taking it where records come parsed.

They do from Parquet files, and from Python's datasets and mappings.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from subword.errors import InputError, import_extra, warn
from subword.progress import Advance
from subword.reading.options import Field
from subword.reading.rows import check_iterable
from subword.reading.sources import Source

DEFAULT_FIELD = "text"
_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 20


def columns_called(names: Sequence[Any], wanted: str) -> list[int]:
    """Where the name is. Only if it is nowhere are letter case and outer spaces overlooked."""
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    return [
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
    numbered = column_numbered(names, field)
    if not found and numbered is not None:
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


def parquet_texts(source: Source, field: Field, advance: Advance) -> Iterator[str | None]:
    """The text of each row, or None where it is null."""
    parquet = import_extra("pyarrow.parquet", "parquet")
    with source.open_seekable(b"PAR1") as file:
        # By default pyarrow holds whole columns in memory, and ignores the pages' checksums.
        table = parquet.ParquetFile(
            file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        names = table.schema_arrow.names
        name = names[pick_column(names, field, source.name)]
        row = 0
        for batch in table.iter_batches(_BATCH_ROWS, columns=[name]):
            for text in batch.column(name).to_pylist():
                row += 1
                if not isinstance(text, str | None):
                    raise InputError(
                        f"{source.name}, row {row}: the field {name!r} holds "
                        f"{type(text).__name__}, not text. Name the text's field with --field."
                    )
                yield text
            advance((source.size or 0) * len(batch) // max(table.metadata.num_rows, 1))


def python_texts(records: Any, field: Field) -> Iterable[str]:
    """Strings as they are, or one field of a `datasets.Dataset` or of any mappings."""
    check_iterable(records)
    if getattr(records, "column_names", None) and hasattr(records, "iter"):
        name = records.column_names[pick_column(records.column_names, field, "The dataset")]
        batches = records.select_columns([name]).iter(_BATCH_ROWS)
        return (text for batch in batches for text in batch[name])
    is_list_of_texts = isinstance(records, list) and records and isinstance(records[0], str)
    return records if is_list_of_texts and field is None else _fields_of(records, field)


def _fields_of(records: Iterable[Any], field: Field) -> Iterator[str]:
    pick = FieldPicker(field)
    for number, record in enumerate(records):
        if isinstance(record, str):
            if number == 0 and field is not None:
                warn(f"field={field!r} has no effect: the texts are strings, which have no fields.")
        elif isinstance(record, Mapping):
            try:
                record = pick(record, "row", number)
            except InputError as error:
                raise InputError(f"Row {number}: {error}") from None
        yield record
