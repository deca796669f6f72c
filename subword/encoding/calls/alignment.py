"""Carrying labels from words and characters over to tokens."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from subword.encoding.calls.batch import BatchEncoding, Places
from subword.encoding.calls.tensors import as_tensor
from subword.encoding.engine.ragged import split_list
from subword.encoding.framing import PAD
from subword.errors import InputError, InputTypeError, check_choice, warn
from subword.native.arrays import Array

IGNORED = -100  # the label that PyTorch's losses skip


def _places(encoding: BatchEncoding) -> Places:
    # transformers' class, which the adapter returns, keeps our result behind its `encodings`.
    result = getattr(getattr(encoding, "encodings", None), "result", encoding)
    if not isinstance(result, BatchEncoding):
        raise InputTypeError("Pass what calling a subword tokenizer gave, as it is.")
    places = result.places
    ids = encoding["input_ids"]
    is_flat = isinstance(ids, list) and not (ids and isinstance(ids[0], list))
    if sum(map(len, [ids] if is_flat else ids)) != len(places.ids):
        raise InputError("The encoding has been changed since the call. Align first, then pad.")
    return places


def _kind(encoding: BatchEncoding) -> str | None:
    """Whether the encoding holds lists (None), NumPy arrays or torch tensors."""
    ids = encoding["input_ids"]
    if isinstance(ids, list):
        return None
    return "np" if isinstance(ids, np.ndarray) else "pt"


def _check_count(places: Places, given: int, name: str) -> None:
    samples = int(places.samples.max(initial=-1)) + 1
    if given != samples:
        raise InputError(f"The encoding has {samples} texts, but {name} has {given} rows.")


def align_labels(
    encoding: BatchEncoding,
    tags: Sequence[Any],
    *,
    label_all_pieces: bool = False,
    continuation: Mapping[int, int] | None = None,
) -> Any:
    """Token labels from a tag for each word, shaped like the encoding's `input_ids`.

    Special tokens, padding and a second sequence get -100, which losses skip.

    Args:
        encoding: The result of a call with `is_split_into_words=True`.
        tags: A whole number for each word; for a batch, a list of those for each text.
        label_all_pieces: Give a word's later pieces its tag too, and not -100.
        continuation: With `label_all_pieces`, maps a tag to that of the later pieces, such as
            B-PER's to I-PER's.
    """
    if continuation and not label_all_pieces:
        warn("continuation has no effect without label_all_pieces=True.")
    places = _places(encoding)
    if places.word_counts is None:
        raise InputError("Tags go with words: call the tokenizer with is_split_into_words=True.")
    rows = list(tags) if places.is_batch else [tags]
    _check_count(places, len(rows), "tags")
    if not isinstance(continuation, Mapping | None):
        raise InputTypeError("continuation must be a mapping from tag to tag.")
    if not all(isinstance(row, Sized) for row in rows):
        raise InputTypeError("tags must have a list for each text.")
    for number, (row, words) in enumerate(zip(rows, places.word_counts, strict=False)):
        if len(row) != words:
            raise InputError(f"Row {number} has {words} words, but {len(row)} tags.")
    if places.vanished:
        listed = [f"word {i} of row {row} ({word!r})" for row, i, word in places.vanished[:10]]
        warn(
            f"{len(places.vanished)} words have no token, and lose their tags: {', '.join(listed)}."
        )

    flat = np.array([*(tag for row in rows for tag in row), IGNORED])
    if flat.dtype.kind not in "iu":
        raise InputTypeError("Tags must be whole numbers: map their names to ids first.")
    firsts = np.cumsum(places.word_counts) - places.word_counts
    sources = np.repeat(firsts[places.samples], np.diff(places.edges)) + places.words
    is_labelled = (places.sequences == 0) & (places.starts_word | label_all_pieces)
    labels = flat[np.where(is_labelled, sources, -1)].astype(np.int64)
    later = labels.copy()
    for tag, inner_tag in (continuation or {}).items():
        labels[(later == tag) & is_labelled & ~places.starts_word] = inner_tag

    ids = encoding["input_ids"]
    if kind := _kind(encoding):
        return as_tensor(labels.reshape(tuple(ids.shape)), kind, np.int64)
    is_nested = bool(ids) and isinstance(ids[0], list)
    return split_list(labels.tolist(), places.edges) if is_nested else labels.tolist()


def align_answers(
    encoding: BatchEncoding, spans: Any, *, sequence_index: int = 1
) -> dict[str, Any]:
    """`start_positions` and `end_positions`: an answer's first and last token in each window.

    A window without the whole answer gets the position of its first token, `[CLS]`, for both.

    Args:
        encoding: The result of a call on questions and their contexts.
        spans: For each text, the answer's (start, end) in characters of the context, or None.
        sequence_index: Which sequence of a pair is the context: 0 or 1.
    """
    places = _places(encoding)
    if places.word_counts is not None:
        raise InputError("Spans count a text's characters, so the text cannot be split into words.")
    check_choice("sequence_index", sequence_index, (0, 1))
    given = spans.tolist() if hasattr(spans, "tolist") else spans
    is_one = given is None or (len(given) == 2 and isinstance(given[0], int | np.integer))
    answers = [given] if is_one else list(given)
    _check_count(places, len(answers), "spans")
    for number, answer in enumerate(answers):
        if answer is not None:
            _check_answer(answer, number, places.text_lengths[number, sequence_index])
    found = [
        _answer(places, window, answers[sample], sequence_index)
        for window, sample in enumerate(places.samples.tolist())
    ]
    positions = np.array(found, np.int64).reshape(-1, 2).T.copy()
    kind = _kind(encoding)
    return {
        name: as_tensor(values, kind, np.int64) if kind else values.tolist()
        for name, values in zip(("start_positions", "end_positions"), positions, strict=True)
    }


def _check_answer(answer: Any, sample: int, length: int) -> None:
    if length < 0:
        raise InputError(f"Row {sample} has only one sequence: set sequence_index=0.")
    is_pair = isinstance(answer, Sized) and len(answer) == 2 and None not in list(answer)  # type: ignore[call-overload]
    if not is_pair or not 0 <= answer[0] < answer[1] <= length:
        raise InputError(
            f"The span in row {sample} must be None, or (start, end) with start < end within its "
            f"context's {length} characters, not {answer!r}."
        )


def _overlapping(offsets: Array, answer: Sequence[int]) -> Array:
    return (offsets[:, 0] < answer[1]) & (offsets[:, 1] > answer[0])


def _answer(places: Places, window: int, answer: Any, sequence: int) -> tuple[int, int]:
    part = places.of_example(window)
    sources = places.sources[part]
    nowhere = int((sources != PAD).argmax()) if len(sources) else 0
    if answer is None:
        return nowhere, nowhere
    in_context = places.sequences[part] == sequence
    inside = np.flatnonzero(_overlapping(places.offsets[part], answer) & in_context)
    if not len(inside):
        return nowhere, nowhere
    # Whole means that the tokens cut off on either side, if any, are not part of the answer.
    first = int(inside[0])
    last = int(inside[-1])
    sequences, offsets = places.uncut
    for outside, edge in ((sources[first] - 1, first), (sources[last] + 1, last)):
        is_there = 0 <= outside < len(offsets) and sequences[outside] == sequences[sources[edge]]
        if is_there and outside not in sources and _overlapping(offsets[[outside]], answer)[0]:
            return nowhere, nowhere
    return first, last
