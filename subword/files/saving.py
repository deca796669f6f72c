"""Saving a tokenizer as Hugging Face's files, and which files of a folder that may replace."""

import glob
import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, collecting_warnings, warn
from subword.files.config import (
    Config,
    chat_template_files,
    chat_template_paths,
    config_json,
    read_added_ids,
    warn_of_rebuilding,
)
from subword.files.folder import (
    CONFIG_FILE,
    DAMAGE,
    FORMAT,
    GGUF_FILE,
    MANIFEST_FILE,
    NEW_TOKENS_FILE,
    PLAIN_FILES,
    PYTHON_VERSION,
    RANKS_FILE,
    SENTENCEPIECE_FILE,
    TEMPLATE_FILE,
    TEMPLATE_FOLDER,
    VERSION,
    read_bytes,
    read_json,
)
from subword.files.plain_files import (
    read_merges,
    read_vocab_txt,
    refuse_other_formats,
    vocabulary_files,
    whole_beside,
)
from subword.files.tokenizer_json import is_tokenizer_json
from subword.output import (
    OutputKind,
    PathLike,
    check_folder,
    names_format,
    new_files,
    readable_json,
    settle,
)
from subword.pipeline.serialization import looks_like_python

# One of these left from an earlier tokenizer would contradict the new files.
_REPLACED = (
    "tokenizer.json",
    *PLAIN_FILES,
    CONFIG_FILE,
    "special_tokens_map.json",
    "added_tokens.json",
    MANIFEST_FILE,
    NEW_TOKENS_FILE,
)
_EXPORTS = (RANKS_FILE, SENTENCEPIECE_FILE, GGUF_FILE)


def check_tokenizer_folder(folder: PathLike, inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work, a folder in which a save would destroy an input or a user's file."""
    check_folder(folder, OutputKind("a tokenizer", _belongs_to_tokenizer, _REPLACED), inputs)


def save(blueprint: Blueprint, folder: PathLike, new_tokens: Any = None) -> tuple[str, ...]:
    """Write a tokenizer's files, and return their paths. `new_tokens` is what `extend` lists."""
    _warn_of_differences(blueprint)
    folder = Path(folder)
    settle(folder)
    warn_of_rebuilding(folder, blueprint)
    files = vocabulary_files(blueprint)
    _warn_of_exports(folder, files["tokenizer.json"])
    files[CONFIG_FILE] = readable_json(config_json(blueprint))
    if new_tokens is not None:
        files[NEW_TOKENS_FILE] = readable_json(new_tokens)
    templates = chat_template_files(blueprint.chat_template)
    paths = chat_template_paths(folder)
    earlier = {name: _digest(read_bytes(path)) for name, path in paths.items()}
    listed = _listing(folder, "chat_templates", dict)
    # The templates that a save wrote, and that nobody has edited since.
    stale = {name for name, digest in earlier.items() if listed.get(name) == digest}
    manifest = {
        "format": FORMAT,
        "version": VERSION if looks_like_python(blueprint.pre_tokenizer) else PYTHON_VERSION,
        "shadowed": blueprint.model.vocabulary.shadowed(),
        "files": sorted(files),
    }
    if digests := _digests_to_list(templates, earlier, stale):
        manifest["chat_templates"] = digests
    files[MANIFEST_FILE] = readable_json(manifest)

    if TEMPLATE_FILE in templates:
        files[TEMPLATE_FILE] = templates.pop(TEMPLATE_FILE)
    replaced = (*_REPLACED, TEMPLATE_FILE) if TEMPLATE_FILE in stale else _REPLACED
    written = _write(folder, OutputKind("a tokenizer", _belongs_to_tokenizer, replaced), files)
    written += _write_more_templates(folder / TEMPLATE_FOLDER, templates, stale - {TEMPLATE_FILE})
    _warn_of_other_templates(folder, written)
    return tuple(map(str, written))


def _digest(data: bytes) -> str:
    """Line ends do not count: loading ignores them, and git may change them."""
    return hashlib.sha256(re.sub(rb"\r\n?", b"\n", data)).hexdigest()


def _digests_to_list(
    templates: Mapping[str, bytes], earlier: Mapping[str, str], own: set[str]
) -> dict[str, str]:
    """A user's template that was loaded from here, and is written back, is still the user's."""
    digests = {}
    for path, text in templates.items():
        digest = _digest(text)
        if path in own or earlier.get(path) != digest:
            digests[path] = digest
    return digests


def _write_more_templates(folder: Path, files: Mapping[str, bytes], stale: set[str]) -> list[Path]:
    """Write the named templates in place of the `stale` ones. Both are given by their paths."""
    if not files and not stale:
        return []
    patterns = tuple(glob.escape(Path(path).name) for path in stale)
    kind = OutputKind("a tokenizer", lambda file: file.suffix == ".jinja", patterns)
    written = _write(folder, kind, {Path(path).name: text for path, text in files.items()})
    with suppress(OSError):
        folder.rmdir()  # if it is empty
    return written


def _write(folder: Path, kind: OutputKind, files: Mapping[str, bytes]) -> list[Path]:
    with new_files(folder, kind) as partial:
        for name, text in files.items():
            (partial / name).write_bytes(text)
    return [folder / name for name in sorted(files)]


def _warn_of_differences(blueprint: Blueprint) -> None:
    """Say how the saved tokenizer will not be this one."""
    blueprint.pre_tokenizer.warn_unless_portable()
    for role, token in blueprint.roles.items():
        if blueprint.role_id(role) not in blueprint.special_ids:
            warn(
                f"{role} is the ordinary token {token!r}. Once loaded, here or in transformers, it "
                "is special, and is cut out of any text that holds it."
            )


def _warn_of_exports(folder: Path, new_file: bytes) -> None:
    """A save leaves other libraries' files alone, and they may be of the tokenizer it replaces."""
    earlier = folder / "tokenizer.json"
    exports = [str(folder / name) for name in _EXPORTS if (folder / name).is_file()]
    if exports and earlier.is_file() and read_bytes(earlier) != new_file:
        warn(f"{', '.join(exports)} was there before, and may still hold the earlier tokenizer.")


def _warn_of_other_templates(folder: Path, written: list[Path]) -> None:
    """People write chat templates by hand, so a save removes only those that a save wrote."""
    there = chat_template_paths(folder).values()
    if others := [str(path) for path in there if path not in written]:
        warn(
            f"{', '.join(others)} was there before, and will be loaded as a chat template of this "
            "tokenizer. Delete it if it should not be."
        )


# What a save may replace


def _listing(folder: Path, key: str, kind: type) -> Any:
    """A part of the manifest. One that is absent or damaged lists nothing."""
    try:
        manifest = read_json(folder / MANIFEST_FILE)
    except (InputError, OSError):
        return kind()
    if manifest.get("format") == FORMAT and isinstance(manifest.get(key), kind):
        return manifest[key]
    return kind()


def _belongs_to_tokenizer(file: Path) -> bool:
    """Whether a file is a tokenizer's: our manifest lists it, or a reader loads it."""
    # People give this name to their own lists of words, and may have written one over ours.
    if file.name != "vocab.txt" and file.name in _listing(file.parent, "files", list):
        return True
    with collecting_warnings():
        with suppress(OSError, *DAMAGE):
            return _is_read(file)
        with suppress(OSError, *DAMAGE):  # a plain file may make sense only with its tokenizer.json
            return whole_beside(file) is not None
    return False


def _is_read(file: Path) -> bool:
    """Ask the file's reader, which raises if it is something else."""
    match file.name:
        case "subword.json":
            return names_format(file, FORMAT)
        case "tokenizer.json":
            return is_tokenizer_json(read_json(file))
        case "vocab.txt":
            refuse_other_formats(file, None, Config())
            read_vocab_txt(file, Config())
        case "vocab.json" | "merges.txt":
            Vocabulary.from_ids(read_json(file.with_name("vocab.json")))
            read_merges(file.with_name("merges.txt"))
        case "added_tokens.json":
            read_added_ids(file)
            return _has_tokenizer_beside(file)
        case "chat_template.jinja":
            return _has_tokenizer_beside(file)
        case _:
            read_json(file)
    return True


def _has_tokenizer_beside(file: Path) -> bool:
    """Without one, nothing would read the file."""
    others = [file.with_name(name) for name in (CONFIG_FILE, "tokenizer.json", *PLAIN_FILES)]
    return any(other.is_file() and _belongs_to_tokenizer(other) for other in others)
