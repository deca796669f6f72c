"""Choosing the field of a record that holds its text, and taking it from each kind of record.

JSON needs a parser of its own, and is in `json_records.py`.
"""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from subword.errors import InputError, InputTypeError, import_extra, warn
from subword.progress import Advance
from subword.reading.options import Field, ReadingOptions
from subword.reading.plain import MAX_RECORD_BYTES, check_record_size, lines_before
from subword.reading.sources import Source

Pairs = tuple[tuple[str, Any], ...]  # a JSON object, as it was written
DEFAULT_FIELD = "text"
_CONTAINERS = (Mapping, tuple, list, np.ndarray)
_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 20
_FIELD = "field= (--field)"
_NO_HEADER = "header=False (--no-header)"
_HEADER = "header=True (--header)"
_NO_QUOTES = "quotes=False (--no-quotes)"
_CSV_WITH_TABS = r"""format="csv", delimiter="\t" (--format csv --delimiter '\t')"""
_FIELD_HINT = f"Name the text's field with {_FIELD}."
_LAYOUT_HINT = (
    "If the columns are parted by another character, such as ';', give it as delimiter= "
    "(--delimiter). If a title stands above the header, pass over it with skip_rows= (--skip-rows)."
)
_HEADER_HINT = f"If the file has no header, give {_NO_HEADER}, and a column's number as {_FIELD}."
_USUAL_NAME = re.compile(
    r"(\w*_)?(text|sentence|content|body|line|document|article|review|comment|message|title)s?"
)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_SENTENCE_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")
_CONLLU_COLUMNS = 10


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
        f"{_FIELD_HINT} {hint}".strip()
    )


def pick_path(names: Sequence[Any], field: Field, where: str) -> tuple[Any, list[str]]:
    """The column's name, and the keys below it. A name that exists is never taken for a path."""
    keys = field.split(".") if isinstance(field, str) else []
    for count in range(len(keys), 0, -1):
        column = ".".join(keys[:count])
        if column and columns_called(names, column):
            return names[pick_column(names, column, where)], keys[count:]
    return names[pick_column(names, field, where)], []


def check_once(pairs: Pairs, key: str) -> None:
    """Refuse a key with several values, of which a dict keeps only the last."""
    values = [value for name, value in pairs if name == key]
    if any(value != values[0] for value in values[1:]):
        raise InputError(
            f"The field {key!r} comes {len(values)} times in one object, with different values. "
            "Keep one, or make them a list, to have them all read."
        )


def text_at(value: Any, column: Any, keys: list[str], is_json: bool = False) -> Any:
    """The texts that the keys lead to, through any lists, joined by line ends. None if all null.

    A plain value that has no keys to follow is given back, for the caller to check. If it
    `is_json`, its objects are `Pairs`.
    """
    if not keys and (isinstance(value, str) or not isinstance(value, _CONTAINERS)):
        return value
    texts = []
    has_null = False
    lacking = None
    waiting = [(value, 0, False)]
    while waiting:
        item, depth, is_listed = waiting.pop()
        value = dict(item) if is_json and type(item) is tuple else item
        if value is None:
            has_null = True
        elif isinstance(value, (list, np.ndarray)):
            waiting += [(inner, depth, True) for inner in reversed(value)]
        elif isinstance(value, str) and (depth == len(keys) or is_listed):
            texts.append(value)  # in one chat, a content may be a string or a list of parts
        elif isinstance(value, (dict, Mapping)) and depth < len(keys):
            key = keys[depth]
            if key not in value and (found := columns_called(list(value), key)):
                key = list(value)[found[0]]
            if len(value) < len(item):
                check_once(item, key)
            if key in value:
                waiting.append((value[key], depth + 1, is_listed))
            else:  # as a message that only calls a tool has no content
                lacking = lacking or (value, depth)
        else:
            raise _not_text(value, [column, *keys[:depth]], keys[depth:])
    if lacking and not texts and not has_null:
        value, depth = lacking
        raise _not_text(value, [column, *keys[:depth]], keys[depth:])
    return None if has_null and not texts else "\n".join(texts)


def _not_text(value: Any, above: list[Any], below: list[str]) -> InputError:
    path = ".".join(map(str, above))
    problem = f"has no field {below[0]!r}" if below else "is not text"
    if not isinstance(value, Mapping) or not value:
        return InputTypeError(
            f"The field {path!r} {problem}: it holds {type(value).__name__}. {_FIELD_HINT}"
        )
    likely = max(value, key=lambda key: (_is_usual_name(str(key)), len(str(value[key]))))
    listed = ", ".join(repr(key)[:60] for key in islice(value, 20))
    field = f"{path}.{likely}"
    return InputTypeError(
        f"The field {path!r} {problem}: it has {listed}. Name the text's field, as in "
        f"field={field!r} (--field {shlex.quote(field)})."
    )


class FieldPicker:
    """Takes the same field from each of a series of mappings. The first one settles which."""

    def __init__(self, field: Field, is_json: bool = False) -> None:
        self._field = field
        self._is_json = is_json
        self.name: Any = None
        self._keys: list[str] = []
        self._only_field_of: str | None = None  # the first record, if it was all there was

    def __call__(self, record: Mapping[Any, Any], unit: str, number: int) -> Any:
        """The text of the record. `unit` and `number` say which it is, such as line 3."""
        if self.name not in record or (self._only_field_of and len(record) > 1):
            self._choose(list(record), f"{unit} {number}")
        return text_at(record[self.name], self.name, self._keys, self._is_json)

    def _choose(self, names: list[Any], place: str) -> None:
        has_text = bool(columns_called(names, DEFAULT_FIELD))
        if self.name is None:
            self.name, self._keys = pick_path(names, self._field, "The record")
            self._only_field_of = place if self._field is None and not has_text else None
        elif self._only_field_of and (has_text or not columns_called(names, str(self.name))):
            found = f"has {DEFAULT_FIELD!r}" if has_text else f"has no {self.name!r}"
            raise InputError(
                f"The record {found}, but {self._only_field_of} has no field {DEFAULT_FIELD!r}, "
                f"so its only field, {self.name!r}, was chosen. Mend that record, or name the "
                f"text's field with {_FIELD}."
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
        name, keys = pick_path(table.schema_arrow.names, field, source.name)
        row = 0
        for batch in table.iter_batches(_BATCH_ROWS, columns=[name]):
            for value in batch.column(name).to_pylist():
                row += 1
                try:
                    text = text_at(value, name, keys)
                except InputError as error:
                    raise InputError(f"{source.name}, row {row}: {error}") from None
                if not isinstance(text, str | None):
                    raise InputError(
                        f"{source.name}, row {row}: the field {name!r} holds "
                        f"{type(text).__name__}, not text. {_FIELD_HINT}"
                    )
                yield text
            advance((source.size or 0) * len(batch) // max(table.metadata.num_rows, 1))


def python_texts(records: Any, field: Field) -> Iterable[str]:
    """Strings as they are, or one field of a `datasets.Dataset` or of any mappings."""
    if getattr(records, "column_names", None) and hasattr(records, "iter"):
        name, keys = pick_path(records.column_names, field, "The dataset")
        batches = records.select_columns([name]).iter(_BATCH_ROWS)
        return (text_at(value, name, keys) for batch in batches for value in batch[name])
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
                raise type(error)(f"Row {number}: {error}") from None
        yield record


# CSV and TSV


def table_texts(
    lines: Iterable[str], source: Source, options: ReadingOptions, delimiter: str
) -> Iterator[str]:
    """The text of each record. One of empty cells gives a blank text."""
    records = _table_rows(lines, source, options, delimiter)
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


def _table_rows(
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
    width = 0
    is_tsv = delimiter == "\t" and not source.settled_format
    # CSV with tabs is how a user says that the quotation marks are meant.
    is_sure = options.format == "csv" and options.delimiter == "\t"
    try:
        for cells in reader:
            joined = "".join(cells)
            last = options.skip_rows + reader.line_num
            if not width and joined.strip():
                width = len(cells)
            doubt = None
            if last > line:
                where = f"{source.name}, line {line}"
                doubt = _doubt_about_quotes(cells, width, where, last, is_tsv)
            yield line, cells if joined.strip() else []
            if doubt and not is_sure:
                is_sure = True
                warn(doubt)
            line = last + 1
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {line}: broken quoting ({error}). If the file's quotation "
            f"marks are just text, give {_NO_QUOTES}. {_LAYOUT_HINT}"
        ) from error


def _doubt_about_quotes(
    cells: list[str], width: int, where: str, last: int, is_tsv: bool
) -> str | None:
    """A warning for a record of several lines, if a stray mark may have made it; or an error."""
    joins = f"{where}: quotation marks join the lines up to {last} into one row"
    advice = f"If they are just text, give {_NO_QUOTES}. If they are meant, give {_CSV_WITH_TABS}."
    if is_tsv and len(cells) == 1:  # a spreadsheet writes a cell of several lines just so
        return f"{joins}. {advice}"
    lines = [line for line in "\t".join(cells).split("\n") if line]
    if is_tsv and len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines):
        raise InputError(f"{joins}, though each has the fields of a whole row. {advice}")
    if any("\t" in cell for cell in cells):
        return f"{joins}. If they are just text, give {_NO_QUOTES}."
    return None


def _column_without_header(first: list[str], options: ReadingOptions, where: str) -> int:
    column = column_numbered(first, options.field or (1 if len(first) == 1 else None))
    if column is None:
        cells = ", ".join(f"{n}: {cell[:30]!r}" for n, cell in enumerate(first[:20], 1))
        raise InputError(
            f"{where}: with no header, {_FIELD} must be a column's number, from 1 to "
            f"{len(first)}. The columns are {cells}. {_LAYOUT_HINT}"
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
    return column, f"{doubt} It was not read as text. {_HEADER_HINT} If it has, give {_HEADER}."


def _doubt_about_only_column(name: str, where: str) -> str | None:
    if set(name) & set(";,\t|"):
        raise InputError(
            f"{where}: the header is the one column {name[:60]!r}. {_LAYOUT_HINT} "
            f"If it is text, give {_NO_HEADER}."
        )
    return _doubt_about_name(name, where)


def _doubt_about_name(name: str, where: str) -> str | None:
    """For a column that nobody asked for by this name."""
    if _is_usual_name(name):
        return None
    return (
        f"{where}: {name[:60]!r} was taken as the header, and not read as text. "
        f"Give {_NO_HEADER} if it is text, or {_HEADER} if it is not."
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


# WikiExtractor's articles, CoNLL-U's sentences and FASTA's sequences


def article_texts(lines: Iterable[str], source: Source) -> Iterator[str]:
    """The title and text of each article, which stands between `<doc ...>` and `</doc>`."""
    article: list[str] | None = None
    for number, line in enumerate(lines, 1):
        if article is None:
            if line.startswith("<doc "):
                article = []
            elif not line.isspace():
                raise InputError(
                    f"{source.name}, line {number}: this is outside any <doc>, so it is not "
                    "WikiExtractor's output. If that wrote JSON, give "
                    'format="jsonl" (--format jsonl).'
                )
        elif line.strip() == "</doc>":
            text = "".join(article).strip("\n")
            # It escapes just these three, so that no text can be taken for its tags.
            yield text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
            article = None
        elif line.startswith("<doc id="):
            raise InputError(f"{source.name}, line {number}: the article before has no </doc>.")
        else:
            article.append(line)
    if article is not None:
        raise InputError(f"{source.name} is cut off: its last article has no </doc>.")


def sentence_texts(lines: Iterable[str], source: Source) -> Iterator[str]:
    """The `# text =` comment of each sentence, and a blank text where a new document starts."""
    has_text = False
    is_after_text = False
    for number, line in enumerate(lines, 1):
        if line.isspace():
            has_text = False
        elif found := _SENTENCE_TEXT.match(line):
            has_text = True
            is_after_text = True
            yield found[1]
        elif line.startswith("#"):
            if line[1:].split()[:1] == ["newdoc"] and is_after_text:
                yield ""
        elif not has_text or line.count("\t") != _CONLLU_COLUMNS - 1:
            raise InputError(
                f"{source.name}, line {number}: CoNLL-U needs a '# text =' line above each "
                "sentence, and ten columns for each word."
            )


def sequence_texts(lines: Iterable[str], source: Source) -> Iterator[str]:
    """Each sequence in one piece, without its `>` header, `;` comments and whitespace."""
    sequence: io.StringIO | None = None
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff \t")  # files that were joined may each have had a BOM
        if line.startswith(">"):
            if sequence is not None:
                yield sequence.getvalue()
            sequence = io.StringIO()
        elif line.startswith(";") or line.isspace():
            continue
        elif sequence is None or ">" in line:
            raise InputError(
                f"{source.name}, line {lines_before(source) + number}: FASTA needs a line that "
                "starts with '>' above each sequence. If this is plain text, give "
                'format="text" (--format text).'
            )
        else:
            sequence.write("".join(line.split()))
            check_record_size(sequence.tell(), source)
    if sequence is not None:
        yield sequence.getvalue()
