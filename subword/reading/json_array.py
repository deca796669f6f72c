"""Streaming the items of a JSON array, with ijson.

Its compiled parser turns half of a character, such as `\\ud83d`, into `?` or into another
character, in silence. So each passes through it in disguise, which `with_surrogates` takes off.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from subword.errors import InputError
from subword.reading.plain import check_record_size
from subword.reading.sources import Source

# An escaped backslash, a whole pair of surrogates, or else a lone one.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|u(d[89a-f][\da-f]{2}))", re.I)
_ESCAPE_BYTES = b"\\u0123456789abcdefABCDEF"
_DISGUISE = "\ufdd0\uffff"  # Unicode keeps these for a program's inner use
_DISGUISED = re.compile(f"{_DISGUISE}(d[89a-f][0-9a-f]{{2}})")


def array_items(pieces: Iterable[bytes], source: Source) -> Iterator[Any]:
    """The items, with only a few in memory at once. A string needs `with_surrogates`."""
    import ijson

    found, held, count, waiting = ijson.sendable_list(), bytearray(), 0, 0
    parser = ijson.items_coro(found, "item")
    try:
        for piece in pieces:
            held += piece
            check_record_size(waiting + len(held), source)
            # The parser starts an unfinished string again each time, so a long one gets more.
            if len(held) >= waiting and (whole := len(held.rstrip(_ESCAPE_BYTES))):
                parser.send(_ESCAPE.sub(_disguised, held[:whole]))
                del held[:whole]
                count, waiting = count + len(found), 0 if found else waiting + whole
                yield from found
                found.clear()
        if held:
            parser.send(_ESCAPE.sub(_disguised, held))
        parser.close()
    except (ijson.JSONError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0][:100].rstrip(".")
        raise InputError(
            f"{source.name}, after {count + len(found):,} records: Broken JSON ({cause}). "
            "Write one array of objects, or one object on each line."
        ) from error
    yield from found


def _disguised(escape: re.Match[bytes]) -> bytes:
    return _DISGUISE.encode() + escape[1].lower() if escape[1] else escape[0]


def with_surrogates(text: Any) -> Any:
    """A value from `array_items`, as `json.loads` would have given it."""
    if isinstance(text, str) and _DISGUISE in text:
        return _DISGUISED.sub(lambda found: chr(int(found[1], 16)), text)
    return text
