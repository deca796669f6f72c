"""Exporting a tokenizer: which writer each format has, and which files that may replace."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError, check_choice
from subword.files import gguf, sentencepiece, tiktoken
from subword.files.folder import GGUF_FILE, RANKS_FILE, SENTENCEPIECE_FILE, TIKTOKEN_FILE
from subword.files.pieces import as_model_file
from subword.output import OutputKind, PathLike, new_files


class _Format(NamedTuple):
    files: tuple[str, ...]
    write: Callable[[Blueprint, Path], None]
    is_exported: Callable[[Path], bool]  # a model's own file may have the same name


def _write_sentencepiece(blueprint: Blueprint, folder: Path) -> None:
    sentencepiece.write_sentencepiece(as_model_file(blueprint), blueprint, folder)


_FORMATS = {
    "tiktoken": _Format((RANKS_FILE, TIKTOKEN_FILE), tiktoken.write_tiktoken, tiktoken.is_exported),
    "sentencepiece": _Format(
        (SENTENCEPIECE_FILE,), _write_sentencepiece, sentencepiece.is_exported
    ),
    "gguf": _Format((GGUF_FILE,), gguf.write_gguf, gguf.is_exported),
}


def export(blueprint: Blueprint, folder: PathLike, to: str) -> tuple[str, ...]:
    """Write the files that give a tokenizer's ids in another library, and return their paths."""
    check_choice("to", to, _FORMATS)
    files, write, is_exported = _FORMATS[to]

    def is_own(file: Path) -> bool:
        try:
            return is_exported(file)
        except InputError:
            return False

    kind = OutputKind("an earlier export", is_own, files, is_export=True)
    with new_files(folder, kind) as partial:
        try:
            write(blueprint, partial)
        except InputError as error:
            raise InputError(f"Cannot export this tokenizer to {to}: {error}.") from error
    return tuple(str(Path(folder, name)) for name in files)
