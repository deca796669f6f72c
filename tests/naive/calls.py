"""Laying out a row, one token at a time."""

from subword.encoding.calls.template import FIRST
from subword.encoding.framing import PAD, SPECIAL


def laid_out(ids, window, template, width, pad_id, pad_left):
    """(id, type id, source) for each position."""
    _, first_start, first_length, second_start, second_length = window
    row = []
    for part, type_id in (template.single if second_length < 0 else template.pair).tolist():
        if part >= 0:
            row.append((part, type_id, SPECIAL))
        elif part == FIRST:
            row += [(ids[i], type_id, i) for i in range(first_start, first_start + first_length)]
        else:
            row += [(ids[i], type_id, i) for i in range(second_start, second_start + second_length)]
    padding = [(pad_id, 0, PAD)] * (width - len(row))
    return padding + row if pad_left else row + padding
