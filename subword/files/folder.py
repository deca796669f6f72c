"""Finding the folder with a tokenizer's files, on disk or from the Hub, and reading their text."""

import gc
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subword.errors import FileError, InputError, InputTypeError, MissingFileError, warn
from subword.files import hub, shapes
from subword.files.hub import HubOptions
from subword.output import PathLike, check_format, settle

CONFIG_FILE, MANIFEST_FILE = "tokenizer_config.json", "subword.json"
FORMAT, VERSION = "subword-tokenizer", 2
PYTHON_VERSION = 1  # in it, a lone Split is a PatternTokenizer. It is written where it will do
RANKS_FILE, TIKTOKEN_FILE = "tokenizer.tiktoken", "tiktoken.json"
SENTENCEPIECE_FILE, GGUF_FILE = "tokenizer.model", "tokenizer.gguf"
NEW_TOKENS_FILE = "subword_new_tokens.json"
TEMPLATE_FILE, TEMPLATE_FOLDER = "chat_template.jinja", "additional_chat_templates"
# What a reader raises when a file holds something else than it expects.
DAMAGE = (LookupError, RecursionError, ValueError)
_VOCAB_FILES = ("vocab.txt", "vocab.json")
PLAIN_FILES = (*_VOCAB_FILES, "merges.txt")
_SENTENCEPIECE_FILES = (SENTENCEPIECE_FILE, "spiece.model", "sentencepiece.bpe.model", "spm.model")
_RANK_FILES = (RANKS_FILE, "tekken.json")
_SIDE_FILES = (
    CONFIG_FILE,
    "special_tokens_map.json",
    "added_tokens.json",
    "config.json",
    TEMPLATE_FILE,
    MANIFEST_FILE,
)
# What is asked of the Hub, which has weights too. Only a model with no tokenizer.json needs more.
_FETCHED = ("tokenizer.json", "tokenizer.[0-9]*.json", f"{TEMPLATE_FOLDER}/*.jinja", *_SIDE_FILES)
_FETCHED_NEXT = (*PLAIN_FILES, *_SENTENCEPIECE_FILES, *_RANK_FILES, TIKTOKEN_FILE)
_SENTENCEPIECE_NAME = re.compile(r"\.(spm|model|model\.v\d\w*)\Z", re.IGNORECASE)
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class TokenizerFolder:
    path: Path
    named: Path | None = None  # the file that the caller named
    hub_name: str | None = None

    def find(self, name: str) -> Path | None:
        path = self.path / name
        return path if path.is_file() else None

    def json(self, name: str) -> dict[str, Any]:
        """The object in a JSON file. An absent file holds an empty one."""
        path = self.find(name)
        return read_json(path) if path else {}

    def manifest(self) -> dict[str, Any]:
        """It is empty unless we saved the folder."""
        manifest = self.json(MANIFEST_FILE)
        if manifest:
            check_format(manifest, FORMAT, VERSION)
            shapes.check_shape(manifest, shapes.MANIFEST, MANIFEST_FILE)
        return manifest

    def settings(self, name: str) -> dict[str, Any]:
        """The object in a config, or in a file that may override one."""
        values = self.json(name)
        shapes.check_shape(values, shapes.CONFIG, name)
        return values

    def vocabulary_file(self, whole: str) -> Path:
        """The file that holds the vocabulary. `whole` is the name of its tokenizer.json."""
        if self.named and self.named.name == "merges.txt":
            return self.find("vocab.json") or self.named
        if self.named and self.named.name not in (*_SIDE_FILES, NEW_TOKENS_FILE, TIKTOKEN_FILE):
            return self.named
        for name in (whole, *_VOCAB_FILES, *_SENTENCEPIECE_FILES, *_RANK_FILES):
            if path := self.find(name):
                return path
        listed = ", ".join((whole, *_VOCAB_FILES, "tekken.json"))
        problem = f"has none of {listed}, a .tiktoken file or a SentencePiece .model file"
        if self.hub_name:
            raise MissingFileError(
                f"{self.hub_name} is not a path here, and what the Hugging Face Hub or its cache "
                f"gives of it {problem}."
            )
        files = sorted(filter(Path.is_file, self.path.glob("[!.]*")))
        models = [path for path in files if is_sentencepiece(path) or has_ranks_name(path)]
        if not models:
            for path in self.path.glob("[!.]*.gguf"):
                return path  # which is then refused by name
            raise MissingFileError(f"{self.path} {problem}.")
        if len(models) > 1:
            names = " and ".join(path.name for path in models)
            raise InputError(f"it holds {names}: name the one that you mean")
        return models[0]


def is_sentencepiece(path: Path) -> bool:
    """By its name: `m.model`, Marian's `source.spm`, or Mistral's `tokenizer.model.v3`."""
    return bool(_SENTENCEPIECE_NAME.search(path.name))


def has_ranks_name(path: Path) -> bool:
    return path.suffix.lower() == ".tiktoken"


def find_folder(source: PathLike, revision: str | None, options: HubOptions) -> TokenizerFolder:
    """The folder that a path is or lies in, or that a name on the Hub is fetched into."""
    for value in (source, options.subfolder):
        if not isinstance(value, str | os.PathLike):
            raise InputTypeError(f"Expected a path or a Hub name, not {type(value).__name__}.")
    path = Path(source).expanduser()
    if not path.exists() and isinstance(source, str) and _looks_like_hub_name(source):
        return _from_hub(source, revision, options)
    path = path / options.subfolder
    if not path.exists():
        raise MissingFileError(f"No tokenizer found at {path}. Check the path.")
    if revision not in (None, "main"):
        warn(f"{source} is a path here, so revision={revision!r} is not applied.")
    folder = TokenizerFolder(path) if path.is_dir() else TokenizerFolder(path.parent, named=path)
    settle(folder.path)
    return folder


def _from_hub(name: str, revision: str | None, options: HubOptions) -> TokenizerFolder:
    current, options = hub.ask(name, revision, options)
    # Fetching by the commit saves a request, but only fetching by the revision updates the cache's.
    if current and current == hub.cached_commit(name, revision, options):
        revision = current
    snapshot = hub.fetch(name, revision, _FETCHED, options)
    commit = snapshot.name
    folder = TokenizerFolder(snapshot / options.subfolder, hub_name=name)
    if not folder.find("tokenizer.json"):
        hub.fetch(name, commit, _FETCHED_NEXT, options)
    if not current and not folder.find(CONFIG_FILE) and not hub.has_listing(name, commit, options):
        warn(
            f"{name} is loaded from the cache, which lacks {CONFIG_FILE}. If the model has one, "
            "its settings are not applied."
        )
    return folder


def _looks_like_hub_name(source: str) -> bool:
    """Not a file's name, nor a name inside a folder that is here."""
    path = Path(source)
    is_inside = len(path.parts) > 1 and path.parent.is_dir()
    is_file_name = path.suffix.lower() in (".json", ".txt", ".model", ".spm", ".vocab", ".tiktoken")
    return bool(_HUB_NAME.fullmatch(source)) and not is_inside and not is_file_name


def read_bytes(path: Path, size: int = -1) -> bytes:
    """A file's contents, or its first `size` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(size)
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


@contextmanager
def collector_paused() -> Iterator[None]:
    """`json` makes a list or a tuple for each entry, and the collector would keep visiting them."""
    was_on = gc.isenabled()
    if was_on:  # or else another thread's pause may just have ended, and it would stay off
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
