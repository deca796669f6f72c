"""Word counts: all that training needs to know of a corpus."""

import functools
import json
import math
import numbers
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from subword.errors import FileError, InputError, MissingFileError, check_int, warn
from subword.native.arrays import Array
from subword.native.strings import END_BYTE
from subword.output import OutputKind, PathLike, check_format, new_file
from subword.pipeline.pretokenizer import PreTokenizer, word_list
from subword.pipeline.serialization import (
    looks_like_python,
    pre_tokenizer_from_json,
    pre_tokenizer_to_json,
)
from subword.stored.pickles import Pickled, Values
from subword.stored.training import counts_header
from subword.training.marks import LostAccents, warn_of_lost_accents, warn_of_parted_marks
from subword.training.tally import Counted, added_up, numbered_apart

FORMAT, VERSION = "subword-counts", 3
_PYTHON_VERSION = 2  # up to it, a lone Split is a PatternTokenizer. It is written where it will do
MAX_CHARACTERS = 2**53  # in the whole corpus, so that every score is exact in a float64


def check_total(counted: Counted, scale: float = 1.0) -> None:
    size = float((counted.counts * np.diff(counted.offsets).astype(float)).sum())
    if scale * size >= MAX_CHARACTERS:
        raise InputError("The counts stand for 2**53 bytes of text or more: scale them down.")


@dataclass(frozen=True, eq=False, repr=False)
class WordCounts(Pickled, Mapping[str, int]):
    """A mapping from word to count, commonest first. Made by `count_words` or `WordCounts.load`.

    `a + b` adds two, and `a * 2.5` weights one.

    Attributes:
        pre_tokenizer: What split the text into these words.
        special_tokens: The tokens that were left out of the words.
    """

    words: Counted  # in no fixed order
    pre_tokenizer: PreTokenizer
    special_tokens: tuple[str, ...]
    lost_accents: LostAccents  # what accent stripping changed, for training to warn of

    def plain_values(self) -> Values:
        return {
            "text": self.words.text,
            "counts": self.words.counts,
            "documents": self.words.documents,
            "pre_tokenizer": self.pre_tokenizer,
            "special_tokens": self.special_tokens,
            "lost_accents": tuple(self.lost_accents),
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        words = Counted.of_text(values["text"], values["counts"], values.get("documents"))
        lost = LostAccents(*values["lost_accents"])
        return cls(words, values["pre_tokenizer"], values["special_tokens"], lost)

    def __len__(self) -> int:
        return len(self.words.counts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._dict)

    def __getitem__(self, word: str) -> int:
        return self._dict[word]

    def __repr__(self) -> str:
        return f"<WordCounts: {self.total():,} words, {len(self):,} distinct>"

    @functools.cached_property
    def _dict(self) -> dict[str, int]:
        return dict(self.most_common())

    def total(self) -> int:
        """The number of words in the corpus, with repeats."""
        return int(self.words.counts.sum())

    def most_common(self, n: int | None = None) -> list[tuple[str, int]]:
        """The words and their counts, commonest first.

        Args:
            n: How many to give; by default all.
        """
        words = self.words.commonest(len(self) if n is None else check_int("n", n, 0))
        return list(zip(words.strings(), words.counts.tolist(), strict=True))

    def limited(self, max_words: int) -> "WordCounts":
        """A copy with only the most frequent words.

        Args:
            max_words: How many distinct words to keep.
        """
        return replace(self, words=self.words.commonest(check_int("max_words", max_words, 1)))

    def __add__(self, other: "WordCounts") -> "WordCounts":
        return add_counts([self, other]) if isinstance(other, WordCounts) else NotImplemented

    def __radd__(self, other: int) -> "WordCounts":
        return self if other == 0 else NotImplemented  # so that `sum` works

    def __mul__(self, weight: float) -> "WordCounts":
        """Counts are rounded, but never to 0."""
        if not isinstance(weight, numbers.Real) or not 0 < weight < math.inf:
            raise InputError(f"A weight must be a number above 0, not {weight!r}.")
        check_total(self.words, float(weight))
        counts = np.maximum(np.rint(self.words.counts * float(weight)), 1).astype(np.int64)
        words = self.words._replace(counts=counts)
        lost = self.lost_accents.times(float(weight))
        return WordCounts(words, self.pre_tokenizer, self.special_tokens, lost)

    __rmul__ = __mul__

    def save(self, path: PathLike) -> None:
        """Write the words, their counts and the settings that made them to one file.

        Args:
            path: The file to write. An existing one is replaced only if it holds counts.
        """
        words = self.words.commonest(len(self))
        lost = self.lost_accents
        header = {
            "format": FORMAT,
            "version": VERSION if looks_like_python(self.pre_tokenizer) else _PYTHON_VERSION,
            **pre_tokenizer_to_json(self.pre_tokenizer),
            "never_split": self.pre_tokenizer.never_split,
            "special_tokens": self.special_tokens,
            "marks_lost": lost.beyond_latin,
            "latin_marks_lost": lost.latin,
            "accented_word": lost.examples[0][0] if lost.examples else None,
        }
        encoded = np.frombuffer(json.dumps(header).encode(), np.uint8)
        arrays: dict[str, Any] = {"header": encoded, "words": words.text, "counts": words.counts}
        if words.documents is not None:
            arrays["documents"] = words.documents
        with new_file(path, COUNTS) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "WordCounts":
        """Read counts back.

        Args:
            path: A file that `save` or `subword count` wrote.
        """
        if not Path(path).exists():
            raise MissingFileError(f"No file found at {path}. Check the path.")
        try:
            with zipfile.ZipFile(path) as archive:
                header, text, counts = (
                    np.lib.format.read_array(archive.open(f"{name}.npy"))
                    for name in ("header", "words", "counts")
                )
                documents = None
                if "documents.npy" in archive.namelist():
                    documents = np.lib.format.read_array(archive.open("documents.npy"))
            header = json.loads(header.tobytes())
            check_format(header, FORMAT, VERSION)
            return cls(_checked_words(text, counts, documents), *_settings(counts_header(header)))
        except (PermissionError, IsADirectoryError) as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from error
        except Exception as error:  # zipfile, NumPy and json each fail in several ways
            raise InputError(
                f"{path} is not a whole word-counts file ({str(error).rstrip('.')}). "
                "Make it again with `subword count`."
            ) from error


def _checked_words(text: Array, counts: Array, documents: Array | None) -> Counted:
    """A file's arrays. Kernels will read them without checks of their own."""
    if (text.dtype, text.ndim, counts.dtype, counts.ndim) != (np.uint8, 1, np.int64, 1):
        raise InputError("its arrays are of the wrong type")
    text.tobytes().replace(bytes([END_BYTE]), b"\n").decode()  # refuses what is not UTF-8
    if documents is not None:
        has_a_row_each = documents.shape[:-1] == counts.shape
        if documents.dtype != np.int64 or not has_a_row_each:
            raise InputError("its words and documents do not match")
    words = Counted.of_text(text, counts, documents)
    if len(words.offsets) != len(counts) + 1 or words.offsets[-1] != len(text):
        raise InputError("its words and counts do not match")
    if (counts < 1).any() or (np.diff(words.offsets) < 2).any():
        raise InputError("it has an empty word, or a count below 1")
    check_total(words)
    return words


def _settings(header: Values) -> tuple[PreTokenizer, tuple[str, ...], LostAccents]:
    """The fields of `WordCounts` that follow the words."""
    is_python = header["version"] <= _PYTHON_VERSION
    pre_tokenizer = pre_tokenizer_from_json(header, header["never_split"], is_python)
    specials = word_list("special_tokens", header["special_tokens"])
    beyond_latin = check_int("marks_lost", header["marks_lost"], 0, 2**63)
    latin = check_int("latin_marks_lost", header["latin_marks_lost"], 0, 2**63)
    word = header["accented_word"]
    accented = word_list("accented_word", [] if word is None else [word])
    examples = tuple((word, beyond_latin + latin) for word in accented)
    return pre_tokenizer, specials, LostAccents(beyond_latin, latin, examples)


def check_split_with(counts: WordCounts, pre_tokenizer: PreTokenizer) -> None:
    """Refuse words that another pre-tokenizer made. The same options spelt otherwise are fine."""
    if not counts.pre_tokenizer.splits_like(pre_tokenizer):
        raise InputError(
            f"The words were counted with {counts.pre_tokenizer}, not {pre_tokenizer}. "
            "Use the same settings if you chose them, or else start from the text."
        )


def check_counts(
    counts: WordCounts, pre_tokenizer: PreTokenizer, specials: Iterable[str], is_inherited: bool
) -> None:
    """Refuse counts that were split otherwise, and warn of what their splitting harmed.

    A pre-tokenizer that `is_inherited` from another tokenizer is not the caller's to change.
    """
    check_split_with(counts, pre_tokenizer)
    warn_of_missed_specials(counts, specials)
    warn_of_lost_accents(counts.lost_accents, counts.words, pre_tokenizer, is_inherited)
    warn_of_parted_marks(counts.words, pre_tokenizer, is_inherited)


def warn_of_missed_specials(counts: WordCounts, specials: Iterable[str]) -> None:
    """A special token that counting did not know of has been taken for words."""
    known = set(counts.special_tokens)
    if missed := [token for token in specials if token not in known]:
        warn(
            f"The words were counted without knowing of {', '.join(missed)}. If the corpus has "
            "those, count again with the same special_tokens (--special-token), to leave their "
            "pieces out."
        )


def add_counts(parts: list[WordCounts]) -> WordCounts:
    """The sum of counts that were all split alike."""
    if len(parts) == 1:
        return parts[0]
    first = parts[0]
    for part in parts:
        check_split_with(part, first.pre_tokenizer)
    words = added_up(numbered_apart([part.words for part in parts]))
    check_total(words)
    in_all = set(first.special_tokens).intersection(*(part.special_tokens for part in parts))
    shared = tuple(token for token in first.special_tokens if token in in_all)
    lost = LostAccents.sum(part.lost_accents for part in parts)
    return WordCounts(words, first.pre_tokenizer, shared, lost)


def is_counts_file(path: Path) -> bool:
    """Whether a file was written by `WordCounts.save`, even if its end is damaged."""
    with path.open("rb") as file:
        start = file.read(40)
    return start.startswith(b"PK\x03\x04") and start.endswith(b"header.npy")


COUNTS = OutputKind("word counts", is_counts_file)
