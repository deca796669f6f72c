"""Reading the text column of JSON Lines, CSV, TSV and Parquet files, and of Python datasets."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from subword.errors import InputError, import_extra, warn
from subword.progress import Advance
from subword.reading.plain import lines_before
from subword.reading.rows import check_iterable, check_text
from subword.reading.sources import Source

MAX_RECORD_BYTES = 1 << 28
_DEFAULT_FIELD = "text"
_BATCH_ROWS = 1024
_LAYOUT_HINT = (
    "If the columns are parted by another character, give it with --delimiter (';', say). "
    "If a title stands above the header, pass over it with --skip-rows."
)


def pick_field(names: Sequence[str], field: str | None, where: str, hint: str = "") -> str:
    """The column called `field`; by default the one called text, or the only one."""
    wanted = field or _DEFAULT_FIELD
    found = [name for name in names if name == wanted] or [
        name for name in names if str(name).strip().casefold() == wanted.casefold()
    ]
    if len(found) == 1:
        return found[0]
    if field is None and len(names) == 1:
        return names[0]
    listed = ", ".join(repr(name)[:60] for name in names[:20]) or "nothing"
    raise InputError(
        f"{where} has {'more than one' if found else 'no'} field {wanted!r}; it has {listed}. "
        f"Name the text's field with --field. {hint}".strip()
    )


def lines_of(pieces: Iterable[bytes], source: Source) -> Iterator[str]:
    """Whole lines, with their ends, from the pieces that `read_text` gives."""
    pending = bytearray()
    for piece in pieces:
        pending += piece
        if b"\n" in piece:
            *lines, pending = pending.split(b"\n")
            yield from (line.decode() + "\n" for line in lines)
        elif len(pending) > MAX_RECORD_BYTES:
            raise InputError(
                f"{source.name} has a record of over {MAX_RECORD_BYTES >> 20} MiB. "
                "Split it, or store it as plain text."
            )


def json_texts(lines: Iterable[str], source: Source, field: str | None) -> Iterator[str | None]:
    name = None
    for number, line in enumerate(lines, 1):
        if line.isspace():
            yield ""
            continue
        try:
            record = json.loads(line)
            if not isinstance(record, dict):
                raise InputError("The line is not a JSON object. Write one object on each line.")
            if name not in record:
                # Once a field is chosen, a record that lacks it is an error, even with one field.
                name = pick_field(list(record), name or field, "The record")
            if record[name] is not None:
                check_text(record[name], f"The field {name!r}")
        except (ValueError, RecursionError) as error:
            cause = str(error)
            if not isinstance(error, InputError):
                cause = (
                    f"Broken JSON ({getattr(error, 'msg', cause)}). Mend the line, so that each "
                    "holds one object, or read the file as plain text with --format text."
                )
            raise InputError(
                f"{source.name}, line {lines_before(source) + number}: {cause}"
            ) from error
        yield record[name]


def table_texts(
    lines: Iterable[str], source: Source, field: str | None, skip_rows: int, **dialect: Any
) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(islice(lines, skip_rows, None), strict=True, **dialect)
    done = 0  # the lines of the rows that were read whole
    try:
        header = next((row for row in reader if "".join(row).strip()), None)
        if header is None:
            return
        where = f"{source.name}, line {skip_rows + reader.line_num}: the header"
        name = pick_field(header, field, where, _LAYOUT_HINT)
        guessed = field is None and name.strip().casefold() != _DEFAULT_FIELD
        if guessed and set(name) & set(";,\t|"):
            raise InputError(f"{where} is the one column {name[:60]!r}. {_LAYOUT_HINT}")
        column, done, warned = header.index(name), reader.line_num, False
        for number, row in enumerate(reader):
            is_blank = not "".join(row).strip()
            if not is_blank and (len(row) <= column or "".join(row[len(header) :]).strip()):
                raise InputError(
                    f"{source.name}, line {skip_rows + done + 1}: the row has {len(row)} "
                    f"fields, but the header has {len(header)}. Put quotes around text that "
                    f"holds the delimiter. {_LAYOUT_HINT}"
                )
            if reader.line_num > done + 1 and "\t" in "".join(row) and not warned:
                warned = True
                warn(
                    f"{source.name}, line {skip_rows + done + 1}: quotation marks join several "
                    "lines into one row. If they are just text, use --no-quotes."
                )
            text, done = "" if is_blank else row[column], reader.line_num
            if guessed and number < 5 and text.strip().casefold() == _DEFAULT_FIELD:
                raise InputError(f"{where} seems to be a title. {_LAYOUT_HINT}")
            yield text
        if guessed and " " in name.strip():
            warn(f"{where} {name[:60]!r} was not read as text. Use --format text if it is.")
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {skip_rows + done + 1}: broken quoting ({error}). If the "
            f"file's quotation marks are just text, use --no-quotes. {_LAYOUT_HINT}"
        ) from error


def parquet_texts(source: Source, field: str | None, advance: Advance) -> Iterator[str | None]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    with source.open(seekable=True) as (file, _):
        table = parquet.ParquetFile(file)
        name = pick_field(table.schema_arrow.names, field, source.name)
        row = 0
        for batch in table.iter_batches(_BATCH_ROWS, columns=[name]):
            for text in batch.column(0).to_pylist():
                row += 1
                if not isinstance(text, str | None):
                    raise InputError(
                        f"{source.name}, row {row}: the field {name!r} holds "
                        f"{type(text).__name__}, not text. Name the text's field with --field."
                    )
                yield text
            advance((source.size or 0) * len(batch) // max(table.metadata.num_rows, 1))


def python_texts(rows: Any, field: str | None) -> Iterable[str]:
    """Strings as they are, or one field of a `datasets.Dataset` or of any mappings."""
    check_iterable(rows)
    if getattr(rows, "column_names", None) and hasattr(rows, "iter"):
        name = pick_field(rows.column_names, field, "The dataset")
        batches = rows.select_columns([name]).iter(_BATCH_ROWS)
        return (text for batch in batches for text in batch[name])
    is_list_of_texts = isinstance(rows, list) and rows and isinstance(rows[0], str)
    return rows if is_list_of_texts else _fields_of(rows, field)


def _fields_of(rows: Iterable[Any], field: str | None) -> Iterator[str]:
    for number, row in enumerate(rows):
        if not isinstance(row, str) and isinstance(row, Mapping):
            field = pick_field(list(row), field, f"Row {number}")
            row = row[field]
        yield row
