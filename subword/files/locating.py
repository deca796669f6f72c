"""Finding a tokenizer's files, on disk or on the Hugging Face Hub, and reading their text."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from subword.errors import FileError, InputError, InputTypeError, MissingFileError, warn
from subword.files.hub import HubFolder, HubOptions
from subword.output import PathLike, settle

_PLAIN_FILES = ("vocab.txt", "vocab.json")
_SENTENCEPIECE_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model")
# Naming one of these means the tokenizer of its folder.
_SIDE_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "config.json",
    "subword.json",
    "subword_new_tokens.json",
)
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_LFS_POINTER = b"version https://git-lfs"


class TokenizerFiles:
    """The files around a path or a Hub name. Each is looked for only when it is asked for."""

    def __init__(
        self, source: PathLike, revision: str | None, subfolder: PathLike, options: HubOptions
    ) -> None:
        for value in (source, subfolder):
            if not isinstance(value, str | os.PathLike):
                raise InputTypeError(f"Expected a path or a Hub name, not {type(value).__name__}.")
        path = Path(source).expanduser()
        self.hub: HubFolder | None = None
        self._folder = path / subfolder
        self._named: Path | None = None
        if not path.exists() and isinstance(source, str) and _looks_like_hub_name(source):
            self.hub = HubFolder(source, revision, Path(subfolder).as_posix(), options)
            return
        if not self._folder.exists():
            raise MissingFileError(f"No tokenizer found at {self._folder}. Check the path.")
        if revision not in (None, "main"):
            warn(f"{source} is a path here, so revision={revision!r} is not applied.")
        if not self._folder.is_dir():
            self._folder, self._named = self._folder.parent, self._folder
        settle(self._folder)

    def main(self, whole: str) -> Path:
        """The file that holds the vocabulary. `whole` is the name of its tokenizer.json."""
        if self._named and self._named.name not in _SIDE_FILES:
            return (self._named.name == "merges.txt" and self.find("vocab.json")) or self._named
        if found := self._first([whole, *_PLAIN_FILES, *_SENTENCEPIECE_FILES]):
            return found
        models = (
            [name for name in self.names("") if name.endswith(".model")] if not self.hub else []
        )
        if len(models) > 1:
            raise InputError(f"it holds {' and '.join(models)}: name the one that you mean")
        if models:
            return self._folder / models[0]
        problem = f"has none of {whole}, {', '.join(_PLAIN_FILES)} or a SentencePiece .model file"
        if self.hub and self.hub.unknown:
            problem = (
                "is not a path here, is not in the cache, and could not be fetched from the "
                "Hugging Face Hub. Check the name and the connection"
            )
        elif self.hub:
            problem = f"is not a path here, and on the Hugging Face Hub it {problem}"
        raise MissingFileError(f"{self._folder} {problem}.")

    def find(self, name: str) -> Path | None:
        """The path of a file, or None if there is none."""
        if self.hub:
            return self.hub.find(name)
        return self._folder / name if (self._folder / name).is_file() else None

    def names(self, folder: str) -> list[str]:
        """The names of the files in a folder inside this one."""
        if self.hub:
            return sorted(self.hub.names(folder))
        return sorted(path.name for path in (self._folder / folder).glob("[!.]*") if path.is_file())

    def json(self, name: str) -> dict[str, Any]:
        """The object in a JSON file. An absent file holds an empty one."""
        path = self.find(name)
        return read_json(path) if path else {}

    def _first(self, names: Iterable[str]) -> Path | None:
        return next(filter(None, map(self.find, names)), None)


def _looks_like_hub_name(source: str) -> bool:
    """Not a file's name, nor a name inside a folder that is here."""
    path = Path(source)
    is_inside = len(path.parts) > 1 and path.parent.is_dir()
    is_file_name = path.suffix.lower() in (".json", ".txt", ".model", ".vocab")
    return bool(_HUB_NAME.fullmatch(source)) and not is_inside and not is_file_name


def read_bytes(path: Path) -> bytes:
    """A file's contents."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    if data.startswith(_LFS_POINTER):
        raise InputError(f"{path.name} is a Git LFS pointer, not the file: run git lfs pull")
    return data


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with its line ends as they are."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file."""
    try:
        value = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name} is not valid JSON at line {error.lineno}: {error.msg}"
        ) from error
    if not isinstance(value, dict):
        raise InputError(f"{path.name} does not hold a JSON object")
    return value
