"""Reading the text column of Parquet files, and of Python's datasets and mappings."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from subword.errors import InputError, import_extra, warn
from subword.progress import Advance
from subword.reading.fields import FieldPicker, pick_column
from subword.reading.options import Field
from subword.reading.rows import check_iterable
from subword.reading.sources import Source

_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 20


def parquet_texts(source: Source, field: Field, advance: Advance) -> Iterator[str | None]:
    """The text of each row, or None where it is null."""
    parquet = import_extra("pyarrow.parquet", "parquet")
    with source.open_seekable(b"PAR1") as file:
        # By default pyarrow holds whole columns in memory, and ignores the pages' checksums.
        table = parquet.ParquetFile(
            file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        names = table.schema_arrow.names
        name, row = names[pick_column(names, field, source.name)], 0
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


def python_texts(rows: Any, field: Field) -> Iterable[str]:
    """Strings as they are, or one field of a `datasets.Dataset` or of any mappings."""
    check_iterable(rows)
    if getattr(rows, "column_names", None) and hasattr(rows, "iter"):
        name = rows.column_names[pick_column(rows.column_names, field, "The dataset")]
        batches = rows.select_columns([name]).iter(_BATCH_ROWS)
        return (text for batch in batches for text in batch[name])
    is_list_of_texts = isinstance(rows, list) and rows and isinstance(rows[0], str)
    return rows if is_list_of_texts and field is None else _fields_of(rows, field)


def _fields_of(rows: Iterable[Any], field: Field) -> Iterator[str]:
    pick = FieldPicker(field)
    for number, row in enumerate(rows):
        if isinstance(row, str):
            if number == 0 and field is not None:
                warn(f"field={field!r} has no effect: the texts are strings, which have no fields.")
        elif isinstance(row, Mapping):
            try:
                row = pick(row, "row", number)
            except InputError as error:
                raise InputError(f"Row {number}: {error}") from None
        yield row
