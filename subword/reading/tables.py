"""Reading the text column of CSV and TSV files."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from subword.errors import InputError, warn
from subword.reading.options import ReadingOptions
from subword.reading.plain import MAX_RECORD_BYTES
from subword.reading.records import DEFAULT_FIELD, column_numbered, columns_called, pick_column
from subword.reading.sources import Source

_LAYOUT_HINT = (
    "If the columns are parted by another character, give it with --delimiter (';', say). "
    "If a title stands above the header, pass over it with --skip-rows."
)
_HEADER_HINT = "If the file has no header, give --no-header, and a column's number as --field."
_USUAL_NAME = re.compile(
    r"(\w*_)?(text|sentence|content|body|line|document|article|review|comment|message|title)s?"
)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


def table_texts(
    lines: Iterable[str], source: Source, options: ReadingOptions, delimiter: str
) -> Iterator[str]:
    """The text of each record. One of empty cells gives a blank text."""
    records = _records(lines, source, options, delimiter)
    line, first = next(((line, cells) for line, cells in records if cells), (0, None))
    if first is None:
        return
    where = f"{source.name}, line {line}"
    if options.header is False:
        column = _column_without_header(first, options, where)
        doubt = None
        yield first[column]
    else:
        column, doubt = _column_under_header(first, options, where)
    may_be_title = options.header is not False and not columns_called(first, DEFAULT_FIELD)
    for number, (line, cells) in enumerate(records):
        if cells and (len(cells) <= column or "".join(cells[len(first) :]).strip()):
            raise InputError(
                f"{source.name}, line {line}: the row has {len(cells)} fields, but the "
                f"{'first' if options.header is False else 'header'} has {len(first)}. Put quotes "
                f"around text that holds the delimiter. {_LAYOUT_HINT}"
            )
        text = cells[column] if cells else ""
        if may_be_title and number < 5 and text.strip().casefold() == DEFAULT_FIELD:
            is_title = f"{where}: the header seems to be a title. {_LAYOUT_HINT}"
            if options.field is None:
                raise InputError(is_title)
            doubt = doubt or is_title
        yield text
    if doubt:  # only now, since an error above would have been the better explanation
        warn(doubt)


def _records(
    lines: Iterable[str], source: Source, options: ReadingOptions, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each record's cells, with the number of its first line. A blank one has no cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(
        islice(lines, options.skip_rows, None),
        strict=True,
        delimiter=options.delimiter or delimiter,
        quoting=csv.QUOTE_MINIMAL if options.quotes else csv.QUOTE_NONE,
    )
    line = options.skip_rows + 1
    warned = False
    try:
        for cells in reader:
            joined = "".join(cells)
            last = options.skip_rows + reader.line_num
            yield line, cells if joined.strip() else []
            if last > line and "\t" in joined and not warned:
                warned = True
                warn(
                    f"{source.name}, line {line}: quotation marks join several lines into one "
                    "row. If they are just text, use --no-quotes."
                )
            line = last + 1
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {line}: broken quoting ({error}). If the file's quotation "
            f"marks are just text, use --no-quotes. {_LAYOUT_HINT}"
        ) from error


def _column_without_header(first: list[str], options: ReadingOptions, where: str) -> int:
    column = column_numbered(first, options.field or (1 if len(first) == 1 else None))
    if column is None:
        cells = ", ".join(f"{n}: {cell[:30]!r}" for n, cell in enumerate(first[:20], 1))
        raise InputError(
            f"{where}: with no header, --field must be a column's number, from 1 to {len(first)}. "
            f"The columns are {cells}. {_LAYOUT_HINT}"
        )
    return column


def _column_under_header(
    header: list[str], options: ReadingOptions, where: str
) -> tuple[int, str | None]:
    """The column, and a warning if the header may be a row of text, which would be lost."""
    field = options.field
    hints = f"{_LAYOUT_HINT} {_HEADER_HINT}"
    is_sure = options.header or columns_called(header, DEFAULT_FIELD)
    if not is_sure and field in (None, 1, "1") and len(header) == 1:
        return 0, _doubt_about_only_column(header[0].strip(), where)
    data = _data_cells(header)
    if is_sure or not data:
        place = pick_column(header, field, f"{where}: the header", hints)
        is_named = is_sure or columns_called(header, str(field))
        return place, None if is_named else _doubt_about_name(header[place].strip(), where)
    doubt = f"{where} does not look like a header: it holds {header[data[-1]][:60]!r}."
    if field is None:
        raise InputError(f"{doubt} {_HEADER_HINT} If it has, name the field. {_LAYOUT_HINT}")
    column = column_numbered(header, field)
    if column is None:
        column = pick_column(header, field, f"{where}: the header", hints)
        # A name may well stand beside years, or beside a survey's questions.
        is_name = column not in data and not _is_sentence(header[data[-1]])
        if is_name or _is_usual_name(header[column]):
            return column, None
    return column, f"{doubt} It was not read as text. {_HEADER_HINT} If it has, give --header."


def _doubt_about_only_column(name: str, where: str) -> str | None:
    if set(name) & set(";,\t|"):
        raise InputError(
            f"{where}: the header is the one column {name[:60]!r}. {_LAYOUT_HINT} "
            "If it is text, give --no-header."
        )
    return _doubt_about_name(name, where)


def _doubt_about_name(name: str, where: str) -> str | None:
    """For a column that nobody asked for by this name."""
    if _is_usual_name(name):
        return None
    return (
        f"{where}: {name[:60]!r} was taken as the header, and not read as text. "
        "Give --no-header if it is text, or --header if it is not."
    )


def _is_usual_name(cell: str) -> bool:
    return bool(_USUAL_NAME.fullmatch(cell.strip().casefold()))


def _is_sentence(cell: str) -> bool:
    words = cell.split()
    endings = "。！？.!?" if len(words) > 1 else "。！？"
    return len(words) > 5 or cell.strip().endswith(tuple(endings))


def _data_cells(header: list[str]) -> list[int]:
    """The places of cells that are no names. Numbers alone are names: pandas writes 0, 1, 2."""
    numbers = [place for place, cell in enumerate(header) if _NUMBER.fullmatch(cell.strip())]
    sentences = [place for place, cell in enumerate(header) if _is_sentence(cell)]
    return [] if len(numbers) == sum(map(bool, header)) else numbers + sentences
