"""Finding a tokenizer's files, on disk or on the Hugging Face Hub."""

import json
import os
import re
from pathlib import Path
from typing import Any

from subword.errors import FileError, InputError, InputTypeError, MissingFileError, import_extra
from subword.output import PathLike, settle

_MAIN_FILES = ("tokenizer.json", "vocab.txt", "vocab.json")
_SETTINGS_FILES = ("tokenizer_config.json", "special_tokens_map.json", "subword.json")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class TokenizerFiles:
    """`main` holds the vocabulary. Its neighbours are read by name."""

    def __init__(self, source: PathLike, revision: str | None) -> None:
        if not isinstance(source, str | os.PathLike):
            raise InputTypeError(f"Expected a path or a Hub name, not {type(source).__name__}.")
        self._source, self._revision = os.fspath(source), revision
        path = Path(source).expanduser()
        self._folder: Path | None = path if path.is_dir() else path.parent
        if path.exists():
            settle(self._folder or path)
        elif isinstance(source, str) and _HUB_NAME.fullmatch(source) and not _looks_local(path):
            self._folder = None
        else:
            raise MissingFileError(f"No tokenizer found at {source}. Check the path.")
        if path.exists() and not path.is_dir() and path.name not in _SETTINGS_FILES:
            self.main = (path.name == "merges.txt" and self.find("vocab.json")) or path
        elif found := next(filter(None, map(self.find, _MAIN_FILES)), None):
            self.main = found
        else:
            raise MissingFileError(
                f"{self._folder or source} has none of {', '.join(_MAIN_FILES)}."
            )

    def find(self, name: str) -> Path | None:
        if self._folder is None:
            return self._download(name)
        return self._folder / name if (self._folder / name).is_file() else None

    def json(self, name: str) -> dict[str, Any]:
        path = self.find(name)
        return read_json(path) if path else {}

    def _download(self, name: str) -> Path | None:
        hub = import_extra("huggingface_hub", "hub")
        try:
            return Path(hub.hf_hub_download(self._source, name, revision=self._revision))
        except Exception as error:  # which ones, depends on its version and its HTTP library
            is_offline = isinstance(error, hub.errors.LocalEntryNotFoundError)
            if isinstance(error, hub.errors.EntryNotFoundError) and not (
                is_offline and name == _MAIN_FILES[0]
            ):
                return None
            raise MissingFileError(
                f"{self._source} is not a path here, and could not be fetched from the "
                f"Hugging Face Hub ({type(error).__name__}). Check the name and the connection."
            ) from error


def _looks_local(path: Path) -> bool:
    """A file name, or a name inside a folder that holds other tokenizers or files."""
    return path.suffix.lower() in (".json", ".txt") or (
        len(path.parts) > 1 and path.parent.is_dir()
    )


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name} is not valid JSON at line {error.lineno}: {error.msg}"
        ) from error
    if not isinstance(value, dict):
        raise InputError(f"{path.name} does not hold a JSON object")
    return value
